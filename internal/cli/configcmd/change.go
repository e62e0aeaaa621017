package configcmd

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pmezard/go-difflib/difflib"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/wire"
)

const (
	added   = "add"
	changed = "change"
	removed = "remove"

	contextLines = 3
	// maxComparedLines bounds the time of a comparison, which at worst grows with their cube.
	maxComparedLines = 2000
)

// change is one item that differs, in words.
type change struct {
	Verb   string `json:"verb"`
	Item   string `json:"item"`
	Detail string `json:"detail,omitempty"`
	Diff   string `json:"diff,omitempty"`
}

func (c change) text() string {
	text := strings.TrimSuffix(c.Verb+" "+c.Item+": "+c.Detail, ": ")
	if c.Diff != "" {
		text += "\n" + console.Indent(c.Diff)
	}

	return text
}

func describeChanges(changes []configplan.Change) (described []change) {
	// These only repeat, for the next boot, what other items say.
	derived := []string{revision.SysctlFile, revision.ModulesFile, revision.KubeletDropIn}

	for _, each := range changes {
		if !slices.Contains(derived, cmp.Or(each.After, each.Before).GetFile().GetPath()) {
			described = append(described, describeChange(each))
		}
	}

	return described
}

func describeChange(given configplan.Change) change {
	before, after := given.Before, given.After
	result := change{Verb: changed, Item: given.Key, Detail: attributes(after)}

	switch {
	case before == nil:
		result.Verb = added
	case after == nil:
		result.Verb, result.Detail = removed, ""
	case attributes(before) != attributes(after):
		result.Detail = attributes(before) + " -> " + attributes(after)
	default:
		result.Detail = ""
	}

	old, fresh := content(before), content(after)

	var remark string

	switch {
	case bytes.Equal(old, fresh):
	case before.GetFile().GetSecret() || after.GetFile().GetSecret():
		remark = "content from a Secret is not shown"
	case !isText(old) || !isText(fresh):
		remark = fmt.Sprintf("not text, %d -> %d bytes", len(old), len(fresh))
	default:
		result.Diff = unified(lines(old), lines(fresh))
	}

	result.Detail = strings.Trim(result.Detail+"; "+remark, "; ")

	return result
}

// attributes says what an item has beside its content.
func attributes(item *wire.Item) string {
	switch file, unit := item.GetFile(), item.GetUnit(); {
	case file != nil:
		return strings.TrimSuffix(fmt.Sprintf("%04o %s:%s", file.GetMode(), cmp.Or(file.GetUser(), "root"), file.GetGroup()), ":")
	case unit == nil:
		return item.GetSysctl().GetValue()
	case unit.Enabled == nil:
		return "neither enabled nor disabled"
	case unit.GetEnabled():
		return "enabled"
	default:
		return "disabled"
	}
}

func content(item *wire.Item) []byte {
	if keys := item.GetAuthorizedKeys(); keys != nil {
		return []byte(strings.Join(keys.GetKeys(), "\n") + "\n")
	}

	return item.GetFile().GetContent()
}

func isText(content []byte) bool { return utf8.Valid(content) && !bytes.Contains(content, []byte{0}) }

// lines spells out the differences that could not be seen otherwise.
func lines(content []byte) []string {
	all := slices.Collect(strings.Lines(strings.NewReplacer("\r", "^M", "\ufeff", "<BOM>").Replace(string(content))))
	if last := len(all) - 1; last >= 0 && !strings.HasSuffix(all[last], "\n") {
		all[last] += "\n\\ No newline at end of file\n"
	}

	return all
}

func unified(old, fresh []string) string {
	if min(len(old), len(fresh)) > 0 && max(len(old), len(fresh)) > maxComparedLines {
		return fmt.Sprintf("%d -> %d lines, which are too many to compare\n", len(old), len(fresh))
	}

	text, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: old, B: fresh, Context: contextLines}) // It writes to memory.

	return text
}

func describeChecks(current, target *wire.Revision) (described []change) {
	commands := func(of *wire.Revision) (all []string) {
		for _, check := range of.GetChecks() {
			all = append(all, fmt.Sprintf("check %q", check.GetArguments()))
		}

		return all
	}
	before, after := commands(current), commands(target)

	for _, command := range slices.Concat(before, after) {
		if !slices.Contains(after, command) {
			described = append(described, change{Verb: removed, Item: command})
		} else if !slices.Contains(before, command) {
			described = append(described, change{Verb: added, Item: command})
		}
	}

	return described
}
