package revision

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const (
	publicMode  = 0o644
	privateMode = 0o600
)

// Secrets hold the content that files take from Secrets.
type Secrets map[v1alpha1.SecretKey][]byte

// draft is a revision that is being rendered.
type draft struct {
	items map[string]*wire.Item
	// sources names the fragment of each item.
	sources map[string]string
	// enabled has the units of which some fragment says whether they run.
	enabled map[string]bool
	fault   error

	// fragment is the one being rendered, and extra what its onChange adds to its built-in parts.
	fragment string
	extra    *wire.Effect
}

// Render spells merged fragments as items.
func Render(fragments []v1alpha1.Fragment, secrets Secrets) (*wire.Revision, error) {
	d := &draft{items: map[string]*wire.Item{}, sources: map[string]string{}, enabled: enabledUnits(fragments)}
	rendered := &wire.Revision{}

	for _, fragment := range fragments {
		d.fragment, d.extra = fragment.Name, nil
		if len(fragment.Files) == 0 {
			d.extra = effectOf(fragment.OnChange)
		}

		for _, file := range fragment.Files {
			d.addUserFile(file, effectOf(fragment.OnChange), secrets)
		}

		d.addBuiltIn(fragment.NodeSettings)
		d.addProxy(fragment.Proxy, secrets)
		d.addAuthorities(fragment.ExtraCAs)

		if fragment.Check != nil {
			rendered.Checks = append(rendered.Checks, &wire.Command{Arguments: fragment.Check.Command})
		}
	}

	d.fragment, d.extra = "", nil
	d.addShared()

	for _, key := range slices.Sorted(maps.Keys(d.items)) {
		rendered.Items = append(rendered.Items, d.items[key])
		d.checkFolders(d.items[key].GetFile())
	}

	if size := proto.Size(rendered); size > wire.MaxRevisionBytes {
		d.failf("the pool's NodeConfigs add up to %d KiB; the limit is %d KiB", (size+1023)>>10, wire.MaxRevisionBytes>>10)
	}

	return rendered, d.fault
}

func effectOf(given v1alpha1.OnChange) *wire.Effect {
	return &wire.Effect{
		Reload: unitNames(given.Reload), Restart: unitNames(given.Restart),
		Drain: given.Drain, Reboot: given.Reboot, RebootBeforeJoin: given.RebootBeforeJoin,
	}
}

func (d *draft) addUserFile(given v1alpha1.File, effect *wire.Effect, secrets Secrets) {
	file := &wire.ManagedFile{Path: given.Path, Mode: publicMode, Content: given.Data}

	switch {
	case given.ContentFrom != nil:
		file.Content, file.Mode, file.Secret = secrets[given.ContentFrom.SecretKeyRef], privateMode, true
	case given.Content != nil:
		file.Content = []byte(*given.Content)
	}

	if given.Mode != nil {
		mode, err := strconv.ParseUint(given.Mode.Text, 8, 12)
		if err != nil || given.Mode.Number {
			d.failf("the NodeConfig %s: the mode of %s must be octal, in quotes", d.fragment, given.Path)
		}

		file.Mode = uint32(mode)
	}

	if given.Owner != nil {
		file.User, file.Group, _ = strings.Cut(given.Owner.Text, ":")
	}

	effect.DaemonReload = strings.Contains(given.Path, "/systemd/system/")
	d.add(&wire.Item{Kind: &wire.Item_File{File: file}, Effect: effect})
}

// addFile adds one that a built-in part becomes.
func (d *draft) addFile(path, content string, effect *wire.Effect) {
	d.add(&wire.Item{Kind: &wire.Item_File{File: &wire.ManagedFile{Path: path, Mode: publicMode, Content: []byte(content)}}, Effect: effect})
}

func (d *draft) add(item *wire.Item) {
	key := configplan.Key(item)
	if other, found := d.sources[key]; found {
		d.failf("the %s comes both from the NodeConfig %s and from %s, once as a file and once as a built-in part; keep one",
			key, other, cmp.Or(d.fragment, "Hostler"))
	}

	effect := &wire.Effect{}
	proto.Merge(effect, item.GetEffect())
	proto.Merge(effect, d.extra)

	if item.Effect = effect; proto.Size(effect) == 0 {
		item.Effect = nil
	}

	d.items[key], d.sources[key] = item, d.fragment
}

// checkFolders refuses a file that another needs to be a folder.
func (d *draft) checkFolders(file *wire.ManagedFile) {
	for folder := path.Dir(file.GetPath()); len(folder) > 1; folder = path.Dir(folder) {
		key := configplan.Key(&wire.Item{Kind: &wire.Item_File{File: &wire.ManagedFile{Path: folder}}})
		if source, found := d.sources[key]; found {
			d.failf("%s is a file in the NodeConfig %s, and so cannot hold %s", folder, source, file.GetPath())
		}
	}
}

func (d *draft) failf(format string, arguments ...any) {
	d.fault = cmp.Or(d.fault, fmt.Errorf(format, arguments...))
}
