package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/controlplane/flannel"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
	"hostler.dev/hostler/internal/workload"
)

// Health is what the cluster itself says.
type Health struct {
	// Probed is false while there is no cluster to ask.
	Probed       bool
	API, Network reconcile.Wait
}

// serve looks after a cluster that has started: its kubeconfig, its pod network and its health.
func (c *Controller) serve(ctx context.Context, snapshot *Snapshot) (Health, error) {
	if !snapshot.ControlPlane.Initialised() || snapshot.Cluster == nil || snapshot.clusterEnding() {
		return Health{}, nil
	}

	stored, err := c.ensureKubeconfig(ctx, snapshot)
	if err != nil {
		return Health{}, err
	}

	access, err := c.accesses.of(snapshot, stored)
	if err != nil {
		return Health{}, err
	}

	config := access.config

	cluster, err := c.Dial(config)
	if err != nil {
		return Health{}, err
	}

	if err := cluster.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
		return Health{Probed: true, API: workload.Unreachable(config.Host, err)}, nil
	}

	if err := c.sweepNodes(ctx, snapshot.ControlPlane, cluster); err != nil {
		log.FromContext(ctx).Error(err, "Cannot look for Nodes that were left behind")
	}

	if snapshot.ControlPlane.Spec.CNI != v1alpha1.CNIFlannel {
		return Health{Probed: true}, nil
	}

	if err := c.ensureNetwork(ctx, snapshot, cluster); err != nil {
		err = fmt.Errorf("installing flannel: %w", err)

		return Health{Probed: true, Network: reconcile.Waitf(v1alpha1.RetryingReason, "%v", err)}, err
	}

	return Health{Probed: true, Network: networkHealth(ctx, cluster, config.Host)}, nil
}

func (c *Controller) ensureKubeconfig(ctx context.Context, snapshot *Snapshot) (*corev1.Secret, error) {
	cluster := snapshot.Cluster

	stored, err := reconcile.Confirm[corev1.Secret](ctx, c.Client, c.Live, cluster.Namespace, workload.KubeconfigName(cluster.Name))
	if stored != nil && !metav1.IsControlledBy(stored, snapshot.ControlPlane) {
		return nil, fmt.Errorf("the Secret %s belongs to something else; remove it", stored.Name)
	}

	if err != nil || stored != nil && c.lasts(snapshot, stored) {
		return stored, err
	}

	keys, err := secret.Get(ctx, c.Live, client.ObjectKeyFromObject(cluster), secret.ClusterCA)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the Secret %s is gone; restore it from /etc/kubernetes/pki/ca.crt and ca.key on a control plane host",
			secret.Name(cluster.Name, secret.ClusterCA))
	}

	if err != nil {
		return nil, err
	}

	authority, err := pki.ParseAuthority(keys.Data[secret.TLSCrtDataName], keys.Data[secret.TLSKeyDataName])
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", keys.Name, err)
	}

	server := "https://" + snapshot.ControlPlane.Spec.ControlPlaneEndpoint.String()

	content, err := authority.AdminKubeconfig(cluster.Name, server, c.kubeconfigLife(), c.Clock.Now())
	if err != nil {
		return nil, err
	}

	fill := func(stored *corev1.Secret) {
		metav1.SetMetaDataLabel(&stored.ObjectMeta, clusterv1.ClusterNameLabel, cluster.Name)
		metav1.SetMetaDataLabel(&stored.ObjectMeta, v1alpha1.PurposeLabel, v1alpha1.PurposeKubeconfig)
		stored.Data = map[string][]byte{secret.KubeconfigDataName: content}
	}

	if stored != nil {
		return stored, reconcile.Patch(ctx, c.Client, stored, fill)
	}

	stored = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster.Namespace, Name: workload.KubeconfigName(cluster.Name),
			OwnerReferences: []metav1.OwnerReference{ownedBy(snapshot.ControlPlane)},
		},
		Type: clusterv1.ClusterSecretType,
	}
	fill(stored)

	return stored, c.Client.Create(ctx, stored)
}

// lasts reports whether a stored kubeconfig is whole, and has over half of its life left.
func (c *Controller) lasts(snapshot *Snapshot, stored *corev1.Secret) bool {
	access, err := c.accesses.of(snapshot, stored)

	return err == nil && stored.Labels[v1alpha1.PurposeLabel] == v1alpha1.PurposeKubeconfig &&
		access.expiry.After(c.Clock.Now().Add(c.kubeconfigLife()/2))
}

func (c *Controller) kubeconfigLife() time.Duration { return cmp.Or(c.KubeconfigLife, pki.Year) }

func (c *Controller) ensureNetwork(ctx context.Context, snapshot *Snapshot, cluster kubernetes.Interface) error {
	controlPlane := snapshot.ControlPlane
	if metav1.HasAnnotation(controlPlane.ObjectMeta, v1alpha1.NetworkInstalledAnnotation) {
		return nil
	}

	member := cmp.Or(snapshot.Members.admitted().find(func(member *Member) bool { return member.Host != nil }), &Member{})

	source, err := reconcile.BundleFor(ctx, c.Client, member.Machine, member.Host)
	if err != nil {
		return err
	}

	if source == nil {
		return errors.New("its image is named by the control plane's bundle, and that or its host is missing")
	}

	ranges, err := subnets.Of(snapshot.Cluster.Spec.ClusterNetwork)
	if err != nil {
		return err
	}

	settings := flannel.Settings{Image: source.Image(bundle.ComponentFlannel), Pods: ranges.Pods, Endpoint: controlPlane.Spec.ControlPlaneEndpoint}
	if err := flannel.Install(ctx, cluster, settings); err != nil {
		return err
	}

	return reconcile.Patch(ctx, c.Client, controlPlane, func(controlPlane *v1alpha1.ControlPlane) {
		metav1.SetMetaDataAnnotation(&controlPlane.ObjectMeta, v1alpha1.NetworkInstalledAnnotation, settings.Image)
	})
}

// networkHealth looks further than the Nodes, which are Ready before either flannel or CoreDNS runs.
// What the user has removed is not missed.
func networkHealth(ctx context.Context, cluster kubernetes.Interface, server string) reconcile.Wait {
	lacking, flannelErr := flannel.Lacking(ctx, cluster)
	dns, dnsErr := cluster.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})

	switch err := cmp.Or(client.IgnoreNotFound(flannelErr), client.IgnoreNotFound(dnsErr)); {
	case err != nil:
		return workload.Unreachable(server, err)
	case lacking:
		return reconcile.Waitf("WaitingForFlannel", "flannel does not run on every node. If this lasts, look at the pods in kube-flannel.")
	case dnsErr == nil && dns.Status.ReadyReplicas == 0 && ptr.Deref(dns.Spec.Replicas, 0) > 0:
		return reconcile.Waitf("WaitingForDNS", "No CoreDNS pod is ready. If this lasts, look at the pods in kube-system.")
	default:
		return reconcile.Wait{}
	}
}
