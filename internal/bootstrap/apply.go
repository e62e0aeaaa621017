package bootstrap

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bootstrap/kubeadm"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
)

// recheck is how soon a wait is looked at again when no event would end it.
const recheck = 5 * time.Second

// outcome is what a pass leaves to wait for, and when to look again if no event comes.
type outcome struct {
	wait  reconcile.Wait
	again time.Duration
}

func (c *Controller) apply(ctx context.Context, snapshot *Snapshot, decision Decision) (outcome, error) {
	if snapshot.Data != nil && !metav1.IsControlledBy(snapshot.Data, snapshot.Bootstrap) {
		wait := reconcile.Waitf("SecretTaken", "The Secret %s belongs to something else. Remove it.", snapshot.Data.Name)
		snapshot.Data = nil

		return outcome{wait: wait, again: recheck}, nil
	}

	switch decision.Action {
	case Withhold:
		return c.withhold(ctx, snapshot, decision.Wait)
	case OfferInit:
		return c.offerInit(ctx, snapshot)
	case OfferJoin:
		return c.offerJoin(ctx, snapshot)
	default:
		return outcome{wait: decision.Wait}, nil
	}
}

func (c *Controller) withhold(ctx context.Context, snapshot *Snapshot, wait reconcile.Wait) (outcome, error) {
	// The Secret is emptied last, since it is the only record that there is a token to revoke.
	if offer := snapshot.offer(); offer.GetAction() == wire.Bootstrap_ACTION_JOIN && snapshot.Kubeconfig != nil {
		cluster, config, err := c.connect(snapshot)
		if err != nil {
			return outcome{}, fmt.Errorf("cannot revoke the join token: %w", err)
		}

		if err := revokeToken(ctx, cluster, offer.GetClaimId()); err != nil {
			wait = workload.Unreachable(config.Host, err)
			wait.Message = "The join token is not revoked yet. " + wait.Message

			return outcome{wait: wait, again: recheck}, nil
		}
	}

	return outcome{wait: wait}, c.store(ctx, snapshot, &wire.Bootstrap{})
}

func (c *Controller) offerInit(ctx context.Context, snapshot *Snapshot) (outcome, error) {
	// The keys go out only on the API server's word that this machine is still the chosen one.
	controlPlane, err := reconcile.ControlPlaneOf(ctx, c.Live, snapshot.Cluster)
	if err != nil {
		return outcome{}, err
	}

	restores := controlPlane != nil && controlPlane.Seeds(snapshot.Machine, v1alpha1.MemberJoining)

	if !restores && (controlPlane == nil || !controlPlane.Chose(snapshot.Machine) || controlPlane.Initialised()) {
		return outcome{}, reconcile.ErrStale
	}

	cluster, wait, err := c.describe(ctx, snapshot, controlPlane)
	if err != nil || !wait.Done() {
		return outcome{wait: wait, again: recheck}, err
	}

	offer, err := kubeadm.Init(snapshot.node(), cluster)
	if err != nil {
		return outcome{}, err
	}

	if restores {
		offer.Action, offer.RebuildId = wire.Bootstrap_ACTION_RESTORE, controlPlane.Rebuilding().ID
	}

	return outcome{}, c.store(ctx, snapshot, offer)
}

// describe reads what a control plane machine is given, the cluster's keys included.
func (c *Controller) describe(ctx context.Context, snapshot *Snapshot, controlPlane *v1alpha1.ControlPlane) (kubeadm.Cluster, reconcile.Wait, error) {
	hash, err := nodeshape.SettingsHash(controlPlane.Spec)
	if err != nil {
		return kubeadm.Cluster{}, reconcile.Wait{}, err
	}

	if snapshot.Machine.Annotations[v1alpha1.SettingsHashAnnotation] != hash {
		return kubeadm.Cluster{}, reconcile.Waitf("Outdated", "The ControlPlane's settings have changed since this Machine was made."), nil
	}

	authorities, err := workload.Authorities(ctx, c.Live, snapshot.Cluster)
	if err != nil {
		return kubeadm.Cluster{}, reconcile.Wait{}, err
	}

	var wait reconcile.Wait
	if missing := authorities.EnsureAllExist(); missing != nil {
		wait = reconcile.Waitf("WaitingForCertificates", "The cluster's Secrets are not whole: %v.", missing)
	}

	return kubeadm.Cluster{Cluster: snapshot.Cluster, ControlPlane: controlPlane, Bundle: snapshot.Bundle, Authorities: authorities}, wait, nil
}

func (c *Controller) offerJoin(ctx context.Context, snapshot *Snapshot) (outcome, error) {
	member, wait, err := c.describeForJoin(ctx, snapshot)
	if err != nil || !wait.Done() {
		return outcome{wait: wait, again: recheck}, err
	}

	cluster, config, err := c.connect(snapshot)
	if err != nil {
		return outcome{}, err
	}

	discovery := kubeadm.Discovery{Server: config.Host, Authority: config.CAData}

	wait, err = c.clearStaleNode(ctx, cluster, snapshot.Host)
	if err == nil && wait.Done() && member != nil {
		err = storeSettings(ctx, cluster, *member)
	}

	if err == nil && wait.Done() {
		discovery.Token, err = ensureToken(ctx, cluster, snapshot.Host.Spec.Claim.ID, c.Clock.Now())
	}

	if err != nil {
		wait = workload.Unreachable(config.Host, err)
	}

	if !wait.Done() {
		return outcome{wait: wait, again: recheck}, nil
	}

	offer, err := kubeadm.Join(snapshot.node(), discovery, member)
	if err != nil {
		return outcome{}, err
	}

	return outcome{again: tokenLife / 3}, c.store(ctx, snapshot, offer)
}

// describeForJoin returns nil for a worker. The keys go out only on the API server's word that it is this machine's turn.
func (c *Controller) describeForJoin(ctx context.Context, snapshot *Snapshot) (*kubeadm.Cluster, reconcile.Wait, error) {
	if !reconcile.IsControlPlane(snapshot.Machine) {
		return nil, reconcile.Wait{}, nil
	}

	controlPlane, err := reconcile.ControlPlaneOf(ctx, c.Live, snapshot.Cluster)
	if err != nil {
		return nil, reconcile.Wait{}, err
	}

	if controlPlane == nil || !controlPlane.Admits(snapshot.Machine) {
		return nil, reconcile.Wait{}, reconcile.ErrStale
	}

	cluster, wait, err := c.describe(ctx, snapshot, controlPlane)

	return &cluster, wait, err
}

func (c *Controller) connect(snapshot *Snapshot) (kubernetes.Interface, *rest.Config, error) {
	config, err := workload.Config(snapshot.Kubeconfig)
	if err != nil {
		return nil, nil, err
	}

	cluster, err := c.Dial(config)

	return cluster, config, err
}

func (c *Controller) store(ctx context.Context, snapshot *Snapshot, offer *wire.Bootstrap) error {
	value, err := proto.MarshalOptions{Deterministic: true}.Marshal(offer)
	if err != nil {
		return err
	}

	fill := func(secret *corev1.Secret) {
		secret.Data = map[string][]byte{v1alpha1.FormatKey: []byte(v1alpha1.BootstrapFormat), v1alpha1.ValueKey: value}

		if len(value) > 0 {
			metav1.SetMetaDataLabel(&secret.ObjectMeta, v1alpha1.HostIDLabel, snapshot.Host.Spec.ID)
		}
	}

	if snapshot.Data != nil {
		return reconcile.Patch(ctx, c.Client, snapshot.Data, fill)
	}

	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: snapshot.Bootstrap.Namespace, Name: v1alpha1.BootstrapDataName(snapshot.Bootstrap.Name),
			Labels: map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeBootstrap, clusterv1.ClusterNameLabel: snapshot.Cluster.Name},
		},
		Type: clusterv1.ClusterSecretType,
	}
	fill(secret)

	if err := controllerutil.SetControllerReference(snapshot.Bootstrap, secret, c.Client.Scheme()); err != nil {
		return err
	}

	if err := c.Client.Create(ctx, secret); err != nil {
		return err
	}

	snapshot.Data = secret

	return nil
}

func (s *Snapshot) node() kubeadm.Node { return kubeadm.Node{Host: s.Host, Settings: s.Bootstrap.Spec} }
