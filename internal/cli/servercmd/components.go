package servercmd

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/server/advertise"
	"hostler.dev/hostler/internal/server/components"
)

// variables are clusterctl's. EXP_IN_PLACE_UPDATES also sets the gate of Cluster API's core.
var variables = components.Settings{
	Image: "${HOSTLER_IMAGE}", Advertise: "${HOSTLER_ADVERTISE}",
	AWSNamespaces: "${HOSTLER_AWS_NAMESPACES:=\"\"}", InPlaceHooks: "${EXP_IN_PLACE_UPDATES:=false}",
}

type printing struct {
	components.Settings

	storageClass                 string
	inPlace, clusterctl, lasting bool
}

func newComponents() *cobra.Command {
	var printing printing

	command := &cobra.Command{
		Use:   "components",
		Short: "Print the manifests that run the server on an existing cluster",
		Long:  "Pass them to `kubectl apply --server-side -f -`. Nothing is read from any cluster.",
		Args:  console.Exactly(0),
		RunE: func(command *cobra.Command, _ []string) error {
			objects, err := printing.objects()
			if err != nil {
				return err
			}

			encoded, err := blueprint.YAML(objects)
			if err == nil {
				_, err = command.OutOrStdout().Write(encoded) //nolint:forbidigo // YAML has escaped it.
			}

			return err
		},
	}

	flags := command.Flags()
	flags.StringVar(&printing.Image, "image", "", "where the cluster pulls Hostler's image from")
	flags.StringVar(&printing.Advertise, "advertise", "", "the URL at which hosts will reach the Service hostler")
	flags.StringVar(&printing.AWSNamespaces, "aws-namespaces", "", "the namespaces that may use the pods' own AWS credentials; '*' for all")
	flags.StringVar(&printing.storageClass, "storage-class", "", "that of the replicas' shared volume, ReadWriteMany (default: the cluster's)")
	flags.BoolVar(&printing.WithCore, "with-core", false, "bring Cluster API's core along, for a cluster that has none")
	flags.BoolVar(&printing.inPlace, "in-place-hooks", false, "the cluster's own Cluster API has the gates RuntimeSDK and InPlaceUpdates")
	flags.BoolVar(&printing.lasting, "lasting", false, "print only the volume and the Service for hosts, which clusterctl's components leave out")
	flags.BoolVar(&printing.clusterctl, "clusterctl", false, "print the rest, with clusterctl's variables in the place of the settings")
	command.MarkFlagsMutuallyExclusive("with-core", "in-place-hooks")
	command.MarkFlagsMutuallyExclusive("clusterctl", "storage-class")

	for _, setting := range []string{"image", "advertise", "aws-namespaces", "with-core", "in-place-hooks"} {
		command.MarkFlagsMutuallyExclusive("clusterctl", "lasting", setting)
	}

	return command
}

func (p printing) objects() ([]client.Object, error) {
	lasting := components.Lasting(p.storageClass)

	switch err := checkSettings(p.Settings); {
	case p.clusterctl:
		return components.Objects(variables)
	case p.lasting:
		return lasting, nil
	case err != nil:
		return nil, err
	}

	p.InPlaceHooks = strconv.FormatBool(p.inPlace)
	objects, err := components.Objects(p.Settings)

	// Both begin with the namespace.
	return append(objects, lasting[1:]...), err
}

func checkSettings(settings components.Settings) error {
	if settings.Image == "" || settings.Advertise == "" {
		return errors.New("say where the image is with --image, and how hosts will reach the server with --advertise")
	}

	_, err := advertise.URL(":7443", settings.Advertise)

	return err
}
