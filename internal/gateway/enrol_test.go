package gateway

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
	"hostler.dev/hostler/internal/wire"
)

func enrolment(t *testing.T, token, name string) *wire.EnrolRequest {
	t.Helper()

	key, _, err := pki.NewKey()
	require.NoError(t, err)

	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	require.NoError(t, err)

	return &wire.EnrolRequest{Protocol: wire.Protocol, Token: token, CertificateRequest: request, Name: name}
}

// holding returns the context of a caller that showed its certificate.
func holding(t *testing.T, identity *wire.Identity) context.Context {
	t.Helper()

	block, _ := pem.Decode(identity.GetCertificate())

	certificate, err := x509.ParseCertificate(block.Bytes)
	require.NoError(t, err)

	return context.WithValue(t.Context(), certificateKey{}, certificate)
}

// failing fails the write with this number, before it lands or after.
func failing(number int, lands bool) interceptor.Funcs {
	attempt := func(write func() error) error {
		if number--; number != 0 {
			return write()
		}

		if lands {
			return errors.Join(write(), context.DeadlineExceeded)
		}

		return context.DeadlineExceeded
	}

	return interceptor.Funcs{
		Create: func(ctx context.Context, api client.WithWatch, object client.Object, options ...client.CreateOption) error {
			return attempt(func() error { return api.Create(ctx, object, options...) })
		},
		Patch: func(ctx context.Context, api client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			return attempt(func() error { return api.Patch(ctx, object, patch, options...) })
		},
	}
}

func TestAnEnrolmentThatFailedAtAnyWriteIsFinishedByItsRepeat(t *testing.T) {
	const writes = 3

	for write := 1; write <= writes; write++ {
		for _, lands := range []bool{false, true} {
			t.Run(fmt.Sprint("write ", write, " lands ", lands), func(t *testing.T) {
				rig := newRig(t)
				token, _ := rig.token(time.Hour)
				request := enrolment(t, token, "host")

				rig.intercept(failing(write, lands))

				_, err := rig.Enrol(t.Context(), request)
				require.Equal(t, connect.CodeUnavailable, connect.CodeOf(err))

				identity, err := rig.Enrol(t.Context(), request)
				require.NoError(t, err)

				_, err = rig.Enrol(t.Context(), enrolment(t, token, "other"))
				require.ErrorContains(t, err, "spent")

				require.Len(t, rig.hosts(), 1)
				assert.Equal(t, identity.GetHostId(), rig.hosts()[0].Spec.ID)
			})
		}
	}
}

func TestTwoGatewaysCannotBothSpendTheLastUse(t *testing.T) {
	rig := newRig(t)
	token, _ := rig.token(time.Hour)
	rival := &service{Gateway: New(rig.Options)}

	// The rival gets in between this gateway's read and its write.
	rig.intercept(interceptor.Funcs{
		Patch: func(ctx context.Context, api client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			_, err := rival.Enrol(ctx, enrolment(t, token, "winner"))
			require.NoError(t, err)

			return api.Patch(ctx, object, patch, options...)
		},
	})

	_, err := rig.Enrol(t.Context(), enrolment(t, token, "loser"))
	require.ErrorContains(t, err, "spent")

	require.Len(t, rig.hosts(), 1)
	assert.Equal(t, "winner", rig.hosts()[0].Name)
}

func TestACertificateRenewsLongAfterItsTokenButNotAfterItsOwnEnd(t *testing.T) {
	rig := newRig(t)
	token, _ := rig.token(time.Hour)

	first, err := rig.Enrol(t.Context(), enrolment(t, token, "host"))
	require.NoError(t, err)

	rig.clock.Step(pki.Year - time.Hour)

	second, err := rig.Renew(holding(t, first), &wire.RenewRequest{})
	require.NoError(t, err)

	rig.clock.Step(2 * time.Hour)

	_, err = rig.Renew(holding(t, first), &wire.RenewRequest{})
	require.ErrorContains(t, err, "has expired")

	_, err = rig.Renew(holding(t, second), &wire.RenewRequest{})
	assert.NoError(t, err)
}

func TestAnInstancesTokenNamesItsHostAndBindsItsClaim(t *testing.T) {
	r := newRig(t)
	claim := &v1alpha1.Claim{ID: "launch", MachineName: "demo-workers-abc", Holder: v1alpha1.ClaimHolder{Kind: v1alpha1.EC2MachineKind}}
	made := token.ForClaim(reconcile.Environment{}, namespace, claim.ID)

	secret, err := made.Secret(token.Record{Expires: r.clock.Now().Add(time.Hour), MaxUses: 1, Claim: claim})
	require.NoError(t, err)

	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "hostler.dev/v1alpha1", Kind: v1alpha1.EC2MachineKind, Name: "own", UID: "1"}}
	require.NoError(t, r.api.Create(t.Context(), secret))

	// The first reply may have been lost.
	request := enrolment(t, made.String(), "ip-10-0-0-9")
	for range 2 {
		_, err = r.Enrol(t.Context(), request)
		require.NoError(t, err)
	}

	require.Len(t, r.hosts(), 1)
	assert.Equal(t, claim.MachineName, r.hosts()[0].Name)
	assert.Equal(t, claim, r.hosts()[0].Spec.Claim)
	assert.Equal(t, secret.OwnerReferences, r.hosts()[0].OwnerReferences)

	_, err = r.Enrol(t.Context(), enrolment(t, made.String(), "a-process-that-read-the-user-data"))
	assert.ErrorContains(t, err, "another machine is enrolled")
}
