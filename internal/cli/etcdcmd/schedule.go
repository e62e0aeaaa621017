package etcdcmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/destination"
	"hostler.dev/hostler/internal/cli/session"
)

type scheduling struct {
	every time.Duration
	keep  int32
	place destination.Flags
}

func newSchedule() *cobra.Command {
	var scheduling scheduling

	command := &cobra.Command{
		Use: "schedule CLUSTER", Short: "Show or change when snapshots are taken, how many stay, and where", Args: console.Exactly(1),
		Example: "  hostler etcd schedule prod --every 6h --keep 28\n" +
			"  hostler etcd schedule prod --to s3://backups/etcd --s3-secret backup-keys --s3-endpoint https://s3.example.com",
		RunE: session.Run(scheduling.run),
	}

	flags := command.Flags()
	flags.DurationVar(&scheduling.every, "every", 0, "the time between snapshots; 0 for none")
	flags.Int32Var(&scheduling.keep, "keep", 0, "how many scheduled snapshots stay")
	scheduling.place.AddTo(flags, "snapshots", "a Secret")

	return command
}

func (s *scheduling) run(ctx context.Context, api *session.Session, arguments []string) error {
	controlPlane, err := controlPlaneOf(ctx, api, arguments[0])
	if err != nil {
		return err
	}

	storage, err := s.place.Storage(ctx, api, api.Namespace)
	if err != nil {
		return err
	}

	err = session.Update(ctx, api, controlPlane, func(controlPlane *v1alpha1.ControlPlane) {
		s.apply(api.Command.Flags(), controlPlane.Spec.Snapshots, storage)
	})
	if err != nil {
		return session.Causes(err, "the schedule was refused, and is as it was")
	}

	settings := controlPlane.Spec.Snapshots
	where := destination.Describe(settings.S3)

	if settings.Every.Duration == 0 {
		return console.Say(api.Command, "No snapshots are scheduled. Those that you take go to %s.", where)
	}

	return console.Say(api.Command, "A snapshot goes to %s every %s, and the last %d stay.", where, settings.Every.Duration, *settings.Keep)
}

// apply changes settings that the API has filled with its defaults.
func (s *scheduling) apply(flags *pflag.FlagSet, settings *v1alpha1.SnapshotSettings, storage *v1alpha1.S3Storage) {
	if flags.Changed("every") {
		settings.Every = &metav1.Duration{Duration: s.every}
	}

	if flags.Changed("keep") {
		settings.Keep = &s.keep
	}

	if s.place.To != "" {
		settings.S3 = storage
	}
}
