package hostcmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/overview"
)

// summary is a host as commands show it.
type summary struct {
	Name      string             `json:"name"`
	State     v1alpha1.HostState `json:"state"`
	Connected bool               `json:"connected"`
	Cluster   string             `json:"cluster,omitempty"`
	Machine   string             `json:"machine,omitempty"`
	Address   string             `json:"address,omitempty"`
	Labels    map[string]string  `json:"labels,omitempty"`
	Enrolled  time.Time          `json:"enrolled"`
	Facts     v1alpha1.Facts     `json:"facts"`
	Problems  []v1alpha1.Problem `json:"problems,omitempty"`
	Work      *v1alpha1.Work     `json:"work,omitempty"`
	// Config is nil until the host has been given a revision.
	Config *configview.Node `json:"config,omitempty"`
	// AgentFailure is a build of the agent that the host has given up.
	AgentFailure *v1alpha1.AgentFailure `json:"agentFailure,omitempty"`
	// Quarantined is true also while the host is away, and its state is Lost.
	Quarantined bool `json:"quarantined,omitempty"`
	// Notes say why the host is in its state, and what to do about it.
	Notes []string `json:"notes,omitempty"`
}

func summarise(host *v1alpha1.Host) summary {
	summary := summary{
		Name: host.Name, State: overview.HostState(host), Connected: host.Status.Connection != nil, Address: host.Address(),
		Labels: host.Labels, Enrolled: host.CreationTimestamp.Time, Facts: host.Status.Facts, Problems: host.Status.Problems, Work: host.Status.Work,
		AgentFailure: host.Status.AgentFailure, Notes: overview.HostNotes(host),
	}

	if claim := host.Spec.Claim; claim != nil {
		summary.Cluster, summary.Machine = claim.ClusterName, claim.MachineName
	}

	if node := configview.NodeOf(host); node.State != "" {
		summary.Config = &node
	}

	summary.Quarantined = overview.Replaced(host) || summary.State == v1alpha1.HostQuarantined

	return summary
}

var table = console.List[summary]{
	Heading: "NAME STATE CLUSTER ADDRESS CPUS MEMORY ARCH AGE LABELS",
	Empty:   "No hosts. Enrol one with the line that `hostler token create` prints.",
	Row: func(host summary) []string {
		return []string{
			host.Name, string(host.State), host.Cluster, host.Address, fmt.Sprint(host.Facts.CPUs), memory(host.Facts),
			host.Facts.Architecture, console.Age(host.Enrolled), labels.Set(host.Labels).String(),
		}
	},
}

func printList(command *cobra.Command, format console.Format, hosts []summary) error {
	err := table.Print(command, format, hosts)

	if hint := quarantineHint(hosts); hint != "" && format == "" {
		console.Remark(command, "\n%s", hint)
	}

	return err
}

func memory(facts v1alpha1.Facts) string {
	return humanize.IBytes(uint64(max(facts.Memory.Value(), 0)))
}

func newList() *cobra.Command {
	var (
		format   console.Format
		selector string
	)

	command := &cobra.Command{
		Use: "list [NAME]", Aliases: []string{"get"}, Short: "List the hosts", Args: console.Between(0, 1),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			if len(arguments) == 1 {
				host, err := session.Named[v1alpha1.Host](ctx, api, "host", arguments[0])
				if err != nil {
					return err
				}

				return printList(api.Command, format, []summary{summarise(host)})
			}

			selected, err := labels.Parse(selector)
			if err != nil {
				return fmt.Errorf("%q is not a label selector such as rack=a,gpu: %w", selector, err)
			}

			var hosts v1alpha1.HostList
			if err := api.List(ctx, &hosts, client.InNamespace(api.Namespace), client.MatchingLabelsSelector{Selector: selected}); err != nil {
				return err
			}

			summaries := make([]summary, len(hosts.Items))
			for i := range hosts.Items {
				summaries[i] = summarise(&hosts.Items[i])
			}

			return printList(api.Command, format, summaries)
		}),
	}

	format.AddTo(command)
	command.Flags().StringVarP(&selector, "selector", "l", "", "list only the hosts with these labels")

	return command
}

func newShow() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use: "show NAME", Aliases: []string{"describe"}, Short: "Show a host's facts, problems and work", Args: console.Exactly(1),
		RunE: withHost(func(_ context.Context, api *session.Session, host *v1alpha1.Host, _ []string) error {
			return console.Print(api.Command, format, summarise(host), describe)
		}),
	}
	format.AddTo(command)

	return command
}

func describe(host summary) string {
	facts := host.Facts
	rows := [][]string{
		{"Name:", host.Name},
		{"State:", string(host.State)},
		{"Cluster:", host.Cluster},
		{"Machine:", host.Machine},
		{"Work:", activity(host.Work)},
		{"Configuration:", configuration(host.Config)},
		{"Labels:", labels.Set(host.Labels).String()},
		{"Hostname:", facts.Hostname},
		{"Addresses:", strings.Join(facts.Addresses, ", ")},
		{"Hardware:", fmt.Sprintf("%s, %d CPUs, %s", facts.Architecture, facts.CPUs, memory(facts))},
		{"System:", fmt.Sprintf("%s, Linux %s, cgroup v%d", facts.OS, facts.Kernel, facts.CgroupVersion)},
		{"Boot ID:", facts.BootID},
		{"Agent:", facts.AgentVersion},
		{"Enrolled:", console.Age(host.Enrolled) + " ago"},
	}

	sections := []string{console.Columns(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))}

	for _, problem := range host.Problems {
		heading := "Unfit"
		if problem.ControlPlaneOnly {
			heading = "Unfit for a control plane"
		}

		sections = append(sections, heading+": "+problem.Message+"\n")
	}

	if host.Work != nil && host.Work.Failure != "" {
		sections = append(sections, fmt.Sprintf("Attempt %d failed:\n%s", host.Work.FailedAttempts, console.Indent(host.Work.Failure)))
	}

	if host.Config != nil && host.Config.Failure != "" {
		sections = append(sections, "Its configuration failed:\n"+console.Indent(host.Config.Failure))
	}

	if failure := host.AgentFailure; failure != nil {
		sections = append(sections, "Its agent fell back from the build "+failure.Digest+", which no other host is given:\n"+
			console.Indent(failure.Message))
	}

	for _, note := range host.Notes {
		sections = append(sections, note+"\n")
	}

	return strings.Join(sections, "\n")
}

func configuration(node *configview.Node) string {
	if node == nil {
		return ""
	}

	text := fmt.Sprintf("%s, at %s", node.State, cmp.Or(node.Current, "no revision"))
	if node.Desired != "" && node.Desired != node.Current {
		text += ", to have " + node.Desired
	}

	return strings.TrimSuffix(text+"; "+node.Detail(), "; ")
}

func activity(work *v1alpha1.Work) string {
	switch {
	case work == nil:
		return ""
	case work.Step == "":
		return string(work.Phase)
	default:
		return string(work.Phase) + ": " + work.Step
	}
}
