// Package recovery works out what a request to rebuild etcd would do. The command shows that, and the control plane's controller does it.
package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

// Member is one that etcd may list.
type Member struct {
	v1alpha1.Member

	// Host is nil if it was removed.
	Host *v1alpha1.Host
	// Version is empty if its Machine is gone.
	Version string
}

// Plan is the answer to a request.
type Plan struct {
	// Refusal is why it cannot be done. Nothing else is set then.
	Refusal string
	// Seed is the member that stays. Without one, a new machine restores the snapshot.
	Seed *Member
	// Others are given up.
	Others []Member
	// Snapshot is nil if the seed keeps its own data.
	Snapshot *v1alpha1.EtcdSnapshot
}

// Unanswered returns the request that the control plane has yet to take up or refuse, or nil.
func Unanswered(controlPlane *v1alpha1.ControlPlane) *v1alpha1.Recovery {
	request, last := controlPlane.Spec.Recovery, controlPlane.Spec.Membership.Rebuild
	if request == nil || last != nil && request.Number <= last.Number {
		return nil
	}

	return request
}

// Consider reads what a request concerns, and answers it.
func Consider(ctx context.Context, reader client.Reader, controlPlane *v1alpha1.ControlPlane, request v1alpha1.Recovery) (*Plan, error) {
	var hosts v1alpha1.HostList

	snapshot, err := reconcile.Find[v1alpha1.EtcdSnapshot](ctx, reader, controlPlane.Namespace, request.Snapshot)
	faults := []error{err, reader.List(ctx, &hosts, client.InNamespace(controlPlane.Namespace))}

	var members []Member

	for _, record := range controlPlane.Spec.Membership.Members {
		if record.ProviderID == "" || record.Stage == v1alpha1.MemberRemoved {
			continue
		}

		member := Member{Member: record}

		machine, err := reconcile.Find[clusterv1.Machine](ctx, reader, controlPlane.Namespace, record.MachineName)
		if faults = append(faults, err); machine != nil {
			member.Version = machine.Spec.Version
		}

		for i := range hosts.Items {
			if claim := hosts.Items[i].Spec.Claim; claim != nil && providerid.Equal(claim.ProviderID, record.ProviderID) {
				member.Host = &hosts.Items[i]
			}
		}

		members = append(members, member)
	}

	return Decide(controlPlane, request, members, snapshot), errors.Join(faults...)
}

// Decide answers a request. The snapshot is the one that it names, or nil.
func Decide(controlPlane *v1alpha1.ControlPlane, request v1alpha1.Recovery, members []Member, snapshot *v1alpha1.EtcdSnapshot) *Plan {
	if !controlPlane.Initialised() {
		return refuse("the cluster has not started yet")
	}

	if index := slices.IndexFunc(members, func(member Member) bool { return member.reachable() && reconcile.Paused(nil, member.Host) }); index >= 0 {
		return refuse("the Host %s is paused, so its agent would get no order", members[index].Name())
	}

	refusal := checkSurvivors(controlPlane, members)
	if request.Snapshot != "" {
		refusal = cmp.Or(checkSnapshot(controlPlane, request.Snapshot, snapshot), checkStoppable(controlPlane, members))
	}

	if refusal != nil {
		return refusal
	}

	candidates := slices.DeleteFunc(slices.Clone(members), func(member Member) bool {
		// The data of a snapshot has to know the seed's Node.
		return !member.reachable() || member.Stage != v1alpha1.MemberVoting || member.Version == "" ||
			snapshot != nil && !member.Since.Before(&snapshot.Spec.Attempt.Began) || request.HostName != "" && member.Host.Name != request.HostName
	})

	switch unknown := slices.IndexFunc(candidates, func(member Member) bool { return member.Revision() == 0 }); {
	case snapshot == nil && len(candidates) > 1 && unknown >= 0:
		return refuse("the etcd of %s does not answer, so it is not known which member has the latest data; "+
			"compare /var/lib/etcd/member on the hosts, and choose with --host", candidates[unknown].Name())
	case len(candidates) > 0:
		seed := slices.MaxFunc(candidates, func(a, b Member) int { return cmp.Compare(a.Revision(), b.Revision()) })
		others := slices.DeleteFunc(slices.Clone(members), func(member Member) bool { return member.MachineName == seed.MachineName })

		return &Plan{Seed: &seed, Others: others, Snapshot: snapshot}
	case request.HostName != "":
		return refuse("%s is no voting member whose agent is connected, or it joined after the snapshot", request.HostName)
	case snapshot == nil:
		return refuse("no member that is to stay has its agent connected; if none comes back, run `hostler etcd restore %s`",
			reconcile.OwningCluster(controlPlane))
	default:
		return &Plan{Others: members, Snapshot: snapshot}
	}
}

func checkSurvivors(controlPlane *v1alpha1.ControlPlane, members []Member) *Plan {
	if answers(controlPlane) || slices.ContainsFunc(members, func(member Member) bool { return member.report().Etcd != nil }) {
		return refuse("the cluster has a quorum, and replaces its dead members by itself; a host that has just died takes half a minute to show")
	}

	if rebuild := controlPlane.Rebuilding(); rebuild != nil && rebuild.Snapshot != "" {
		return refuse("the snapshot %s is being restored", rebuild.Snapshot)
	}

	return nil
}

func checkSnapshot(controlPlane *v1alpha1.ControlPlane, name string, snapshot *v1alpha1.EtcdSnapshot) *Plan {
	switch {
	case snapshot == nil || reconcile.Deleting(snapshot):
		return refuse("there is no snapshot %q", name)
	case snapshot.Spec.Stored == nil || snapshot.Spec.Attempt == nil:
		return refuse("the snapshot %s is not stored", name)
	case snapshot.Spec.ClusterName != reconcile.OwningCluster(controlPlane):
		return refuse("the snapshot %s is of the cluster %s", name, snapshot.Spec.ClusterName)
	case snapshot.Spec.Attempt.Lineage != controlPlane.Lineage():
		return refuse("the snapshot %s is of an earlier cluster of this name", name)
	}

	if err := versions.CheckData(snapshot.Spec.Attempt.Version, controlPlane.Status.Version); err != nil {
		return refuse("the snapshot %s does not fit: %v", name, err)
	}

	return nil
}

// checkStoppable refuses while a member is known to run that could not be told to stop.
func checkStoppable(controlPlane *v1alpha1.ControlPlane, members []Member) *Plan {
	for _, member := range members {
		runs := answers(controlPlane)
		if etcd := controlPlane.Status.Etcd; etcd != nil {
			runs = slices.ContainsFunc(etcd.Members, func(entry v1alpha1.EtcdMember) bool { return entry.PeerURL == member.PeerURL && entry.Healthy })
		}

		if runs && !member.reachable() {
			return refuse("%s seems to run, and its agent is not connected, so it could not be stopped; bring the agent back, or switch the host off",
				member.Name())
		}
	}

	return nil
}

func answers(controlPlane *v1alpha1.ControlPlane) bool {
	return meta.IsStatusConditionTrue(controlPlane.Status.Conditions, v1alpha1.AvailableCondition)
}

func refuse(format string, arguments ...any) *Plan {
	return &Plan{Refusal: fmt.Sprintf(format, arguments...)}
}

// Name is that of the host, or else of the Machine.
func (m Member) Name() string {
	if m.Host == nil {
		return m.MachineName
	}

	return m.Host.Name
}

// Revision is that of the data of a member that runs without a quorum, and else zero.
func (m Member) Revision() int64 { return m.report().Revision }

func (m Member) reachable() bool { return m.Host != nil && m.Host.Status.Connection != nil }

func (m Member) report() v1alpha1.MemberReport {
	if !m.reachable() {
		return v1alpha1.MemberReport{}
	}

	return m.Host.MemberReport()
}
