package revision

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configplan"
)

// maxUnitBytes leaves room for the ending of the folder of its drop-ins.
const maxUnitBytes = maxNameBytes - len(".d")

var (
	unitStem    = regexp.MustCompile(`^[\w:\\][\w:.\\-]*(@[\w:.\\@-]*)?$`)
	dropInName  = regexp.MustCompile(`^\w[\w.@:+-]*\.conf$`)
	unitSection = regexp.MustCompile(`^\[[^\[\]]+\]$`)

	// haltingUnit matches those whose start takes the host out of service, behind the back of the rollout.
	haltingUnit = regexp.MustCompile(`^((systemd-)?(reboot|soft-reboot|poweroff|halt|kexec|exit|rescue|emergency|suspend|hibernate|hybrid-sleep|` +
		`suspend-then-hibernate)\.(service|target)|(shutdown|final|umount|sleep|ctrl-alt-del|factory-reset|runlevel[016])\.target)$`)
)

const haltingFault = "would take the host down with no drain; to reboot it, use onChange.reboot or `hostler pool reboot`"

func validateUnit(unit v1alpha1.Unit, at *field.Path) field.ErrorList {
	if fault := unitNameFault(unit.Name); fault != "" {
		return refuse(at.Child("name"), unit.Name, fault)
	}

	var faults field.ErrorList

	switch own := unit.Name == configplan.KubeletUnit || unit.Name == configplan.ContainerdUnit; {
	case own && (unit.Content != "" || unit.Enabled != nil):
		faults = refuse(at.Child("name"), unit.Name, "is installed and enabled by Hostler, so it takes neither content nor enabled; use dropIns")
	case unit.Enabled != nil && IsTemplate(unit.Name):
		faults = refuse(at.Child("enabled"), unit.Name, "a template cannot run; enable an instance in an entry of its own, such as "+instanceOf(unit.Name))
	case haltingUnit.MatchString(unit.Name) && unit.Enabled != nil && *unit.Enabled:
		faults = refuse(at.Child("enabled"), unit.Name, haltingFault)
	case unit.Content == "" && unit.Enabled == nil && len(unit.DropIns) == 0:
		faults = field.ErrorList{field.Required(at, "needs content, enabled or dropIns")}
	case unit.Content != "":
		faults = validateUnitText(unit.Content, false, at.Child("content"))
	}

	return slices.Concat(faults,
		each(unit.DropIns, maxEntries, at.Child("dropIns"), func(dropIn v1alpha1.DropIn, at *field.Path) field.ErrorList {
			return validateDropIn(unit.Name, dropIn, at)
		}),
		distinct(unit.DropIns, at.Child("dropIns"), func(dropIn v1alpha1.DropIn) string { return dropIn.Name }),
	)
}

func unitNameFault(name string) string {
	switch ending := path.Ext(name); {
	case len(name) > maxUnitBytes:
		return fmt.Sprintf("is too long: a unit's name may have %d bytes", maxUnitBytes)
	case !unitStem.MatchString(strings.TrimSuffix(name, ending)) || !unitStem.MatchString(name):
		return `is not the name of a unit, such as chrony.service: it has letters, digits, ':', '_', '.', '\', '@' and '-', and begins with no '-' or '.'`
	case !slices.Contains(UnitTypes(), ending):
		return fmt.Sprintf("must end in the unit's type, such as %s.service; the types are %s",
			strings.TrimSuffix(name, ending), strings.Join(UnitTypes(), ", "))
	case name == agentUnit || name == agentPrefixUnit:
		return "is Hostler's agent, which has to outlast a bad change to roll it back; leave it out"
	default:
		return ""
	}
}

func instanceOf(template string) string { return strings.Replace(template, "@.", "@NAME.", 1) }

func validateDropIn(unit string, dropIn v1alpha1.DropIn, at *field.Path) field.ErrorList {
	if faults := tooLong(at.Child("name"), dropIn.Name, maxNameBytes); faults != nil {
		return faults
	}

	fault := "must be a file's name that ends in .conf, such as 50-limits.conf"
	if dropInName.MatchString(dropIn.Name) {
		fault = ownershipFault(UnitFolder+"/"+unit+".d/"+dropIn.Name, nil)
	}

	// An empty drop-in hides one of the same name that a package brought.
	return slices.Concat(refuseIf(fault != "", at.Child("name"), dropIn.Name, fault), validateUnitText(dropIn.Content, true, at.Child("content")))
}

// validateUnitText lets a byte-order mark and CRLF pass, as systemd does.
func validateUnitText(text string, mayBeEmpty bool, at *field.Path) field.ErrorList {
	if faults := validateSize(len(text), at); faults != nil {
		return faults
	}

	if strings.ContainsRune(text, 0) {
		return withhold(at, "has a NUL character; save the unit as UTF-8")
	}

	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		switch line = strings.Trim(line, " \t\r\n"); {
		case unitSection.MatchString(line):
			return nil
		case line != "" && line[0] != '#' && line[0] != ';':
			return withhold(at, "is not a unit file: it must begin with a section, such as [Service], on a line of its own; in YAML, write content: |")
		}
	}

	if mayBeEmpty {
		return nil
	}

	return withhold(at, "is not a unit file: it has no section, such as [Service]")
}

// validateAffectedUnit judges a name in onChange.
func validateAffectedUnit(given string, at *field.Path) field.ErrorList {
	switch name := UnitName(given); {
	case unitNameFault(name) != "":
		return refuse(at, given, unitNameFault(name))
	case IsTemplate(name):
		return refuse(at, given, "a template cannot run; name an instance, such as "+instanceOf(name))
	default:
		return refuseIf(haltingUnit.MatchString(name), at, given, haltingFault)
	}
}
