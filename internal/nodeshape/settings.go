package nodeshape

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

// SettingsHash returns a hash of the settings that only a new control plane machine takes up.
// The version is not among them, since a Machine has its own field for that.
func SettingsHash(spec v1alpha1.ControlPlaneSpec) (string, error) {
	// Read back from JSON, an empty list or map is the same as none.
	var settings v1alpha1.ControlPlaneSettings

	encoded, err := json.Marshal(spec.ControlPlaneSettings)
	if err = cmp.Or(err, json.Unmarshal(encoded, &settings)); err != nil {
		return "", err
	}

	// No machine is made from these.
	settings.Snapshots = nil

	encoded, err = json.Marshal(struct {
		Template clusterv1.ContractVersionedObjectReference
		Settings v1alpha1.ControlPlaneSettings
	}{spec.MachineTemplate.Spec.InfrastructureRef, settings})
	sum := sha256.Sum256(encoded)

	return hex.EncodeToString(sum[:8]), err
}
