package labcmd

import (
	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/lab"
	"hostler.dev/hostler/internal/lab/cloud"
	"hostler.dev/hostler/internal/lab/control"
)

var resourceTable = console.List[cloud.Resource]{
	Heading: "KIND ID STATE REGION",
	Row: func(resource cloud.Resource) []string {
		return []string{resource.Kind, resource.ID, resource.State, resource.Region}
	},
}

func newAWS() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use:   "aws",
		Short: "Show the emulated AWS: a region and a subnet to use, and all that the account holds",
		Args:  cobra.NoArgs,
		RunE: withLab(func(command *cobra.Command, opened *lab.Lab, _ []string) error {
			aws, err := opened.AWS(command.Context())
			if err != nil {
				return err
			}

			return console.Print(command, format, aws, describeAWS)
		}),
	}
	format.AddTo(command)

	return command
}

func describeAWS(aws control.AWS) string {
	text := console.Columns([][]string{{"Endpoint:", aws.Endpoint}, {"Region:", aws.Region}, {"Subnet:", aws.Subnet}}) + "\n"
	if len(aws.Resources) == 0 {
		return text + "The account holds nothing but its default VPC.\n"
	}

	return text + resourceTable.Text(aws.Resources)
}
