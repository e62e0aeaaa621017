package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
	"hostler.dev/hostler/internal/wire"
)

func gatewayLimits(at site) []limit {
	report := func(name string, size int, refusal string, set func(report *wire.Report, size int)) limit {
		return limit{name: "gateway: " + name, size: size, refusal: refusal, served: true, input: at.reporting(set)}
	}
	// field is a limit within a message. Far past it is as far as the message has room.
	field := func(name string, size int, set func(report *wire.Report, size int)) limit {
		made := report(name, size, fmt.Sprintf("the limit is %d", size), set)
		made.far = func() trial { return made.input(min(3000*size, 250*kibibyte)) }

		return made
	}
	problems := func(report *wire.Report, count int) { report.Problems = slices.Repeat([]*wire.Problem{{}}, count) }

	message := report("a message", 256*kibibyte, "262144", func(report *wire.Report, size int) {
		const unknownField = 2000

		padding := func(size int) []byte {
			return protowire.AppendBytes(protowire.AppendTag(nil, unknownField, protowire.BytesType), make([]byte, size))
		}
		lacking := size - proto.Size(report)
		report.ProtoReflect().SetUnknown(padding(2*lacking - len(padding(lacking))))
	})
	message.shapes = []shape{{"empty items", at.reporting(func(report *wire.Report, size int) { problems(report, size/2-100) })}}

	return []limit{
		message,
		field("the log", 64*kibibyte, func(report *wire.Report, size int) { report.Log = new(letters(size)) }),
		field("a failure", 4*kibibyte, func(report *wire.Report, size int) { report.Work = &wire.Work{ClaimId: "a", Failure: letters(size)} }),
		field("any other text", 512, func(report *wire.Report, size int) { report.Facts.Os = letters(size) }),
		field("a list", 32, problems),
		{
			name: "gateway: hosts of one token", size: 2000, refusal: "limit of uses (2000)", served: true, input: at.enrolling,
			// A refused host leaves no trace, so each later one meets the same token.
			far: func() trial { return at.enrolling(2001) },
		},
	}
}

// enrolling is the nth host of a token with the most uses.
func (s site) enrolling(nth int) trial {
	enrol := s.enroller()

	return func() error {
		_, err := enrol(token.Record{MaxUses: token.MaxUses, Uses: many(nth-1, func(name string) token.Use {
			return token.Use{KeyFingerprint: fmt.Sprintf("%x", sha256.Sum256([]byte(name))), HostID: reconcile.NewID(), HostName: letters(63), Done: true}
		})})

		return err
	}
}

// enroller returns a function that stores a token, and enrols a new host with it.
func (s site) enroller() func(token.Record) (identity.Identity, error) {
	var installed corev1.Secret

	ctx, api := context.Background(), s.api()
	address := must(installation.ReadAddress(ctx, api))
	check(api.Get(ctx, client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: "installation"}, &installed))

	return func(record token.Record) (identity.Identity, error) {
		made := token.Mint(namespace)
		record.Expires = time.Now().Add(time.Hour)
		check(api.Create(ctx, must(made.Secret(record))))

		key := must(identity.EnsureKey(must(state.Open(must(os.MkdirTemp(s.Scratch, ""))))))
		host := identity.Identity{Server: address.URL, CA: string(installed.Data["ca.crt"]), Key: key}

		issued, err := host.Gateway(host.Client()).Enrol(ctx, &wire.EnrolRequest{
			Protocol: wire.Protocol, Token: made.String(), CertificateRequest: must(host.CertificateRequest()), Name: "host-" + made.ID,
		})
		if err != nil {
			return host, err
		}

		return host.With(issued, time.Now())
	}
}

// reporting attaches a host with one report. The gateway answers with an assignment once it has stored that.
func (s site) reporting(set func(report *wire.Report, size int)) input {
	return func(size int) trial {
		host := must(s.enroller()(token.Record{MaxUses: 1}))
		gateway := host.Gateway(host.Client())
		report := &wire.Report{Protocol: wire.Protocol, SentAt: timestamppb.Now(), Facts: &wire.Facts{BootId: "boot"}}
		set(report, size)

		return func() error {
			ctx, hangUp := context.WithCancel(context.Background())
			defer hangUp()

			stream := must(gateway.Attach(ctx))
			defer func() { _ = stream.CloseRequest() }()

			// If it cannot be sent, the answer says why.
			_ = stream.Send(report)
			_, err := stream.Receive()

			return err
		}
	}
}
