package etcdcmd

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
)

// summary is a snapshot as lists show it.
type summary struct {
	Name      string `json:"name"`
	State     string `json:"state"`
	Scheduled bool   `json:"scheduled"`
	// Taken is when it was asked for, until it is stored.
	Taken    time.Time `json:"taken"`
	Version  string    `json:"version,omitempty"`
	Size     int64     `json:"size,omitempty"`
	SHA256   string    `json:"sha256,omitempty"`
	Location string    `json:"location,omitempty"`
	Detail   string    `json:"detail,omitempty"`
}

var table = console.List[summary]{
	Heading: "NAME STATE KEPT SIZE AGE LOCATION",
	Empty:   "No snapshots. Take one with `hostler etcd snapshot CLUSTER`.",
	Row: func(snapshot summary) []string {
		kept, size := map[bool]string{true: "by schedule", false: "until deleted"}[snapshot.Scheduled], ""
		if snapshot.Size > 0 {
			size = humanize.IBytes(uint64(snapshot.Size))
		}

		return []string{snapshot.Name, snapshot.State, kept, size, console.Age(snapshot.Taken), cmp.Or(snapshot.Detail, snapshot.Location)}
	},
}

func summarise(snapshot *v1alpha1.EtcdSnapshot) summary {
	wait := reconcile.WaitOf(snapshot.Status.Conditions, v1alpha1.ReadyCondition)
	listed := summary{
		Name: snapshot.Name, State: cmp.Or(wait.Reason, "Pending"), Detail: wait.Message,
		Scheduled: metav1.HasLabel(snapshot.ObjectMeta, v1alpha1.ScheduledLabel), Taken: snapshot.CreationTimestamp.Time,
	}

	if stored, attempt := snapshot.Spec.Stored, snapshot.Spec.Attempt; stored != nil && attempt != nil {
		listed.Taken, listed.Version = attempt.Began.Time, attempt.Version
		listed.Size, listed.SHA256, listed.Location = stored.Size, stored.SHA256, stored.Location

		if !reconcile.Deleting(snapshot) {
			listed.State, listed.Detail = "Stored", ""
		}
	}

	if reconcile.Deleting(snapshot) {
		listed.State = "Deleting"
	}

	return listed
}

func newList() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use: "list CLUSTER", Aliases: []string{"get"}, Short: "List a cluster's snapshots, the oldest first. The cluster may be gone",
		Args: console.Exactly(1),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			var (
				snapshots v1alpha1.EtcdSnapshotList
				summaries []summary
			)

			if err := api.List(ctx, &snapshots, client.InNamespace(api.Namespace)); err != nil {
				return err
			}

			for i := range snapshots.Items {
				if snapshots.Items[i].Spec.ClusterName == arguments[0] {
					summaries = append(summaries, summarise(&snapshots.Items[i]))
				}
			}

			if len(summaries) == 0 {
				if _, err := controlPlaneOf(ctx, api, arguments[0]); err != nil {
					return err
				}
			}

			slices.SortStableFunc(summaries, func(a, b summary) int { return a.Taken.Compare(b.Taken) })

			return table.Print(api.Command, format, summaries)
		}),
	}
	format.AddTo(command)

	return command
}
