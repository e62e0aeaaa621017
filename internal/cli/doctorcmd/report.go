package doctorcmd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hostler.dev/hostler/internal/cli/console"
)

// mostAlike is how many findings of one check people are shown, so that a rack that is down hides nothing else.
const mostAlike = 10

// Report is the command's result.
type Report struct {
	// Reached is false if the server could not be asked, so that nothing else was checked.
	Reached bool `json:"reached"`
	// Namespace is empty for all of them.
	Namespace string `json:"namespace,omitempty"`
	Hosts     int    `json:"hosts"`
	Clusters  int    `json:"clusters"`
	Problems  int    `json:"problems"`
	Warnings  int    `json:"warnings"`
	// Findings has the problems first.
	Findings []Finding `json:"findings"`
	// Unchecked says what the user has no right to see, or the server cannot know.
	Unchecked string `json:"unchecked,omitempty"`
}

func unreachable(cause error) Report {
	server := chart{subject: theServer}
	server.note(Problem, "ServerUnreachable", "Cannot connect: "+cause.Error(),
		"Check that the server runs, and that $HOSTLER_HOME or --kubeconfig leads to it. Clusters keep running without it, but are not repaired.")

	return Report{Problems: 1, Findings: server.findings}
}

func examine(seen *snapshot, now time.Time) Report {
	report := Report{Reached: true, Namespace: seen.namespace, Hosts: len(seen.hosts), Clusters: len(seen.clusters), Findings: []Finding{}}

	switch {
	case seen.guest:
		report.Unchecked = "The server runs on an existing cluster, and takes no backups. See to those of that cluster's etcd and of the server's volume."
	case seen.records == nil:
		report.Unchecked = "The server's own backups, and whether it is held after a restore, take an administrator's kubeconfig."
	}

	findings := examineServer(seen, now)

	for i := range seen.clusters {
		findings = append(findings, examineCluster(seen, &seen.clusters[i], now)...)
	}

	for i := range seen.hosts {
		findings = append(findings, examineHost(seen, &seen.hosts[i], now)...)
	}

	for _, finding := range findings {
		finding = finding.seenFrom(seen.implied)

		if finding.Severity == Problem {
			report.Findings = slices.Insert(report.Findings, report.Problems, finding)
			report.Problems++
		} else {
			report.Findings = append(report.Findings, finding)
			report.Warnings++
		}
	}

	return report
}

func describe(report Report) string {
	var (
		sections []string
		alike    = map[string]int{}
		hidden   int
	)

	for _, finding := range report.Findings {
		// A check's problems come first, so it is its warnings that give way.
		if alike[finding.Check]++; alike[finding.Check] > mostAlike {
			hidden++

			continue
		}

		heading := fmt.Sprintf("%s: %s (%s)\n", finding.Severity, report.name(finding.Subject), finding.Check)
		sections = append(sections, heading+console.Indent(finding.Message+"\n"+finding.Advice))
	}

	if hidden > 0 {
		sections = append(sections, fmt.Sprintf("And %d more like these, which -o yaml lists.\n", hidden))
	}

	if report.Reached {
		sections = append(sections, report.summary())
	}

	return strings.Join(sections, "\n")
}

func (r Report) name(subject Subject) string {
	if r.Namespace == "" && subject.Namespace != "" {
		return subject.Kind + " " + subject.Namespace + "/" + subject.Name
	}

	return strings.TrimSpace(subject.Kind + " " + subject.Name)
}

func (r Report) summary() string {
	where, outcome := "all namespaces", "all is well"

	if r.Namespace != "" {
		where = "the namespace " + r.Namespace
	}

	if len(r.Findings) > 0 {
		outcome = console.Count(r.Problems, "problem") + " and " + console.Count(r.Warnings, "warning")
	}

	text := fmt.Sprintf("Checked the server, and %s and %s in %s: %s.\n",
		console.Count(r.Hosts, "host"), console.Count(r.Clusters, "cluster"), where, outcome)
	if r.Unchecked != "" {
		text += r.Unchecked + "\n"
	}

	return text
}
