package doctorcmd

import (
	"cmp"
	"fmt"
	"strings"

	"hostler.dev/hostler/internal/pki"
)

func (c *clusterChart) checkUpkeep() {
	if c.controlPlane == nil {
		return
	}

	if c.Certificates != nil {
		c.checkCertificates()
	}

	if c.Snapshots != nil {
		c.checkSnapshots()
	}
}

// checkCertificates goes by their lifetime. Agents renew at half of it, so with a third left, that is late.
func (c *clusterChart) checkCertificates() {
	life, host := pki.Year, c.Certificates.Host
	if validity := c.controlPlane.Spec.Kubeadm.CertificateValidity; validity != nil {
		life = min(life, validity.Duration)
	}

	c.note(Problem, "RenewalFailing", strings.Join(c.Certificates.Failures, "\n"), "Mend that on the host. Its agent tries again every ten minutes.")

	advice := "Its agent renews all but the authorities. Check that it runs and that the clock is right, and see `hostler host logs " + host + "`."

	switch expiry, left := c.Certificates.Expiry, c.Certificates.Expiry.Sub(c.now); {
	case left <= 0:
		c.note(Problem, "CertificatesExpired", fmt.Sprintf("A certificate on %s expired %s ago.", host, span(expiry, c.now)), advice)
	case left < life/3:
		c.note(problemIf(left < life/12), "CertificatesExpiring", fmt.Sprintf("A certificate on %s expires in %s.", host, span(c.now, expiry)), advice)
	}
}

func (c *clusterChart) checkSnapshots() {
	advice := c.named("See `hostler etcd list %[1]s`, and take one now with `hostler etcd snapshot %[1]s`.")
	c.note(Problem, "SnapshotFailing", c.Snapshots.Failure, advice)

	switch last := c.Snapshots.Last; {
	case c.Snapshots.Every == "":
		c.note(Warning, "NoSnapshots", "No snapshots of its etcd are scheduled.", c.named("Run `hostler etcd schedule %[1]s --every 24h`."))
	case !overdue(cmp.Or(last, c.Created), c.controlPlane.Spec.Snapshots.Every.Duration, c.now):
	case last.IsZero():
		c.note(Problem, "SnapshotOld", "It has no snapshot of its etcd, and one is due every "+c.Snapshots.Every+".", advice)
	default:
		c.note(Problem, "SnapshotOld", fmt.Sprintf("Its last snapshot is %s old, and one is due every %s.", span(last, c.now), c.Snapshots.Every), advice)
	}
}
