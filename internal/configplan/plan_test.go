package configplan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

func file(path, content string, effect *wire.Effect) *wire.Item {
	return &wire.Item{Kind: &wire.Item_File{File: &wire.ManagedFile{Path: path, Content: []byte(content)}}, Effect: effect}
}

func TestTheLeastActionCoversTheDifference(t *testing.T) {
	reload, restart := &wire.Effect{Reload: []string{"a.service"}}, &wire.Effect{Restart: []string{"a.service"}}
	reboot := &wire.Effect{Reboot: true}

	for name, given := range map[string]struct {
		from, to []*wire.Item
		want     configplan.Actions
	}{
		"what stays needs nothing": {
			[]*wire.Item{file("/a", "1", reboot)}, []*wire.Item{file("/a", "1", reboot), file("/b", "1", reload)},
			configplan.Actions{Reload: []string{"a.service"}},
		},
		"a new onChange alone needs nothing": {[]*wire.Item{file("/a", "1", nil)}, []*wire.Item{file("/a", "1", reboot)}, configplan.Actions{}},
		"the old onChange counts too": {
			[]*wire.Item{file("/a", "1", reboot)}, []*wire.Item{file("/a", "2", nil)}, configplan.Actions{Drain: true, Reboot: true},
		},
		"a restart covers a reload": {
			nil, []*wire.Item{file("/a", "1", reload), file("/b", "1", restart)}, configplan.Actions{Restart: []string{"a.service"}},
		},
		"what goes starts nothing": {[]*wire.Item{file("/a", "1", restart)}, nil, configplan.Actions{TryRestart: []string{"a.service"}}},
		"a reboot drains":          {[]*wire.Item{file("/a", "1", reboot)}, nil, configplan.Actions{Drain: true, Reboot: true}},
	} {
		assert.Equal(t, given.want, configplan.For(configplan.Changes(&wire.Revision{Items: given.from}, &wire.Revision{Items: given.to})), name)
	}
}

func TestNewMachineRebootsOnlyForWhatOnlyABootReads(t *testing.T) {
	loaded := func(module string) bool { return module == "loaded" }

	for effect, want := range map[*wire.Effect]bool{
		{Reboot: true}: false, {RebootBeforeJoin: true}: true,
		{Reboot: true, RebootIfLoaded: "loaded"}: true, {Reboot: true, RebootIfLoaded: "other"}: false,
	} {
		changes := configplan.Changes(nil, &wire.Revision{Items: []*wire.Item{file("/a", "", effect)}})
		assert.Equal(t, configplan.Actions{Reboot: want}, configplan.BeforeJoin(changes, loaded), effect)
	}
}
