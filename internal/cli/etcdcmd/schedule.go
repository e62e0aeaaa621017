package etcdcmd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/awskeys"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
)

const ownFolder = "server"

type scheduling struct {
	every time.Duration
	keep  int32
	to    string
	s3    v1alpha1.S3Storage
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
	flags.StringVar(&scheduling.to, "to", "", "where new snapshots go: s3://BUCKET[/PREFIX], or "+ownFolder+" for its own folder")
	flags.StringVar(&scheduling.s3.SecretName, "s3-secret", "", "a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	flags.StringVar(&scheduling.s3.Endpoint, "s3-endpoint", "", "the URL of a server other than AWS's")
	flags.StringVar(&scheduling.s3.Region, "s3-region", "", "the bucket's region (default us-east-1)")

	return command
}

func (s *scheduling) run(ctx context.Context, api *session.Session, arguments []string) error {
	controlPlane, err := controlPlaneOf(ctx, api, arguments[0])
	if err != nil {
		return err
	}

	storage, err := s.storage(ctx, api)
	if err != nil {
		return err
	}

	err = session.Update(ctx, api, controlPlane, func(controlPlane *v1alpha1.ControlPlane) {
		s.apply(api.Command.Flags(), controlPlane.Spec.Snapshots, storage)
	})
	if err != nil {
		return session.Causes(err, "the schedule was refused, and is as it was")
	}

	settings, where := controlPlane.Spec.Snapshots, "the server's folder"
	if settings.S3 != nil {
		where = strings.TrimSuffix("s3://"+settings.S3.Bucket+"/"+settings.S3.Prefix, "/")
	}

	if settings.Every.Duration == 0 {
		return console.Say(api.Command, "No snapshots are scheduled. Those that you take go to %s.", where)
	}

	return console.Say(api.Command, "A snapshot goes to %s every %s, and the last %d stay.", where, settings.Every.Duration, *settings.Keep)
}

func (s *scheduling) storage(ctx context.Context, api *session.Session) (*v1alpha1.S3Storage, error) {
	storage := s.s3

	switch place, isBucket := strings.CutPrefix(s.to, "s3://"); {
	case !isBucket && s.to != "" && s.to != ownFolder:
		return nil, fmt.Errorf("--to takes s3://BUCKET[/PREFIX] or %s, not %q", ownFolder, s.to)
	case !isBucket && storage != v1alpha1.S3Storage{}:
		return nil, errors.New("the --s3 flags need --to s3://BUCKET")
	case !isBucket:
		return nil, nil
	case storage.SecretName == "":
		return nil, errors.New("a bucket needs --s3-secret; the server's own credentials are never used for one")
	default:
		storage.Bucket, storage.Prefix, _ = strings.Cut(strings.TrimRight(place, "/"), "/")
		_, err := awskeys.Read(ctx, api, client.ObjectKey{Namespace: api.Namespace, Name: storage.SecretName})

		return &storage, err
	}
}

// apply changes settings that the API has filled with its defaults.
func (s *scheduling) apply(flags *pflag.FlagSet, settings *v1alpha1.SnapshotSettings, storage *v1alpha1.S3Storage) {
	if flags.Changed("every") {
		settings.Every = &metav1.Duration{Duration: s.every}
	}

	if flags.Changed("keep") {
		settings.Keep = &s.keep
	}

	if s.to != "" {
		settings.S3 = storage
	}
}
