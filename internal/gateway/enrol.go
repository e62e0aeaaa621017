package gateway

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"connectrpc.com/connect"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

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

	// Hosts that share a token would otherwise fight over its Secret. Correctness rests on the
	// compare-and-swap, not on this lock.
	s.enrolling.LockKey(applicant.token.ID)
	defer func() { _ = s.enrolling.UnlockKey(applicant.token.ID) }()

	for {
		host, err := s.admit(ctx, applicant)

		switch {
		case err == nil:
			return s.identify(ctx, host, applicant.key)
		case errors.As(err, new(*connect.Error)):
			return nil, err
		case !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err):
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

// admit spends a use of the token, makes the Host, and marks the use done. It can be repeated from any point.
func (g *Gateway) admit(ctx context.Context, applicant applicant) (*v1alpha1.Host, error) {
	secret, record, err := g.findToken(ctx, applicant.token)
	if err != nil {
		return nil, err
	}

	if applicant.name = cmp.Or(record.HostName, applicant.name); record.Claim != nil {
		applicant.name = NodeName(record.Claim.MachineName)
	}

	host, err := g.findEnrolled(ctx, applicant, record)
	if err != nil {
		return nil, err
	}

	begun := slices.IndexFunc(record.Uses, func(use token.Use) bool { return use.KeyFingerprint == applicant.fingerprint && !use.Done })

	if host == nil {
		if begun < 0 {
			if len(record.Uses) >= record.MaxUses {
				return nil, refuse(connect.CodePermissionDenied,
					"the token is spent, at its limit of uses (%d); make another with `hostler token create --uses N`", record.MaxUses)
			}

			begun = len(record.Uses)
			record.Uses = append(record.Uses, token.Use{KeyFingerprint: applicant.fingerprint, HostID: reconcile.NewID()})
		}

		record.Uses[begun].HostName = applicant.name
		if err := g.storeToken(ctx, secret, record); err != nil {
			return nil, err
		}

		if host, err = g.createHost(ctx, applicant, record.Uses[begun].HostID, secret, record); err != nil {
			return nil, err
		}
	}

	if begun >= 0 {
		record.Uses[begun].Done = true
	}

	return host, g.storeToken(ctx, secret, record)
}

func (g *Gateway) findToken(ctx context.Context, presented token.Token) (*corev1.Secret, token.Record, error) {
	unknown := refuse(connect.CodePermissionDenied, "the token is unknown, or expired long ago; make another with `hostler token create`")

	secret, err := reconcile.Find[corev1.Secret](ctx, g.Live, presented.Namespace, token.SecretName(presented.ID))
	if err != nil {
		return nil, token.Record{}, err
	}

	if secret == nil {
		return nil, token.Record{}, unknown
	}

	record, err := token.Read(secret)
	if err != nil || !record.Matches(presented) {
		return nil, record, unknown
	}

	if !g.Clock.Now().Before(record.Expires) {
		return nil, record, refuse(connect.CodePermissionDenied, "the token has expired; make another with `hostler token create`")
	}

	return secret, record, nil
}

// findEnrolled returns the Host that already has the applicant's key, under whichever name. The
// cache only suggests names; the token's record covers a Host that is too new to be in it.
func (g *Gateway) findEnrolled(ctx context.Context, applicant applicant, record token.Record) (*v1alpha1.Host, error) {
	var (
		names []string
		hosts v1alpha1.HostList
	)

	if err := g.Client.List(ctx, &hosts, client.InNamespace(applicant.token.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}

	for i := range hosts.Items {
		if hosts.Items[i].Spec.KeyFingerprint == applicant.fingerprint {
			names = append(names, hosts.Items[i].Name)
		}
	}

	for _, use := range record.Uses {
		if use.KeyFingerprint == applicant.fingerprint {
			names = append(names, use.HostName)
		}
	}

	for _, name := range append(names, applicant.name) {
		host, err := reconcile.Find[v1alpha1.Host](ctx, g.Live, applicant.token.Namespace, name)

		switch {
		case err != nil:
			return nil, err
		case host == nil, reconcile.Deleting(host) && name != applicant.name:
		case reconcile.Deleting(host):
			return nil, refuse(connect.CodeFailedPrecondition, "the Host %s is being removed, and waits for the finalizers %s; "+
				"run the join line again once it is gone", name, strings.Join(host.Finalizers, ", "))
		case host.Spec.KeyFingerprint == applicant.fingerprint && !sameMachine(host.Spec.Hardware, applicant.hardware):
			return nil, cloneRefusal(host)
		case host.Spec.KeyFingerprint == applicant.fingerprint:
			return host, nil
		case name == applicant.name:
			return nil, refuse(connect.CodeAlreadyExists, "another machine is enrolled as %s; put HOSTLER_NAME=... before the join line, "+
				"or run `hostler host remove %s` if that one is gone", name, name)
		}
	}

	return nil, nil
}

func (g *Gateway) storeToken(ctx context.Context, secret *corev1.Secret, record token.Record) error {
	data, err := record.Data()
	if err != nil {
		return err
	}

	return reconcile.Patch(ctx, g.Client, secret, func(secret *corev1.Secret) { secret.Data = data })
}

func (g *Gateway) createHost(
	ctx context.Context, applicant applicant, id string, secret *corev1.Secret, record token.Record,
) (*v1alpha1.Host, error) {
	host := &v1alpha1.Host{
		ObjectMeta: metav1.ObjectMeta{Namespace: applicant.token.Namespace, Name: applicant.name, Labels: record.Labels, Annotations: record.Annotations},
		Spec:       v1alpha1.HostSpec{ID: id, KeyFingerprint: applicant.fingerprint, Hardware: applicant.hardware, Claim: record.Claim},
	}

	host.Annotations = labels.Merge(host.Annotations, labels.Set{v1alpha1.InstallationAnnotation: g.Installation.ID})

	if record.Claim != nil {
		host.OwnerReferences = secret.OwnerReferences
	}

	if err := g.Client.Create(ctx, host); err != nil {
		return nil, err
	}

	log.FromContext(ctx).Info("Host enrolled", "namespace", host.Namespace, "host", host.Name, "token", applicant.token.ID)

	return host, nil
}
