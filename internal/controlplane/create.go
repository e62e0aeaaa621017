package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// create makes a planned machine, and before it all that it refers to. Every object has the
// record's name, so a repeat collides with the first attempt.
func (c *Controller) create(ctx context.Context, snapshot *Snapshot, name string) error {
	if !snapshot.ControlPlane.Initialised() {
		if err := c.ensureAuthorities(ctx, snapshot); err != nil {
			return err
		}
	}

	if err := c.adoptTemplate(ctx, snapshot); err != nil {
		return err
	}

	controlPlane, template := snapshot.ControlPlane, snapshot.Template
	metadata := controlPlane.Spec.MachineTemplate.ObjectMeta
	machineLabels := labels.Merge(metadata.Labels, selectorOf(snapshot))

	machineLabels[v1alpha1.PoolLabel] = v1alpha1.ControlPlanePool
	machineLabels[clusterv1.MachineControlPlaneNameLabel] = format.MustFormatValue(controlPlane.Name)

	// The Machine becomes their controller. Until then this keeps them from leaking.
	keeper := ownedBy(controlPlane)
	keeper.Controller, keeper.BlockOwnerDeletion = nil, nil

	infrastructure, err := external.GenerateTemplate(&external.GenerateTemplateInput{
		Template:    template,
		TemplateRef: &corev1.ObjectReference{APIVersion: template.GetAPIVersion(), Kind: template.GetKind(), Name: template.GetName()},
		Namespace:   controlPlane.Namespace, Name: name, ClusterName: snapshot.Cluster.Name,
		OwnerRef: &keeper, Labels: machineLabels, Annotations: metadata.Annotations,
	})
	if err != nil {
		return err
	}

	bootstrap := &v1alpha1.NodeBootstrap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: controlPlane.Namespace, Name: name, Labels: machineLabels, OwnerReferences: []metav1.OwnerReference{keeper},
			Annotations: map[string]string{v1alpha1.SettingsHashAnnotation: snapshot.SettingsHash},
		},
		Spec: controlPlane.Spec.Node,
	}

	for _, part := range []client.Object{bootstrap, infrastructure} {
		if err := c.createOnce(ctx, part); err != nil {
			return err
		}
	}

	// An earlier attempt may have made the parts from earlier settings. The machine is then out of date from the start.
	hash := bootstrap.Annotations[v1alpha1.SettingsHashAnnotation]

	machine := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: controlPlane.Namespace, Name: name, Labels: machineLabels,
			OwnerReferences: []metav1.OwnerReference{ownedBy(controlPlane)},
			// Cluster API would add its finalizer in a pass of its own, and a Machine deleted before that would skip the hook.
			Finalizers: []string{clusterv1.MachineFinalizer},
			Annotations: labels.Merge(metadata.Annotations, map[string]string{
				v1alpha1.SettingsHashAnnotation: hash, v1alpha1.TemplateAnnotation: template.GetKind() + "/" + template.GetName(),
				v1alpha1.TurnHook: "", v1alpha1.MemberHook: "",
			}),
		},
		Spec: clusterv1.MachineSpec{
			ClusterName: snapshot.Cluster.Name,
			Version:     snapshot.version(),
			Bootstrap:   clusterv1.Bootstrap{ConfigRef: reconcile.Reference(v1alpha1.NodeBootstrapKind, name)},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{
				APIGroup: infrastructure.GroupVersionKind().Group, Kind: infrastructure.GetKind(), Name: name,
			},
		},
	}

	return c.createOnce(ctx, machine)
}

// createOnce accepts what an earlier attempt made, unless that is on its way out.
func (c *Controller) createOnce(ctx context.Context, object client.Object) error {
	err := c.Client.Create(ctx, object)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}

	if err := c.Live.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil || !reconcile.Deleting(object) {
		return err
	}

	return reconcile.ErrStale
}

// ensureAuthorities keeps any that the user has provided. It is never reached once the cluster has started.
func (c *Controller) ensureAuthorities(ctx context.Context, snapshot *Snapshot) error {
	authorities, err := workload.Authorities(ctx, c.Live, snapshot.Cluster)
	if err != nil {
		return err
	}

	if err := authorities.Generate(); err != nil {
		return err
	}

	return authorities.SaveGenerated(ctx, c.Client, client.ObjectKeyFromObject(snapshot.Cluster), ownedBy(snapshot.ControlPlane))
}

// adoptTemplate makes the Cluster an owner of the template, as Cluster API does for those of workers.
func (c *Controller) adoptTemplate(ctx context.Context, snapshot *Snapshot) error {
	return reconcile.Patch(ctx, c.Client, snapshot.Template, func(template *unstructured.Unstructured) {
		template.SetOwnerReferences(util.EnsureOwnerRef(template.GetOwnerReferences(), metav1.OwnerReference{
			APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: snapshot.Cluster.Name, UID: snapshot.Cluster.UID,
		}))
	})
}

func selectorOf(snapshot *Snapshot) labels.Set {
	return labels.Set{clusterv1.ClusterNameLabel: snapshot.Cluster.Name, clusterv1.MachineControlPlaneLabel: ""}
}
