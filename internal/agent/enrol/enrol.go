// Package enrol gives a host its identity and installs the agent as a service. Repeating it is harmless.
package enrol

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/state"
)

// System is the part of a host's kernel that enrolment uses.
type System interface {
	inspect.Network

	Run(ctx context.Context, output io.Writer, program string, arguments ...string) error
}

// Enrolment is one run of `hostler-agent enrol`.
type Enrolment struct {
	Server string
	// CA is in PEM.
	CA    []byte
	Token string
	// Proxy, unless empty, is the way to the server. ProxyCA is in PEM.
	Proxy, ProxyCA string
	// Name is what a new host asks to be called. Empty means its hostname.
	Name string
	// Executable is the path of the agent that is to be installed.
	Executable string

	Disk   disk.Disk
	System System
}

// Result is what an enrolment came to.
type Result struct {
	Namespace string
	Name      string
	// Already says that the host's certificate was still good, and no token was spent.
	Already bool
}

// Run enrols the host unless it is enrolled, and makes sure that the agent runs.
func (e Enrolment) Run(ctx context.Context) (Result, error) {
	if !e.Disk.Exists("/run/systemd/system") {
		return Result{}, errors.New("this host does not run systemd, which Hostler needs for the agent, containerd and kubelet")
	}

	target, err := e.target()
	if err != nil {
		return Result{}, err
	}

	folder, err := state.Open(e.Disk.Path(state.Path))
	if err != nil {
		return Result{}, err
	}

	lock, err := folder.Lock("enrol")
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = lock.Close() }()

	stored, err := identity.Load(folder)
	if err != nil && !errors.Is(err, identity.ErrNotEnrolled) {
		return Result{}, err
	}

	if err == nil && !shareAuthority(stored.CA, target.CA) {
		return Result{}, fmt.Errorf("this host is enrolled as %q with another Hostler server, %s. To move it, run "+
			"`hostler host remove %[1]s` against that server, then here `systemctl stop %[3]s` and `rm %[4]s`, and enrol again",
			stored.Name, stored.Server, unitName, state.Path+"/identity.json")
	}

	if target.Key, err = identity.EnsureKey(folder); err != nil {
		return Result{}, err
	}

	issued, already, err := e.obtain(ctx, folder, target, stored)
	if err != nil {
		return Result{}, err
	}

	// A running agent has read these once, and must not write its own copy back over ours.
	moved := !already || issued.Server != stored.Server || issued.Proxy != stored.Proxy || issued.ProxyCA != stored.ProxyCA || issued.CA != stored.CA
	if moved {
		if err := e.stopService(ctx); err != nil {
			return Result{}, err
		}
	}

	if err := issued.Save(folder); err != nil {
		return Result{}, err
	}

	return Result{Namespace: issued.Namespace, Name: issued.Name, Already: already}, e.installService(ctx)
}

// target checks the arguments, and returns an identity that knows only its server.
func (e Enrolment) target() (identity.Identity, error) {
	server, err := url.Parse(e.Server)
	if err != nil || server.Scheme != "https" || server.Host == "" {
		return identity.Identity{}, fmt.Errorf("the server %q is not a URL like https://hostler.example.com:7443", e.Server)
	}

	if len(authorityKeys(string(e.CA))) == 0 {
		return identity.Identity{}, errors.New("the CA file holds no PEM certificate")
	}

	target := identity.Identity{Server: strings.TrimRight(e.Server, "/"), CA: string(e.CA), Proxy: e.Proxy, ProxyCA: e.ProxyCA}
	_, err = target.ProxyURL()

	return target, err
}

// shareAuthority compares keys, since a CA stays the same one when its certificate is issued again.
func shareAuthority(first, second string) bool {
	for _, one := range authorityKeys(first) {
		for _, other := range authorityKeys(second) {
			if bytes.Equal(one, other) {
				return true
			}
		}
	}

	return false
}

func authorityKeys(bundle string) [][]byte {
	var keys [][]byte

	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			keys = append(keys, certificate.RawSubjectPublicKeyInfo)
		}
	}

	return keys
}

func untrusted(err error) bool {
	var failure *tls.CertificateVerificationError

	return errors.As(err, &failure)
}
