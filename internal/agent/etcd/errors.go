package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	"hostler.dev/hostler/internal/agent/trusted"
)

// etcd's own words, on which its client also relies.
const (
	memberNotFound = "etcdserver: member not found"
	leaderChanged  = "etcdserver: leader changed"
	noLeader       = "etcdserver: no leader"
	timedOut       = "etcdserver: request timed out"
	learner        = "etcdserver: rpc not supported for learner"
	unhealthy      = "etcdserver: unhealthy cluster"
)

// explain names the cause in words that stay the same: Go's errors hold ports and times that change with each try.
func explain(err error) error {
	if err == nil {
		return nil
	}

	if authority, found := errors.AsType[*trusted.AuthorityError](err); found {
		return authority
	}

	refusal, refused := errors.AsType[*trusted.Refusal](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	operation, _ := errors.AsType[*net.OpError](err)

	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("etcd is not running: its port refuses connections")
	case errors.Is(err, context.DeadlineExceeded), said(err, noLeader), said(err, timedOut), said(err, leaderChanged):
		return errors.New("etcd does not answer in time: it has no quorum, or is starting or overloaded")
	case said(err, learner):
		return errors.New("this host's etcd member is still a learner")
	case said(err, unhealthy):
		return errors.New("etcd allows no change until its members have been connected for five seconds")
	case refused && strings.HasPrefix(refusal.Message, "etcdserver: "):
		return errors.New(refusal.Message)
	case refused:
		return fmt.Errorf("etcd's JSON gateway answers with status %d: it must be enabled, and etcd's own authentication off", refusal.Status)
	case untrusted:
		return fmt.Errorf("etcd's certificate has expired, or does not fit its address or %s.crt: check it and this host's clock", authority)
	case operation != nil && operation.Op == "remote error":
		return fmt.Errorf("etcd refuses a certificate from %s.crt: %w", authority, operation.Err)
	default:
		return errors.New("the connection to etcd fails")
	}
}

func said(err error, message string) bool {
	refusal, refused := errors.AsType[*trusted.Refusal](err)

	return refused && strings.HasPrefix(refusal.Message, message)
}
