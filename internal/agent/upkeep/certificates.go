package upkeep

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/worklog"
)

const (
	kubernetesFolder = "/etc/kubernetes/"
	programFolder    = "/usr/local/bin/"

	// spareFolder has copies from before a renewal. A release clears it with the rest.
	spareFolder = kubernetesFolder + "tmp/before-renewal/"

	commandTimeout = 5 * time.Minute
	// renewalPause keeps any mix of clocks and lifetimes from causing a hot loop, and failurePause a fault.
	renewalPause = 30 * time.Second
	failurePause = 10 * time.Minute
)

var (
	leaves = []string{
		"pki/apiserver.crt", "pki/apiserver-kubelet-client.crt", "pki/apiserver-etcd-client.crt", "pki/front-proxy-client.crt",
		"pki/etcd/server.crt", "pki/etcd/peer.crt", "pki/etcd/healthcheck-client.crt",
		"admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf",
	}
	authorities = []string{"pki/ca.crt", "pki/front-proxy-ca.crt", "pki/etcd/ca.crt"}

	// deaf read their kubeconfig once. etcd and the API server take new certificates as they run.
	deaf = []string{"kube-controller-manager", "kube-scheduler"}

	containerID = regexp.MustCompile(`(?m)^[0-9a-f]{64}$`)
	embedded    = regexp.MustCompile(`client-certificate-data:\s*(\S+)`)
)

// renew has kubeadm renew all of its certificates once any has lived half of its time.
func (u *Upkeep) renew(ctx context.Context, claim *journal.Claim, found *findings) {
	now := u.config.Now()

	var due bool
	if found.expiry, due = u.survey(now); !due && !claim.Member.Renewing {
		found.renewalFailure = ""

		return
	}

	// A clock that was set back must not lengthen the pause.
	if left := found.renewAfter.Sub(now); left > 0 && left <= failurePause {
		return
	}

	u.config.Print("renewing kubeadm's certificates")

	found.renewalFailure, found.renewAfter = "", now.Add(renewalPause)

	if err := u.replace(ctx, claim); err != nil && ctx.Err() == nil {
		found.renewalFailure, found.renewAfter = worklog.Redact(err.Error()), now.Add(failurePause)
		u.config.Print("cannot renew the certificates: " + found.renewalFailure)
	}

	found.expiry, _ = u.survey(u.config.Now())
}

// survey returns when the first certificate expires. A file's own time says when its life began,
// since at init and join kubeadm gives each the start of its authority.
func (u *Upkeep) survey(now time.Time) (expiry time.Time, due bool) {
	// A clock that is before the cluster's own start is no reason to renew anything.
	authority, _ := u.read(kubernetesFolder + authorities[0])
	plausible := authority != nil && now.After(authority.NotBefore)

	for _, name := range slices.Concat(leaves, authorities) {
		certificate, written := u.read(kubernetesFolder + name)
		if certificate == nil {
			continue
		}

		if expiry.IsZero() || certificate.NotAfter.Before(expiry) {
			expiry = certificate.NotAfter
		}

		// One that is not valid yet was renewed while the clock was ahead.
		old, early := certificate.NotAfter.Sub(now) <= max(certificate.NotAfter.Sub(written)/2, 0), plausible && now.Before(certificate.NotBefore)
		due = due || slices.Contains(leaves, name) && (old || early)
	}

	return expiry, due
}

func (u *Upkeep) read(name string) (*x509.Certificate, time.Time) {
	content := []byte(u.config.Disk.Text(name))

	if match := embedded.FindSubmatch(content); match != nil {
		content, _ = base64.StdEncoding.DecodeString(string(match[1]))
	}

	file, err := os.Stat(u.config.Disk.Path(name))
	block, _ := pem.Decode(content)

	if err != nil || block == nil {
		return nil, time.Time{}
	}

	certificate, _ := x509.ParseCertificate(block.Bytes)

	return certificate, file.ModTime()
}

// replace keeps a note in the journal until the restarts are done: new files alone would look as if all were well.
func (u *Upkeep) replace(ctx context.Context, claim *journal.Claim) error {
	note := func(renewing bool) error {
		return u.note(claim.ID, func(member *journal.Member) { member.Renewing = renewing })
	}

	if err := u.keepSpares(); err != nil {
		return err
	}

	if err := note(true); err != nil {
		return err
	}

	if _, err := u.run(ctx, "kubeadm", "certs", "renew", "all"); err != nil {
		return err
	}

	if err := u.config.Disk.Sync(kubernetesFolder); err != nil {
		return err
	}

	if err := u.restart(ctx); err != nil {
		return err
	}

	if err := note(false); err != nil {
		return err
	}

	return os.RemoveAll(u.config.Disk.Path(spareFolder))
}

// keepSpares copies each certificate aside, or back if it is torn. kubeadm writes in place, and needs the old one to make the new.
func (u *Upkeep) keepSpares() error {
	for _, name := range leaves {
		from, to := kubernetesFolder+name, spareFolder+name

		if whole, _ := u.read(from); whole == nil && u.config.Disk.Exists(from) {
			from, to = to, from
		}

		if whole, _ := u.read(from); whole == nil {
			continue
		}

		if err := u.config.Disk.Write(to, []byte(u.config.Disk.Text(from)+"\n"), 0o600); err != nil {
			return err
		}
	}

	return nil
}

// restart ends the programs' containers, and the kubelet starts new ones. Another member's take over meanwhile.
func (u *Upkeep) restart(ctx context.Context) error {
	arguments := []string{"--namespace", "k8s.io", "containers", "list", "--quiet"}
	for _, name := range deaf {
		arguments = append(arguments, `labels."io.kubernetes.pod.namespace"==kube-system,labels."io.kubernetes.container.name"==`+name)
	}

	containers, err := u.run(ctx, "ctr", arguments...)
	if err != nil {
		return err
	}

	running, err := u.run(ctx, "ctr", "--namespace", "k8s.io", "tasks", "list", "--quiet")

	for _, id := range containers {
		if err == nil && slices.Contains(running, id) {
			_, err = u.run(ctx, "ctr", "--namespace", "k8s.io", "tasks", "kill", id)
		}
	}

	return err
}

// run returns the IDs of containers that a program of the node printed, among its warnings.
func (u *Upkeep) run(ctx context.Context, program string, arguments ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()

	var output strings.Builder
	if err := u.config.Programs.Run(ctx, &output, programFolder+program, arguments...); err != nil {
		return nil, fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(worklog.Tail(output.String(), 400)))
	}

	return containerID.FindAllString(output.String(), -1), nil
}
