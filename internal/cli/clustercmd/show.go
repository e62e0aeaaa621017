package clustercmd

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
)

var machineTable = console.List[overview.Machine]{
	Heading: "MACHINE POOL HOST ADDRESS STAGE STATE DETAIL",
	Row: func(machine overview.Machine) []string {
		return []string{machine.Name, machine.Pool, machine.Host, machine.Address, string(machine.Stage), machine.State, machine.Detail}
	},
}

var etcdTable = console.List[overview.EtcdMember]{
	Heading: "ETCD-MEMBER ID PEER-URL ROLE HEALTH",
	Row: func(member overview.EtcdMember) []string {
		return []string{member.Name, member.ID, member.PeerURL, member.Role, member.Health}
	},
}

func newShow() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use: "show NAME", Aliases: []string{"describe"}, Args: console.Exactly(1),
		Short: "Show a cluster's etcd, and what each machine is doing or waiting for",
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			summary, err := session.NamedCluster(ctx, api, arguments[0])
			if err != nil {
				return err
			}

			return console.Print(api.Command, format, summary, describe)
		}),
	}
	format.AddTo(command)

	return command
}

func describe(cluster overview.Cluster) string {
	sections := []string{clusterTable.Text([]overview.Cluster{cluster})}

	if cluster.Etcd != nil && cluster.Etcd.QuorumLost {
		sections = append(sections, "QUORUM LOST: half or more of etcd's voters are down, so the cluster's API does not work.\n")
	}

	sections = append(sections, facts(cluster))

	if cluster.Etcd != nil && len(cluster.Etcd.Members) > 0 {
		sections = append(sections, etcdTable.Text(cluster.Etcd.Members))
	}

	if len(cluster.Machines) > 0 {
		sections = append(sections, machineTable.Text(cluster.Machines))
	}

	for _, machine := range cluster.Machines {
		if _, rest, long := strings.Cut(machine.Detail, "\n"); long {
			sections = append(sections, machine.Name+":\n"+console.Indent(rest))
		}
	}

	for _, pool := range cluster.Pools {
		if pool.Troubles() != "" {
			sections = append(sections, pool.Object+":\n"+console.Indent(pool.Troubles()))
		}
	}

	for _, remark := range cluster.Remarks() {
		sections = append(sections, remark+"\n")
	}

	return strings.Join(slices.DeleteFunc(sections, func(section string) bool { return section == "" }), "\n")
}

func facts(cluster overview.Cluster) string {
	var rows [][]string

	if cluster.VirtualIP != "" {
		rows = append(rows, []string{"Virtual IP:", cluster.VirtualIP + ", held by " + cmp.Or(cluster.VirtualIPHolder, "no connected host")})
	}

	if aws := cluster.AWS; aws != nil {
		rows = append(rows, []string{"AWS:", strings.TrimSuffix(string(aws.Region)+", "+aws.VPC, ", ")})

		if aws.Bastion != "" {
			rows = append(rows, []string{"Bastion:", aws.Bastion})
		}
	}

	if etcd := cluster.Etcd; etcd != nil && etcd.DatabaseBytes > 0 {
		rows = append(rows, []string{"etcd database:", humanize.IBytes(uint64(etcd.DatabaseBytes))})
	}

	if etcd := cluster.Etcd; etcd != nil && etcd.Seen {
		rows = append(rows, []string{"etcd alarms:", cmp.Or(strings.Join(etcd.Alarms, ", "), "none")})
	}

	if cluster.Snapshots != nil {
		rows = append(rows, []string{"Last snapshot:", cluster.Snapshots.String()})
	}

	if certificates := cluster.Certificates; certificates != nil {
		rows = append(rows, []string{"Certificates expire:", certificates.Expiry.UTC().Format("2006-01-02 15:04 MST") + ", first on " + certificates.Host})
	}

	for _, pool := range cluster.Pools {
		rows = append(rows, []string{"Repair of " + pool.Name + ":", pool.Repair.String()})
	}

	return console.Columns(rows)
}
