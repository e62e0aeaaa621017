package managed

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/configplan"
)

const (
	bootTarget = "multi-user.target"
	bootFolder = "/etc/systemd/system/" + bootTarget + ".wants/"

	shownProperties = "--property=Id,LoadState,ActiveState,SubState,UnitFileState,Result,Type,RemainAfterExit," +
		"ConditionResult,ConditionTimestampMonotonic"
)

// unitName has none of the characters that systemctl takes for a pattern or a path.
var unitName = regexp.MustCompile(`^[A-Za-z0-9:_.\\@-]+\.[a-z]+$`)

func checkUnitName(name string) error {
	if !unitName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a unit", name)
	}

	return nil
}

// unitState is what systemd says of a unit.
type unitState struct {
	id, load, activity, detail, enablement, result string

	oneshot, remains bool
	// tried says that systemd remembers a start, and conditionsMet how that began.
	tried, conditionsMet bool
}

// show asks about all units at once.
func (h *Host) show(ctx context.Context, names ...string) (map[string]unitState, error) {
	states := map[string]unitState{}
	if names = sorted(names); len(names) == 0 {
		return states, nil
	}

	for _, name := range names {
		if err := checkUnitName(name); err != nil {
			return nil, err
		}
	}

	output, err := h.ask(ctx, slices.Concat([]string{"systemctl", "show", shownProperties, "--"}, names)...)
	if err != nil {
		return nil, fmt.Errorf("cannot ask systemd about %s: %w\n%s", strings.Join(names, ", "), err, strings.TrimSpace(output))
	}

	blocks := strings.Split(strings.TrimSpace(output), "\n\n")
	if len(blocks) != len(names) {
		return nil, fmt.Errorf("systemctl described %d units when asked about %d", len(blocks), len(names))
	}

	for index, block := range blocks {
		states[names[index]] = parseState(block)
	}

	return states, nil
}

func parseState(block string) unitState {
	value := func(property string) string {
		_, rest, _ := strings.Cut("\n"+block, "\n"+property+"=")
		line, _, _ := strings.Cut(rest, "\n")

		return line
	}

	return unitState{
		id: value("Id"), load: value("LoadState"), activity: value("ActiveState"), detail: value("SubState"),
		enablement: value("UnitFileState"), result: value("Result"),
		oneshot: value("Type") == "oneshot", remains: value("RemainAfterExit") == "yes",
		tried: strings.Trim(value("ConditionTimestampMonotonic"), "0") != "", conditionsMet: value("ConditionResult") == "yes",
	}
}

func (s unitState) missing() bool { return s.load == "not-found" }
func (s unitState) atRest() bool  { return s.activity == "inactive" }
func (s unitState) failed() bool  { return s.activity == "failed" }
func (s unitState) stopped() bool { return s.atRest() || s.failed() }

func (s unitState) up() bool {
	return s.activity == "active" || s.activity == "reloading" || s.activity == "refreshing"
}

// crashing says that it waits to be started again after it ended.
func (s unitState) crashing() bool { return strings.HasPrefix(s.detail, "auto-restart") }

// served reports whether a unit that is to run needs no start: it runs, is on its way, or has done what it is for.
func (s unitState) served(record journal.ManagedUnit) bool {
	switch {
	case !s.atRest():
		return s.up() || (s.activity == "activating" && !s.crashing())
	case s.tried:
		return !s.conditionsMet || s.result == "exec-condition" || (s.oneshot && !s.remains)
	default:
		return record.Ended
	}
}

// installable is false for a unit without an [Install] section that names a target, for which `enable` makes no link.
func (s unitState) installable() bool { return s.enablement != "static" && s.enablement != "indirect" }

// enabled reports whether a link in /etc starts the unit at boot.
func (h *Host) enabled(s unitState) bool {
	return s.enablement == "enabled" || (!s.installable() && h.Disk.Exists(bootFolder+s.id))
}

// needsEnabling is false for a unit that has no file to link to, such as one from fstab.
func (h *Host) needsEnabling(s unitState) bool {
	return !h.enabled(s) && !slices.Contains([]string{"", "generated", "transient", "alias"}, s.enablement)
}

func (h *Host) systemctl(ctx context.Context, verb string, units ...string) error {
	if len(units) == 0 {
		return nil
	}

	if err := h.command(ctx, slices.Concat([]string{"systemctl", verb, "--"}, units)...); err != nil {
		return fmt.Errorf("cannot %s %s: %w", verb, strings.Join(units, ", "), err)
	}

	return nil
}

// resetFailed also clears the count of starts. It fails for a unit that systemd has forgotten, which is as good.
func (h *Host) resetFailed(ctx context.Context, units ...string) {
	if len(units) > 0 {
		_, _ = h.ask(ctx, slices.Concat([]string{"systemctl", "reset-failed", "--"}, units)...)
	}
}

func isUnitFile(file journal.ManagedFile) bool {
	return strings.Contains(file.Path, "/systemd/system/")
}

// isNodeUnit reports whether the claim, and no revision, decides if a unit runs.
func isNodeUnit(name string) bool {
	return name == configplan.KubeletUnit || name == configplan.ContainerdUnit
}
