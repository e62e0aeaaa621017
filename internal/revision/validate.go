package revision

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

const (
	// maxItems bounds a fragment's files, units, sysctls and noProxy, and one user's keys. maxEntries bounds every other list.
	maxItems   = 256
	maxEntries = 64

	maxFaults = 20
	// maxNameBytes is what Linux allows a file's name. No longer value is repeated in a message.
	maxNameBytes = 255
	maxLineBytes = 4096
	// maxModuleBytes is what Linux allows a module's name.
	maxModuleBytes  = 55
	maxAccountBytes = 64
)

// Validate returns what is wrong with one fragment, whatever others there are. No fault repeats a file's content or a key.
func Validate(spec v1alpha1.NodeConfigSpec) field.ErrorList {
	at := field.NewPath("spec")

	faults := slices.Concat(
		validateTargets(spec, at),
		each(spec.Files, maxItems, at.Child("files"), func(file v1alpha1.File, at *field.Path) field.ErrorList {
			return validateFile(file, spec.SSHAuthorizedKeys, at)
		}),
		distinct(spec.Files, at.Child("files"), func(file v1alpha1.File) string { return file.Path }),
		each(spec.Units, maxItems, at.Child("units"), validateUnit),
		distinct(spec.Units, at.Child("units"), func(unit v1alpha1.Unit) string { return unit.Name }),
		validateSysctls(spec.Sysctls, at.Child("sysctls")),
		each(spec.KernelModules, maxEntries, at.Child("kernelModules"), validateModule),
		distinct(spec.KernelModules, at.Child("kernelModules"), func(module v1alpha1.KernelModule) string { return ModuleName(module.Name) }),
		each(spec.SSHAuthorizedKeys, maxEntries, at.Child("sshAuthorizedKeys"), validateKeys),
		distinct(spec.SSHAuthorizedKeys, at.Child("sshAuthorizedKeys"), func(keys v1alpha1.AuthorizedKeys) string { return keys.User }),
		validateKubelet(spec.Kubelet, at.Child("kubelet")),
		each(spec.RegistryMirrors, maxEntries, at.Child("registryMirrors"), validateMirror),
		distinct(spec.RegistryMirrors, at.Child("registryMirrors"), func(mirror v1alpha1.RegistryMirror) string { return mirror.Registry }),
		validateProxy(spec.Proxy, at.Child("proxy")),
		validateAuthorities(spec.ExtraCAs, at.Child("extraCAs")),
		each(spec.OnChange.Reload, maxEntries, at.Child("onChange", "reload"), validateAffectedUnit),
		each(spec.OnChange.Restart, maxEntries, at.Child("onChange", "restart"), validateAffectedUnit),
		validateCheck(spec.Check, at.Child("check", "command")),
	)
	if len(faults) > 0 {
		return faults[:min(len(faults), maxFaults)]
	}

	return validateWhole(spec.NodeSettings, at)
}

func validateTargets(spec v1alpha1.NodeConfigSpec, at *field.Path) field.ErrorList {
	faults := each(spec.Pools, maxEntries, at.Child("pools"), func(pool string, at *field.Path) field.ErrorList {
		return refuseIf(len(validation.IsDNS1123Subdomain(pool)) > 0, at, pool,
			"is not the name of a pool, such as workers or control-plane; give each an entry of its own, or leave pools out for all")
	})

	return slices.Concat(
		refuseIf(len(validation.IsDNS1123Subdomain(spec.ClusterName)) > 0 || len(spec.ClusterName) > validation.LabelValueMaxLength,
			at.Child("clusterName"), spec.ClusterName, "must be the name of a cluster; see `hostler cluster list`"),
		faults, distinct(spec.Pools, at.Child("pools"), func(pool string) string { return pool }),
	)
}

// validateWhole finds what only the parts together show: their size, and two that need one path.
func validateWhole(settings v1alpha1.NodeSettings, at *field.Path) field.ErrorList {
	rendered, err := Render([]v1alpha1.Fragment{{Name: "at hand", NodeSettings: settings}}, nil)

	switch size := proto.Size(rendered); {
	case size > wire.MaxRevisionBytes:
		return withhold(at, fmt.Sprintf("adds up to %d KiB, and all NodeConfigs of a pool may have %d KiB; let a unit download what is large",
			kibibytes(size), wire.MaxRevisionBytes>>10))
	case err != nil:
		return withhold(at, err.Error())
	default:
		return nil
	}
}

func validateCheck(check *v1alpha1.Check, at *field.Path) field.ErrorList {
	if check == nil {
		return nil
	}

	if len(check.Command) == 0 || strings.TrimSpace(check.Command[0]) == "" {
		return field.ErrorList{field.Required(at, "must begin with a program, as in [chronyc, tracking]")}
	}

	program := check.Command[0]
	if strings.ContainsFunc(program, unicode.IsSpace) && (len(check.Command) == 1 || program[0] != '/') {
		return withhold(at.Index(0), `is run with no shell, so each argument needs an entry of its own: [chronyc, tracking], or [sh, -c, "..."]`)
	}

	return each(check.Command, maxEntries, at, func(argument string, at *field.Path) field.ErrorList {
		if strings.ContainsRune(argument, 0) {
			return withhold(at, "has a NUL character, which no program can be given; remove it")
		}

		return nil
	})
}

// each validates the items of a list, unless they are too many.
func each[T any](items []T, limit int, at *field.Path, validate func(T, *field.Path) field.ErrorList) (faults field.ErrorList) {
	if len(items) > limit {
		return field.ErrorList{field.TooMany(at, len(items), limit)}
	}

	for i, item := range items {
		faults = append(faults, validate(item, at.Index(i))...)
	}

	return faults
}

// distinct refuses an item that has the name of an earlier one. A list that is too long has its fault already.
func distinct[T any](items []T, at *field.Path, nameOf func(T) string) (faults field.ErrorList) {
	if len(items) > maxItems {
		return nil
	}

	first := map[string]int{}

	for i, item := range items {
		if earlier, seen := first[nameOf(item)]; seen {
			faults = append(faults, refuse(at.Index(i), nameOf(item), fmt.Sprintf("is also in %s; keep one", at.Index(earlier)))...)
		} else {
			first[nameOf(item)] = i
		}
	}

	return faults
}

func refuse(at *field.Path, value, detail string) field.ErrorList {
	if len(value) > maxNameBytes {
		return withhold(at, detail)
	}

	return field.ErrorList{field.Invalid(at, value, detail)}
}

func refuseIf(wrong bool, at *field.Path, value, detail string) field.ErrorList {
	if !wrong {
		return nil
	}

	return refuse(at, value, detail)
}

// tooLong is nil for a value within the limit.
func tooLong(at *field.Path, value string, limit int) field.ErrorList {
	if len(value) <= limit {
		return nil
	}

	return withhold(at, fmt.Sprintf("is too long: it may have %d bytes", limit))
}

// withhold refuses a value without repeating it.
func withhold(at *field.Path, detail string) field.ErrorList {
	return field.ErrorList{field.Invalid(at, field.OmitValueType{}, detail)}
}

func kibibytes(size int) int { return (size + 1023) >> 10 }
