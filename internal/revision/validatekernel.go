package revision

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/api/v1alpha1"
)

var (
	sysctlPath   = regexp.MustCompile(`^\w[\w-]*(/\w[\w.@:+-]*)+$`)
	moduleName   = regexp.MustCompile(`^\w[\w-]*$`)
	moduleOption = regexp.MustCompile(`^\w[\w.-]*(=([^\s"\\[:cntrl:]]+|"[^"\\[:cntrl:]]*"))?$`)
)

// neededSysctls would be set back at the next start of whoever needs them, and so drift for ever.
var neededSysctls = map[string]struct{ value, by string }{
	"net/ipv4/ip_forward":                 {"1", "the pod network"},
	"net/ipv4/conf/all/forwarding":        {"1", "the pod network"},
	"net/bridge/bridge-nf-call-iptables":  {"1", "the pod network"},
	"net/bridge/bridge-nf-call-ip6tables": {"1", "the pod network"},
	"vm/overcommit_memory":                {"1", "the kubelet"},
	"vm/panic_on_oom":                     {"0", "the kubelet"},
	"kernel/panic":                        {"10", "the kubelet"},
	"kernel/panic_on_oops":                {"1", "the kubelet"},
	"kernel/keys/root_maxkeys":            {"1000000", "the kubelet"},
	"kernel/keys/root_maxbytes":           {"25000000", "the kubelet"},
}

func validateSysctls(sysctls map[string]v1alpha1.Scalar, at *field.Path) (faults field.ErrorList) {
	if len(sysctls) > maxItems {
		return field.ErrorList{field.TooMany(at, len(sysctls), maxItems)}
	}

	spellings := map[string]string{}

	for _, name := range slices.Sorted(maps.Keys(sysctls)) {
		switch path := SysctlPath(name); {
		case len(name) > maxNameBytes:
			faults = append(faults, withhold(at, fmt.Sprintf("has a name of more than %d bytes, which is no sysctl's", maxNameBytes))...)
		case strings.ContainsAny(name, "*?["):
			faults = append(faults, refuse(at.Key(name), name, "is a pattern; name each sysctl, so that its old value can be put back")...)
		case !sysctlPath.MatchString(path) || strings.Contains(path, ".."):
			faults = append(faults, refuse(at.Key(name), name, "is not the name of a sysctl, such as net.core.somaxconn")...)
		case spellings[path] != "":
			faults = append(faults, refuse(at.Key(name), name, "is another spelling of "+spellings[path]+"; keep one")...)
		default:
			spellings[path] = name
			faults = append(faults, validateSysctlValue(path, sysctls[name], at.Key(name))...)
		}
	}

	return faults
}

func validateSysctlValue(path string, value v1alpha1.Scalar, at *field.Path) field.ErrorList {
	_, numberErr := strconv.ParseInt(value.Text, 10, 64)
	needed, isNeeded := neededSysctls[path]

	switch text := strings.TrimSpace(value.Text); {
	case value.Number && numberErr != nil:
		return withhold(at, "is a fraction, or a number too large to arrive unchanged; put it in quotes")
	case text == "":
		return field.ErrorList{field.Required(at, "needs a value; to leave the sysctl alone, leave it out")}
	case len(text) > maxLineBytes || strings.ContainsFunc(value.Text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }):
		return refuse(at, value.Text, fmt.Sprintf("must be one line of at most %d bytes, with no line break at its end", maxLineBytes))
	default:
		return refuseIf(isNeeded && text != needed.value, at, text,
			fmt.Sprintf("is set to %s for %s, which needs that; leave it out", needed.value, needed.by))
	}
}

func validateModule(module v1alpha1.KernelModule, at *field.Path) field.ErrorList {
	return slices.Concat(
		tooLong(at.Child("name"), module.Name, maxModuleBytes),
		refuseIf(!moduleName.MatchString(module.Name), at.Child("name"), module.Name,
			"is not the name of a module, such as nf_conntrack: it has no path and no .ko, and parameters go in options"),
		each(module.Options, maxEntries, at.Child("options"), func(option string, at *field.Path) field.ErrorList {
			if faults := tooLong(at, option, maxLineBytes); faults != nil {
				return faults
			}

			return refuseIf(!moduleOption.MatchString(option), at, option, "must be one KEY=VALUE, such as hashsize=65536; give each an entry of its own")
		}),
	)
}
