package overview

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Certificates are those of kubeadm on a cluster's members.
type Certificates struct {
	// Expiry is the nearest, and Host the one that has it.
	Expiry   time.Time `json:"expiry"`
	Host     string    `json:"host"`
	Failures []string  `json:"failures,omitempty"`
}

// Snapshots sums up those of a cluster.
type Snapshots struct {
	// Last is zero while none is stored.
	Last time.Time `json:"last,omitzero"`
	// Every is empty if none is scheduled.
	Every   string `json:"every,omitempty"`
	Failure string `json:"failure,omitempty"`
}

func (s Snapshots) String() string {
	last, next := "none", "none is scheduled"

	if !s.Last.IsZero() {
		last = duration.HumanDuration(time.Since(s.Last)) + " ago"
	}

	if s.Every != "" {
		next = "one is taken every " + s.Every
	}

	return last + "; " + next
}

func (o *Objects) certificates() *Certificates {
	var found Certificates

	for i := range o.Hosts.Items {
		host, report := &o.Hosts.Items[i], o.Hosts.Items[i].MemberReport()
		if claim := host.Spec.Claim; claim == nil || claim.ClusterName != o.Cluster.Name || claim.Release || claim.Quarantine ||
			report.CertificatesExpire == nil {
			continue
		}

		if found.Host == "" || report.CertificatesExpire.Time.Before(found.Expiry) {
			found.Expiry, found.Host = report.CertificatesExpire.Time, host.Name
		}

		if report.RenewalFailure != "" {
			found.Failures = append(found.Failures, fmt.Sprintf("%s cannot renew its certificates: %s", host.Name, report.RenewalFailure))
		}
	}

	if found.Host == "" {
		return nil
	}

	return &found
}

func (o *Objects) snapshots() *Snapshots {
	settings := o.ControlPlane.Spec.Snapshots
	if settings == nil || !o.ControlPlane.Initialised() {
		return nil
	}

	var found Snapshots
	if settings.Every != nil && settings.Every.Duration > 0 {
		found.Every = duration.HumanDuration(settings.Every.Duration)
	}

	for _, snapshot := range o.Snapshots.Items {
		switch attempt, wait := snapshot.Spec.Attempt, reconcile.WaitOf(snapshot.Status.Conditions, v1alpha1.ReadyCondition); {
		case snapshot.Spec.ClusterName != o.Cluster.Name:
		case wait.Reason == v1alpha1.SnapshotFailingReason:
			found.Failure = "The snapshot " + snapshot.Name + ": " + wait.Message
		case snapshot.Spec.Stored != nil && attempt != nil && attempt.Lineage == o.ControlPlane.Lineage() && attempt.Began.After(found.Last):
			found.Last = attempt.Began.Time
		}
	}

	return &found
}
