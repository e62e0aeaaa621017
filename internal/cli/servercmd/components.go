package servercmd

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/server/advertise"
	"hostler.dev/hostler/internal/server/components"
)

// variables are clusterctl's. EXP_IN_PLACE_UPDATES also sets the gate of Cluster API's core.
var variables = components.Settings{
	Image: "${HOSTLER_IMAGE}", Advertise: "${HOSTLER_ADVERTISE}",
	StorageClass: "${HOSTLER_STORAGE_CLASS:=null}", InPlaceHooks: "${EXP_IN_PLACE_UPDATES:=false}",
}

func newComponents() *cobra.Command {
	var (
		settings            components.Settings
		inPlace, clusterctl bool
	)

	command := &cobra.Command{
		Use:   "components",
		Short: "Print the manifests that run the server on an existing cluster",
		Long:  "Pass them to `kubectl apply --server-side -f -`. Nothing is read from any cluster.",
		Args:  console.Exactly(0),
		RunE: func(command *cobra.Command, _ []string) error {
			if settings.InPlaceHooks = strconv.FormatBool(inPlace); clusterctl {
				settings = variables
			} else if err := checkSettings(settings); err != nil {
				return err
			}

			objects, err := components.Objects(settings)
			if err != nil {
				return err
			}

			encoded, err := blueprint.YAML(objects)
			if err == nil {
				_, err = command.OutOrStdout().Write(encoded)
			}

			return err
		},
	}

	flags := command.Flags()
	flags.StringVar(&settings.Image, "image", "", "where the cluster pulls Hostler's image from")
	flags.StringVar(&settings.Advertise, "advertise", "", "the URL at which hosts will reach the Service hostler")
	flags.StringVar(&settings.StorageClass, "storage-class", "", "that of the replicas' shared volume, ReadWriteMany (default: the cluster's)")
	flags.BoolVar(&settings.WithCore, "with-core", false, "bring Cluster API's core along, for a cluster that has none")
	flags.BoolVar(&inPlace, "in-place-hooks", false, "the cluster's own Cluster API has the gates RuntimeSDK and InPlaceUpdates")
	flags.BoolVar(&clusterctl, "clusterctl", false, "print them for a repository of clusterctl, with variables in the place of the settings")
	command.MarkFlagsMutuallyExclusive("with-core", "in-place-hooks")

	for _, setting := range []string{"image", "advertise", "storage-class", "with-core", "in-place-hooks"} {
		command.MarkFlagsMutuallyExclusive("clusterctl", setting)
	}

	return command
}

func checkSettings(settings components.Settings) error {
	if settings.Image == "" || settings.Advertise == "" {
		return errors.New("say where the image is with --image, and how hosts will reach the server with --advertise")
	}

	_, err := advertise.URL(":7443", settings.Advertise)

	return err
}
