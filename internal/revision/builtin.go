package revision

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const heading = "# Written by Hostler, from NodeConfigs.\n"

func (d *draft) addBuiltIn(settings v1alpha1.NodeSettings) {
	for _, unit := range settings.Units {
		d.addUnit(unit)
	}

	for name, value := range settings.Sysctls {
		d.add(&wire.Item{Kind: &wire.Item_Sysctl{Sysctl: &wire.Sysctl{Path: SysctlPath(name), Value: strings.Join(strings.Fields(value.Text), " ")}}})
	}

	for _, module := range settings.KernelModules {
		d.addModule(ModuleName(module.Name), module.Options)
	}

	for _, keys := range settings.SSHAuthorizedKeys {
		d.addKeys(keys)
	}

	for _, mirror := range settings.RegistryMirrors {
		// containerd reads it at every pull.
		d.addFile(MirrorFolder+"/"+mirror.Registry+"/hosts.toml", hostsFile(mirror), nil)
	}

	d.addKubelet(settings.Kubelet)
}

func (d *draft) addModule(name string, options []string) {
	d.add(&wire.Item{Kind: &wire.Item_Module{Module: &wire.Module{Name: name}}})

	if len(options) > 0 {
		content := fmt.Sprintf("%soptions %s %s\n", heading, name, strings.Join(options, " "))
		d.addFile(OptionsPrefix+name+".conf", content, &wire.Effect{Reboot: true, RebootIfLoaded: name})
	}
}

// addKeys adds to what other fragments give the same user.
func (d *draft) addKeys(given v1alpha1.AuthorizedKeys) {
	item := &wire.Item{Kind: &wire.Item_AuthorizedKeys{AuthorizedKeys: &wire.AuthorizedKeys{User: given.User}}}
	if key := configplan.Key(item); d.items[key] != nil {
		item = d.items[key]
	} else if len(given.Keys) > 0 {
		d.add(item)
	}

	all := item.GetAuthorizedKeys()
	for _, key := range given.Keys {
		all.Keys = append(all.Keys, strings.TrimSpace(key))
	}
}

func hostsFile(mirror v1alpha1.RegistryMirror) string {
	// A string in JSON is one in TOML too.
	quote := func(text string) []byte {
		quoted, _ := json.Marshal(text) // Text always encodes.

		return quoted
	}
	content := []byte(heading)

	for _, endpoint := range mirror.Endpoints {
		content = fmt.Appendf(content, "\n[host.%s]\ncapabilities = [\"pull\", \"resolve\"]\n", quote(endpoint))

		if mirror.CAFile != "" {
			content = fmt.Appendf(content, "ca = %s\n", quote(mirror.CAFile))
		}

		// Otherwise containerd would put another /v2 at the end.
		if parsed, err := url.Parse(endpoint); err == nil && strings.Contains(parsed.Path+"/", "/v2/") {
			content = append(content, "override_path = true\n"...)
		}
	}

	return string(content)
}

// addShared finishes the items that all fragments have a part in.
func (d *draft) addShared() {
	var (
		sysctls, modules strings.Builder
		kubelet          bool
	)

	for _, key := range slices.Sorted(maps.Keys(d.items)) {
		switch item := d.items[key]; {
		case item.GetSysctl() != nil:
			sysctls.WriteString(configplan.SwapSeparators(item.GetSysctl().GetPath()) + " = " + item.GetSysctl().GetValue() + "\n")
		case item.GetModule() != nil:
			modules.WriteString(item.GetModule().GetName() + "\n")
		case item.GetAuthorizedKeys() != nil:
			all := item.GetAuthorizedKeys()
			slices.Sort(all.Keys)
			all.Keys = slices.Compact(all.Keys)
		case strings.HasPrefix(item.GetFile().GetPath(), KubeletFolder+"/"):
			kubelet = true
		}
	}

	if sysctls.Len() > 0 {
		d.addFile(SysctlFile, heading+sysctls.String(), nil)
	}

	if modules.Len() > 0 {
		d.addFile(ModulesFile, heading+modules.String(), nil)
	}

	if kubelet {
		d.addFile(KubeletDropIn, heading+kubeletArguments, &wire.Effect{DaemonReload: true, TryRestart: []string{configplan.KubeletUnit}})
	}
}
