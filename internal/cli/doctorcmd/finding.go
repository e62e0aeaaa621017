package doctorcmd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Severity says whether a finding makes the command fail.
type Severity string

// The severities.
const (
	// Problem is something that is broken.
	Problem Severity = "Problem"
	// Warning is a risk, or something that is deliberate or should pass.
	Warning Severity = "Warning"
)

// Subject is what a finding is about.
type Subject struct {
	// Kind is server, host or cluster.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Finding is one thing that is amiss.
type Finding struct {
	Severity Severity `json:"severity"`
	// Check names it for programs.
	Check   string  `json:"check"`
	Subject Subject `json:"subject"`
	Message string  `json:"message"`
	// Advice is the next step. It is empty if the message gives that.
	Advice string `json:"advice,omitempty"`
}

var namespacedCommand = regexp.MustCompile("`hostler (host|token|cluster|pool|config|etcd|kubectl) ")

// seenFrom adds -n to the commands that a finding names, which would otherwise act on its subject's namesake in another namespace.
func (f Finding) seenFrom(namespace string) Finding {
	if own := f.Subject.Namespace; own != "" && own != namespace {
		qualified := "`hostler -n " + own + " $1 "
		f.Message, f.Advice = namespacedCommand.ReplaceAllString(f.Message, qualified), namespacedCommand.ReplaceAllString(f.Advice, qualified)
	}

	return f
}

// chart collects the findings about one subject.
type chart struct {
	subject  Subject
	findings []Finding
}

// note leaves out an empty message, and one that the chart has: several conditions often give the same cause.
func (c *chart) note(severity Severity, check, message, advice string) {
	message = strings.TrimSpace(message)

	if message != "" && !slices.ContainsFunc(c.findings, func(finding Finding) bool { return strings.Contains(finding.Message, message) }) {
		c.findings = append(c.findings, Finding{Severity: severity, Check: check, Subject: c.subject, Message: message, Advice: advice})
	}
}

// named puts the subject's name wherever a text has %[1]s.
func (c *chart) named(text string) string { return fmt.Sprintf(text, c.subject.Name) }

func problemIf(broken bool) Severity {
	if broken {
		return Problem
	}

	return Warning
}

func span(from, to time.Time) string { return duration.HumanDuration(to.Sub(from)) }

// overdue reports whether a schedule has missed a whole turn. One try may take an hour.
func overdue(last time.Time, every time.Duration, now time.Time) bool {
	return now.Sub(last) > every+max(every, time.Hour)
}
