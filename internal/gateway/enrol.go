package gateway

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/x509"
	"errors"

	"connectrpc.com/connect"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
	"hostler.dev/hostler/internal/wire"
)

// applicant is a machine that asks to be a Host.
type applicant struct {
	token       token.Token
	key         crypto.PublicKey
	fingerprint string
	name        string
	hardware    *v1alpha1.Hardware
}

// Enrol implements the protocol.
func (s *service) Enrol(ctx context.Context, request *wire.EnrolRequest) (*wire.Identity, error) {
	applicant, err := readApplicant(request)
	if err != nil {
		return nil, err
	}

	for {
		host, err := s.apply(ctx, applicant)

		switch {
		case err == nil:
			return s.identify(ctx, host, applicant.key)
		case errors.As(err, new(*connect.Error)):
			return nil, err
		case ctx.Err() != nil || !errors.Is(err, reconcile.ErrStale) && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err):
			return nil, unavailable(ctx, err)
		}
	}
}

func readApplicant(request *wire.EnrolRequest) (applicant, error) {
	if err := cmp.Or(checkProtocol(request.GetProtocol()), checkHardware(request.GetHardware())); err != nil {
		return applicant{}, err
	}

	presented, err := token.Parse(request.GetToken())
	if err != nil {
		return applicant{}, refuse(connect.CodePermissionDenied, "%w; copy the whole line from `hostler token create`", err)
	}

	signed, err := x509.ParseCertificateRequest(request.GetCertificateRequest())
	if err != nil || signed.CheckSignature() != nil {
		return applicant{}, refuse(connect.CodeInvalidArgument, "the certificate request is malformed, or not signed by its key")
	}

	key, ok := signed.PublicKey.(*ecdsa.PublicKey)
	if !ok || key.Params().BitSize < 256 {
		return applicant{}, refuse(connect.CodeInvalidArgument, "a host's key must be ECDSA, of 256 bits or more")
	}

	name := NodeName(request.GetName())
	if name == "" {
		return applicant{}, refuse(connect.CodeInvalidArgument, "no node name can be made of the hostname; put HOSTLER_NAME=... before the join line")
	}

	fingerprint, err := fingerprintOf(key)

	return applicant{token: presented, key: key, fingerprint: fingerprint, name: name, hardware: hardwareOf(request.GetHardware())}, err
}
