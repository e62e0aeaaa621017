package configview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/wire"
)

// The states of a pool, beside the reasons of its condition Ready.
const (
	// Updated is the state of a pool whose nodes all have what its fragments, or its pin, now ask for.
	Updated = "Updated"
	// Stalled is the state of a pool whose fragments cannot be merged.
	Stalled = "Stalled"

	updating = "Updating"
)

// Pool is one pool's rollout.
type Pool struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Wait says why the state is not Updated.
	Wait     string `json:"wait,omitempty"`
	Target   string `json:"target,omitempty"`
	Pinned   string `json:"pinned,omitempty"`
	Paused   bool   `json:"paused"`
	Machines int32  `json:"machines"`
	Updated  int32  `json:"updated"`
	Nodes    []Node `json:"nodes"`

	// Stuck says that the pool comes no further until somebody acts.
	Stuck  bool          `json:"-"`
	Source revision.Pool `json:"-"`
	// Settings is empty while the pool has none.
	Settings *v1alpha1.NodeConfigPool `json:"-"`
}

// Merge renders a pool's fragments as the server would. The fault says why it could not; the error, that a Secret could not be read.
func Merge(pool revision.Pool, configs []v1alpha1.NodeConfig, find revision.FindSecret) (rendered *wire.Revision, fault, err error) {
	fragments, fault := pool.Fragments(configs)
	if fault != nil {
		return nil, fault, nil
	}

	secrets, err := revision.ReadSecrets(fragments, find)
	if unusable, found := errors.AsType[*revision.SecretError](err); found {
		return nil, unusable, nil
	} else if err != nil {
		return nil, nil, err
	}

	rendered, fault = revision.Render(fragments, secrets)

	return rendered, fault, nil
}

func readPool(ctx context.Context, reader client.Reader, source revision.Pool, configs []v1alpha1.NodeConfig) (Pool, error) {
	namespace := source.Cluster.Namespace

	settings, err := reconcile.Find[v1alpha1.NodeConfigPool](ctx, reader, namespace, source.Name)
	if err != nil {
		return Pool{}, err
	}

	settings = cmp.Or(settings, &v1alpha1.NodeConfigPool{})
	pool := Pool{
		Name: source.Short, Target: settings.Spec.Rollout.Revision, Pinned: settings.Spec.PinnedRevision, Paused: settings.Spec.Paused,
		Machines: settings.Status.Machines, Updated: settings.Status.Updated, Source: source, Settings: settings,
	}

	// The conditions may be older than a NodeConfig or a Secret, and nothing in them would show it.
	rendered, fault, mergeErr := Merge(source, configs, revision.SecretsIn(ctx, reader, namespace))
	latest, err := Revision(ctx, reader, namespace, settings.Status.LatestRevision)

	merged := latest != nil && proto.Equal(rendered, latest)

	// Somebody who may read no Secret has only the server's word.
	if err = errors.Join(mergeErr, err); apierrors.IsForbidden(err) {
		merged, err = true, nil
	}

	wait, stuck := pool.judge(fault, merged)
	pool.State, pool.Wait, pool.Stuck = cmp.Or(wait.Reason, Updated), wait.Message, stuck

	return pool, err
}

// judge says what the pool waits for, and whether that is a person. Merged says that its latest revision is the merge of its fragments.
func (p Pool) judge(fault error, merged bool) (wait reconcile.Wait, stuck bool) {
	var (
		cluster, spec = p.Source.Cluster, p.Settings.Spec
		reported      = reconcile.WaitOf(p.Settings.Status.Conditions, v1alpha1.ReadyCondition)
		published     = merged || p.Pinned != ""
		aimed         = p.Target == cmp.Or(p.Pinned, p.Settings.Status.LatestRevision) && spec.Rollout.Reboot == spec.RebootRequest
	)

	switch {
	case reconcile.Deleting(cluster):
		return reconcile.Waitf("Deleting", "The cluster is being deleted."), true
	case p.Source.Deployment != nil && reconcile.Deleting(p.Source.Deployment):
		return reconcile.Waitf("Deleting", "The pool is being removed."), false
	case reconcile.Paused(cluster, p.Settings):
		return reconcile.Waitf("Paused", "Nothing is rolled out until the Cluster's spec.paused, or the annotation that pauses it, is removed."), true
	case fault != nil && p.Pinned == "":
		return reconcile.Waitf(Stalled, "No new revision is made: %v.", fault), true
	case !published:
		return reconcile.Waitf("Merging", "The pool's NodeConfigs are yet to be merged."), false
	case reported.Reason == v1alpha1.RevisionMissingReason:
		return reported, p.Observed()
	case !aimed && p.Paused && p.Target != "":
		return reconcile.Waitf(v1alpha1.RolloutPausedReason, "The pool is paused. `hostler config resume %s %s` lets it go on.", cluster.Name, p.Name), true
	case !aimed || !p.Observed() && (reported.Done() || needsPerson(reported)):
		return reconcile.Waitf(updating, "The server is yet to take up the last change."), false
	default:
		return reported, needsPerson(reported)
	}
}

func needsPerson(wait reconcile.Wait) bool {
	return slices.Contains([]string{v1alpha1.RolloutHaltedReason, v1alpha1.RolloutPausedReason, v1alpha1.DegradedReason}, wait.Reason)
}

// Observed reports whether the pool's condition was written for the spec that it has now.
func (p Pool) Observed() bool {
	ready := meta.FindStatusCondition(p.Settings.Status.Conditions, v1alpha1.ReadyCondition)

	return ready != nil && ready.ObservedGeneration == p.Settings.Generation
}

// Rebooting reports whether a node has yet to fulfil the pool's reboot request. Unlike the state, it does not depend on drift or on the fragments.
func (p Pool) Rebooting() bool {
	request := p.Settings.Spec.RebootRequest
	due := func(node Node) bool { return node.Joined && !node.leaving && node.rebooted != request }

	return request != "" && (p.Settings.Spec.Rollout.Reboot != request || slices.ContainsFunc(p.Nodes, due))
}

// Refusal says what holds the pool up.
func (p Pool) Refusal() error {
	return fmt.Errorf("the pool %s cannot go on (%s): %s", p.Name, p.State, p.Wait)
}
