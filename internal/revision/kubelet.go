package revision

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const (
	kubeletHeading   = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	kubeletArguments = "[Service]\nEnvironment=\"KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml --config-dir=" + KubeletFolder + "\"\n"
)

// placementFields decide which processors and memory running pods hold. A kubelet whose records disagree with them does not start.
var placementFields = []string{
	"cpuManagerPolicy", "cpuManagerPolicyOptions", "reservedSystemCPUs", "memoryManagerPolicy", "reservedMemory",
	"topologyManagerPolicy", "topologyManagerPolicyOptions", "topologyManagerScope",
}

func kubeletFields(settings *runtime.RawExtension) (map[string]json.RawMessage, error) {
	if settings == nil {
		return nil, nil
	}

	var fields map[string]json.RawMessage
	if err := json.Unmarshal(settings.Raw, &fields); err != nil {
		return nil, fmt.Errorf("kubelet: %w", err)
	}

	// People paste whole files.
	delete(fields, "apiVersion")
	delete(fields, "kind")

	return fields, nil
}

// addKubelet gives each field a file, so that each has an effect of its own.
func (d *draft) addKubelet(settings *runtime.RawExtension) {
	fields, err := kubeletFields(settings)
	if err != nil {
		d.failf("the NodeConfig %s: %w", d.fragment, err)
	}

	for _, name := range slices.Sorted(maps.Keys(fields)) {
		content, err := yaml.Marshal(map[string]json.RawMessage{name: fields[name]})
		if err != nil {
			d.failf("the NodeConfig %s: kubelet.%s: %w", d.fragment, name, err)
		}

		placement := slices.Contains(placementFields, name)
		effect := &wire.Effect{TryRestart: []string{configplan.KubeletUnit}, ResetKubelet: placement, Reboot: placement}
		d.addFile(KubeletFolder+"/"+name+".conf", heading+kubeletHeading+string(content), effect)
	}
}
