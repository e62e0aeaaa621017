package revision

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configplan"
)

// Merge returns copies of the fragments in the order of their names, each without what a later one overrides.
func Merge(fragments []v1alpha1.Fragment) ([]v1alpha1.Fragment, error) {
	merged := make([]v1alpha1.Fragment, len(fragments))
	for i := range fragments {
		fragments[i].DeepCopyInto(&merged[i])
	}

	slices.SortFunc(merged, func(a, b v1alpha1.Fragment) int { return strings.Compare(a.Name, b.Name) })

	later := claims{}

	for i := len(merged) - 1; i >= 0; i-- {
		if err := later.strip(&merged[i].NodeSettings); err != nil {
			return nil, fmt.Errorf("the NodeConfig %s: %w", merged[i].Name, err)
		}
	}

	return merged, nil
}

// claims are what the fragments seen so far have set.
type claims map[[2]string]bool

// taken reports whether something was set before, and notes that it is now.
func (c claims) taken(kind, name string) bool {
	key := [2]string{kind, name}
	was := c[key]
	c[key] = true

	return was
}

func (c claims) strip(settings *v1alpha1.NodeSettings) error {
	hadFiles := len(settings.Files) > 0

	// Its onChange was for those files, and must not pass to its other parts.
	settings.Files = slices.DeleteFunc(settings.Files, func(file v1alpha1.File) bool { return c.taken("file", file.Path) })
	if hadFiles && len(settings.Files) == 0 {
		settings.OnChange = v1alpha1.OnChange{}
	}

	settings.KernelModules = slices.DeleteFunc(settings.KernelModules, func(module v1alpha1.KernelModule) bool {
		return c.taken("module", ModuleName(module.Name))
	})
	settings.RegistryMirrors = slices.DeleteFunc(settings.RegistryMirrors, func(mirror v1alpha1.RegistryMirror) bool {
		return c.taken("mirror", mirror.Registry)
	})

	if settings.Proxy != nil && c.taken("proxy", "") {
		settings.Proxy = nil
	}

	for _, name := range slices.Sorted(maps.Keys(settings.Sysctls)) {
		if c.taken("sysctl", SysctlPath(name)) {
			delete(settings.Sysctls, name)
		}
	}

	for i := range settings.Units {
		c.stripUnit(&settings.Units[i])
	}

	settings.Units = slices.DeleteFunc(settings.Units, func(unit v1alpha1.Unit) bool {
		return unit.Content == "" && unit.Enabled == nil && len(unit.DropIns) == 0
	})

	return c.stripKubelet(settings)
}

// stripUnit goes part by part, so that two fragments can each add a drop-in to one unit.
func (c claims) stripUnit(unit *v1alpha1.Unit) {
	if unit.Content != "" && c.taken("unit", unit.Name) {
		unit.Content = ""
	}

	if unit.Enabled != nil && c.taken("enabled", unit.Name) {
		unit.Enabled = nil
	}

	unit.DropIns = slices.DeleteFunc(unit.DropIns, func(dropIn v1alpha1.DropIn) bool { return c.taken("drop-in", unit.Name+"/"+dropIn.Name) })
}

func (c claims) stripKubelet(settings *v1alpha1.NodeSettings) error {
	fields, err := kubeletFields(settings.Kubelet)
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return c.taken("kubelet", name) })

	if settings.Kubelet = nil; err != nil || len(fields) == 0 {
		return err
	}

	encoded, err := json.Marshal(fields)
	settings.Kubelet = &runtime.RawExtension{Raw: encoded}

	return err
}

// SysctlPath returns where a sysctl is below /proc/sys. As for sysctl(8), its name may be that path already.
func SysctlPath(name string) string {
	if first := strings.IndexAny(name, "./"); first >= 0 && name[first] == '/' {
		return name
	}

	return configplan.SwapSeparators(name)
}

// ModuleName spells a module's name as the kernel does.
func ModuleName(name string) string { return strings.ReplaceAll(name, "-", "_") }
