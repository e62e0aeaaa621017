package agent_test

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
)

const (
	ownUnits    = "/etc/systemd/system/"
	vendorUnits = "/usr/lib/systemd/system/"
	wantedUnits = ownUnits + "multi-user.target.wants/"
)

// units models what systemd has in memory. Whether a unit runs or has failed is in the machine's present.
// A unit's text decides how a start goes: it may hold "/bin/false", "Type=oneshot" or "ConditionPathExists=".
type units struct {
	// loaded and linked are the texts and the enabled units as of the last reload.
	loaded map[string]string
	linked []string
	tried  map[string]bool
	// starts counts how often each unit's program ran.
	starts map[string]int
}

func isNodeUnit(name string) bool { return name == "kubelet.service" || name == "containerd.service" }

func (m *machine) bootUnits() {
	m.units = units{tried: map[string]bool{}, starts: map[string]int{}}
	m.reloadUnits()

	for _, name := range slices.DeleteFunc(m.disk.List(wantedUnits), isNodeUnit) {
		_ = m.startUnit(name) // It shows as failed.
	}
}

func (m *machine) reloadUnits() {
	m.units.loaded, m.units.linked = map[string]string{}, m.disk.List(wantedUnits)

	for _, folder := range []string{vendorUnits, ownUnits} {
		for _, name := range m.disk.List(folder) {
			if text := m.disk.Text(folder + name); text != "" {
				m.units.loaded[name] = text
			}
		}
	}
}

func (m *machine) conditionMet(name string) bool {
	_, rest, found := strings.Cut(m.units.loaded[name], "ConditionPathExists=")
	path, _, _ := strings.Cut(rest, "\n")

	return !found || m.disk.Exists(path)
}

func (m *machine) startUnit(name string) error {
	text, known := m.units.loaded[name]
	if !known {
		return exitStatus(5)
	}

	// systemd forgets a unit that is at rest and that nothing wants.
	if m.units.tried[name] = slices.Contains(m.units.linked, name); !m.conditionMet(name) {
		return nil
	}

	m.units.starts[name]++
	delete(m.present, "unit "+name)
	delete(m.present, "failed "+name)

	switch {
	case strings.Contains(text, "/bin/false"):
		m.present["failed "+name] = true

		return exitStatus(1)
	case !strings.Contains(text, "Type=oneshot"):
		m.present["unit "+name] = true
	}

	return nil
}

func (m *machine) manage(verb string, names []string) (err error) {
	if verb == "add-wants" {
		names = names[1:]
	}

	for _, name := range names {
		switch verb {
		case "start", "restart":
			if verb == "restart" || !m.present["unit "+name] {
				if failure := m.startUnit(name); failure != nil {
					err = failure
				}
			}
		case "stop":
			assert.Contains(m.t, m.units.loaded, name, "a unit is stopped while systemd knows how")
			delete(m.present, "unit "+name)
		case "reset-failed":
			delete(m.present, "failed "+name)
		case "enable", "add-wants":
			if verb == "add-wants" || strings.Contains(m.units.loaded[name], "[Install]") {
				assert.NoError(m.t, m.disk.Symlink(wantedUnits+name, name))
			}
		case "disable":
			assert.True(m.t, m.disk.Exists(ownUnits+name) || m.disk.Exists(vendorUnits+name), "a unit is disabled while it has a file")
			assert.NoError(m.t, os.Remove(m.disk.Path(wantedUnits+name)))
		}
	}

	if slices.Contains([]string{"daemon-reload", "enable", "add-wants", "disable"}, verb) {
		m.reloadUnits()
	}

	return err
}

// answer stands in for the programs that change nothing.
func (m *machine) answer(output io.Writer, program string, arguments []string) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	var lines []string

	switch last := arguments[len(arguments)-1]; {
	case m.dead:
		return errDead
	case program == "journalctl":
		lines = []string{"what the unit logged"}
	case program == "getent" && last == "remote":
		lines = []string{"remote:*:5000:5001::/home/remote:/bin/sh"}
	case program == "getent":
		return exitStatus(2)
	default:
		for _, name := range arguments[slices.Index(arguments, "--")+1:] {
			lines = append(lines, m.describe(name))
		}
	}

	_, err := fmt.Fprintln(output, strings.Join(lines, "\n\n"))

	return err
}

func (m *machine) describe(name string) string {
	text, known := m.units.loaded[name]
	properties := map[string]string{
		"Id": name, "LoadState": "loaded", "ActiveState": "inactive", "UnitFileState": "disabled", "Result": "success",
		"Type": "simple", "ConditionResult": "no", "ConditionTimestampMonotonic": "0",
	}

	switch {
	case !known:
		properties["LoadState"], properties["UnitFileState"] = "not-found", ""
	case !strings.Contains(text, "[Install]"):
		properties["UnitFileState"] = "static"
	case slices.Contains(m.units.linked, name):
		properties["UnitFileState"] = "enabled"
	}

	switch {
	case m.present["unit "+name]:
		properties["ActiveState"] = "active"
	case m.present["failed "+name]:
		properties["ActiveState"], properties["Result"] = "failed", "exit-code"
	}

	if strings.Contains(text, "Type=oneshot") {
		properties["Type"] = "oneshot"
	}

	if m.units.tried[name] {
		if properties["ConditionTimestampMonotonic"] = "1000"; m.conditionMet(name) {
			properties["ConditionResult"] = "yes"
		}
	}

	var lines []string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		lines = append(lines, key+"="+properties[key])
	}

	return strings.Join(lines, "\n")
}
