package machine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
)

// Snapshot is what one pass knows. Applying an action brings it up to date.
type Snapshot struct {
	// Started is when this process began to look after machines.
	Now, Started time.Time

	Own *v1alpha1.EC2Machine
	// These are nil if missing.
	Machine *clusterv1.Machine
	Cluster *clusterv1.Cluster
	Site    *v1alpha1.EC2Cluster
	Host    *v1alpha1.Host

	// Listing is nil without a launch, and if AWS could not be asked. Blind then says why.
	Listing *cloud.Listing
	Blind   error
	// Instance is nil unless AWS has shown it.
	Instance *cloud.Instance

	// Ownership are the tags by which the sweep, and an IAM policy, know the instance for ours.
	Ownership cloud.Tags

	account *cloud.Account
	note    *note
	// tagged is true once this pass has set the instance's tags, which the listing does not show yet.
	tagged bool
}

// waiting ends a pass that cannot go on for a reason which is no failure.
type waiting struct{ reconcile.Wait }

func (w waiting) Error() string { return w.Message }

func (c *Controller) observe(ctx context.Context, reader client.Reader, request ctrlreconcile.Request) (*Snapshot, error) {
	own, err := reconcile.Find[v1alpha1.EC2Machine](ctx, reader, request.Namespace, request.Name)
	if own == nil {
		if err == nil {
			c.notes.Delete(request.NamespacedName)
		}

		return nil, err
	}

	s := &Snapshot{Now: c.Clock.Now(), Started: c.since, Own: own, note: &note{}}
	s.Ownership = cloud.Tags{cloud.InstallationTag: c.Accounts.Installation, cloud.EpochTag: strconv.FormatInt(c.Accounts.Epoch, 10)}

	var faults [4]error

	s.Machine, faults[0] = reconcile.MachineOf(ctx, reader, own, v1alpha1.EC2MachineKind)
	s.Cluster, faults[1] = reconcile.Find[clusterv1.Cluster](ctx, reader, own.Namespace, reconcile.ClusterName(own))
	s.Site, faults[2] = placement.SiteOf(ctx, reader, s.Cluster)

	if own.Spec.Launch == nil || s.copied() || reconcile.Paused(s.Cluster, own) {
		return s, errors.Join(faults[:]...)
	}

	s.Host, faults[3] = c.hostOf(ctx, reader, own)
	s.note = c.noteOf(request.NamespacedName, own.Spec.Launch.ID)

	if s.Blind = c.observeInstance(ctx, s); reconcile.IsStale(s.Blind) {
		return s, s.Blind
	}

	return s, errors.Join(faults[:]...)
}

// hostOf is as fresh as the reader. The API server has no index, so there the token's record gives the name.
func (c *Controller) hostOf(ctx context.Context, reader client.Reader, own *v1alpha1.EC2Machine) (*v1alpha1.Host, error) {
	var hosts v1alpha1.HostList

	err := c.Client.List(ctx, &hosts, client.InNamespace(own.Namespace), client.MatchingFields{reconcile.HostsByMachine: reconcile.MachineName(own)},
		client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}

	var name string

	its := func(host v1alpha1.Host) bool { return host.IsInstance() && host.Spec.Claim.ID == own.Spec.Launch.ID }

	if index := slices.IndexFunc(hosts.Items, its); index >= 0 {
		name = hosts.Items[index].Name
	} else if name, err = enrolledAs(ctx, reader, own); err != nil {
		return nil, err
	}

	host, err := reconcile.Find[v1alpha1.Host](ctx, reader, own.Namespace, name)
	if host == nil || !its(*host) {
		return nil, err
	}

	return host, nil
}

func enrolledAs(ctx context.Context, reader client.Reader, own *v1alpha1.EC2Machine) (string, error) {
	secret, err := reconcile.Find[corev1.Secret](ctx, reader, own.Namespace, token.SecretName(own.Spec.Launch.ID))
	if secret == nil {
		return "", err
	}

	// A token that cannot be read has enrolled nobody.
	if record, _ := token.Read(secret); len(record.Uses) > 0 {
		return record.Uses[0].HostName, nil
	}

	return "", nil
}

func (c *Controller) observeInstance(ctx context.Context, s *Snapshot) (err error) {
	spec := s.Own.Spec

	if s.account, err = c.Accounts.Open(ctx, c.Live, placement.AccessOfLaunch(s.Own, s.Site)); err != nil {
		return err
	}

	if spec.InstanceID == "" {
		if s.Listing, err = s.account.List(ctx, cloud.Eager); err == nil {
			s.Instance = s.Listing.Launched(spec.Launch.ID)
		}

		return err
	}

	if s.Listing, err = s.account.List(ctx, s.freshness(), spec.InstanceID); err == nil {
		s.Instance = s.Listing.Instances[spec.InstanceID]
	}

	return err
}

func (s *Snapshot) request() placement.Request {
	return placement.Request{
		Namespace: s.Own.Namespace, Settings: s.Own.Spec.EC2MachineSettings, ControlPlane: reconcile.IsControlPlane(s.Own),
		Cluster: s.Cluster, Site: s.Site,
	}
}

func (s *Snapshot) freshness() time.Duration {
	if reconcile.Deleting(s.Own) && !s.note.asked.IsZero() {
		return cloud.Eager
	}

	return cloud.Settled
}

// nextLook is when the listing is due. AWS sends no events.
func (s *Snapshot) nextLook(wait reconcile.Wait) time.Duration {
	switch {
	case wait == reconcile.Pause:
		return 0
	case s.Listing == nil:
		return cloud.Settled
	default:
		return max(s.Listing.At.Add(s.freshness()).Sub(s.Now), time.Second)
	}
}

// copied reports whether the launch is another object's, from whose YAML this one was made.
func (s *Snapshot) copied() bool {
	return s.Own.Spec.Launch != nil && s.Own.Spec.Launch.Object != client.ObjectKeyFromObject(s.Own).String()
}

// bound reports whether the Host has the provider ID, which it gets once its agent has reported.
func (s *Snapshot) bound() bool { return s.Host != nil && s.Host.Spec.Claim.ProviderID != "" }

// enrolled reports whether the instance has had a Host, which may have been removed since.
func (s *Snapshot) enrolled() bool {
	return s.bound() || s.Own.Status.Initialization.Provisioned || s.Machine != nil && s.Machine.Spec.ProviderID != ""
}

// ended reports whether the instance is beyond starting again.
func (s *Snapshot) ended() bool { return s.lost() || s.Instance != nil && s.Instance.Ended() }

func (s *Snapshot) lost() bool { return s.Listing != nil && s.Listing.Lost(s.Own.Spec.InstanceID) }

func joined(machine *clusterv1.Machine) bool {
	_, found := machine.Labels[v1alpha1.JoinedLabel]

	return found
}
