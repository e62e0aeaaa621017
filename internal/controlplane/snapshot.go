package controlplane

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

// Snapshot is what one decision knows.
type Snapshot struct {
	ControlPlane *v1alpha1.ControlPlane
	// Cluster is nil until one has adopted the ControlPlane.
	Cluster  *clusterv1.Cluster
	Machines []*clusterv1.Machine
	// Chosen is the one of Machines that the init record names, and Host is its host. Either may be nil.
	Chosen *clusterv1.Machine
	Host   *v1alpha1.Host
	// Template is read only while there is a machine to make. Its kind is any provider's.
	Template *unstructured.Unstructured
	// SettingsHash stands for all that a machine is made from.
	SettingsHash string
}

func (c *Controller) observe(ctx context.Context, reader client.Reader, request ctrlreconcile.Request) (*Snapshot, error) {
	controlPlane, err := reconcile.Find[v1alpha1.ControlPlane](ctx, reader, request.Namespace, request.Name)
	if controlPlane == nil {
		return nil, err
	}

	snapshot := &Snapshot{ControlPlane: controlPlane}

	if snapshot.SettingsHash, err = SettingsHash(controlPlane.Spec); err != nil {
		return nil, err
	}

	if snapshot.Cluster, err = reconcile.ClusterOf(ctx, reader, controlPlane, v1alpha1.ControlPlaneKind); err != nil {
		return nil, err
	}

	var machines clusterv1.MachineList
	if err := reader.List(ctx, &machines, client.InNamespace(request.Namespace), client.HasLabels{clusterv1.MachineControlPlaneLabel}); err != nil {
		return nil, err
	}

	for i := range machines.Items {
		if machine := &machines.Items[i]; metav1.IsControlledBy(machine, controlPlane) {
			snapshot.Machines = append(snapshot.Machines, machine)
		}
	}

	if index := slices.IndexFunc(snapshot.Machines, controlPlane.Chose); index >= 0 {
		snapshot.Chosen = snapshot.Machines[index]
		snapshot.Host, err = c.hostOf(ctx, reader, snapshot.Chosen)
	} else if !controlPlane.Initialised() && !reconcile.Deleting(controlPlane) {
		snapshot.Template, err = c.templateOf(ctx, controlPlane)
	}

	return snapshot, err
}

// hostOf is as fresh as the reader. The API server has no index, so the cache's only gives it a name to start from.
func (c *Controller) hostOf(ctx context.Context, reader client.Reader, machine *clusterv1.Machine) (*v1alpha1.Host, error) {
	host, err := reconcile.HostOf(ctx, c.Client, machine.Namespace, machine.Spec.ProviderID)
	if err != nil || machine.Spec.ProviderID == "" {
		return nil, err
	}

	if host != nil {
		if host, err = reconcile.Find[v1alpha1.Host](ctx, reader, host.Namespace, host.Name); err != nil || holds(host, machine) {
			return host, err
		}
	}

	var hosts v1alpha1.HostList

	err = reader.List(ctx, &hosts, client.InNamespace(machine.Namespace))
	if index := slices.IndexFunc(hosts.Items, func(host v1alpha1.Host) bool { return holds(&host, machine) }); index >= 0 {
		return &hosts.Items[index], nil
	}

	return nil, err
}

func holds(host *v1alpha1.Host, machine *clusterv1.Machine) bool {
	return host != nil && host.Spec.Claim != nil && providerid.Equal(host.Spec.Claim.ProviderID, machine.Spec.ProviderID)
}

func (c *Controller) templateOf(ctx context.Context, controlPlane *v1alpha1.ControlPlane) (*unstructured.Unstructured, error) {
	reference := controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef

	template, err := external.GetObjectFromContractVersionedRef(ctx, c.Live, reference, controlPlane.Namespace)
	if apierrors.IsNotFound(err) || err == nil && reconcile.Deleting(template) {
		return nil, nil
	}

	return template, err
}

// SettingsHash returns a hash of the settings that only a new machine takes up.
func SettingsHash(spec v1alpha1.ControlPlaneSpec) (string, error) {
	// Read back from JSON, an empty list or map is the same as none.
	var settings v1alpha1.ControlPlaneSettings

	encoded, err := json.Marshal(spec.ControlPlaneSettings)
	if err = cmp.Or(err, json.Unmarshal(encoded, &settings)); err != nil {
		return "", err
	}

	encoded, err = json.Marshal(struct {
		Version  string
		Template clusterv1.ContractVersionedObjectReference
		Settings v1alpha1.ControlPlaneSettings
	}{spec.Version, spec.MachineTemplate.Spec.InfrastructureRef, settings})
	sum := sha256.Sum256(encoded)

	return hex.EncodeToString(sum[:8]), err
}

func (s *Snapshot) upToDate(machine *clusterv1.Machine) bool {
	return machine.Annotations[v1alpha1.SettingsHashAnnotation] == s.SettingsHash
}

// inDoubt reports whether a machine has the name of the only member, but not its ID. Anybody can remove an annotation.
func (s *Snapshot) inDoubt(machine *clusterv1.Machine) bool {
	return s.ControlPlane.Initialised() && machine.Name == s.ControlPlane.Spec.Init.MachineName && !s.ControlPlane.Chose(machine)
}

// clusterEnding reports whether the user has asked for the whole cluster to go.
func (s *Snapshot) clusterEnding() bool {
	if s.Cluster == nil {
		return reconcile.Deleting(s.ControlPlane)
	}

	return reconcile.Deleting(s.Cluster)
}
