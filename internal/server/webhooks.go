package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/config"
	"hostler.dev/hostler/internal/admission"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
)

const (
	webhooksName = "hostler"

	startPoll    = 25 * time.Millisecond
	startTimeout = 2 * time.Minute
)

// webhooks serves admission to the API server of this process, on a loopback port that the kernel picks.
type webhooks struct {
	webhook.Server

	mux       *http.ServeMux
	listener  net.Listener
	authority []byte
}

func listenForWebhooks(ctx context.Context, authority *pki.Authority, lifetime time.Duration) (*webhooks, error) {
	key, _, err := pki.NewKey()
	if err != nil {
		return nil, err
	}

	serving := &pki.Serving{
		Authority: authority, Key: key, Clock: clock.RealClock{},
		Leaf: pki.Leaf{Subject: pkix.Name{CommonName: "hostler-webhooks"}, Hosts: []string{"127.0.0.1"}, Lifetime: lifetime},
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}

	mux := http.NewServeMux()

	return &webhooks{
		Server:    webhook.NewServer(webhook.Options{WebhookMux: mux}),
		mux:       mux,
		listener:  tls.NewListener(listener, &tls.Config{GetCertificate: serving.Certificate, MinVersion: tls.VersionTLS13}),
		authority: authority.PEM(),
	}, nil
}

// Start keeps a manager from opening a port of its own. Serving begins before the manager does.
func (w *webhooks) Start(ctx context.Context) error {
	<-ctx.Done()

	return nil
}

func (w *webhooks) serve(ctx context.Context) error {
	server := &http.Server{Handler: w.mux, ReadHeaderTimeout: 10 * time.Second}

	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	if err := server.Serve(w.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}

	return nil
}

// install adds Hostler's hooks to those of core, and returns when the API server calls them all.
func (w *webhooks) install(ctx context.Context, live client.Client) error {
	mutating, validating, err := w.coreHooks()
	if err != nil {
		return err
	}

	for _, hook := range admission.Hooks(live.Scheme(), live) {
		w.Register("/"+hook.Name(), hook.Handler)

		route, effects, versions := w.route("/"+hook.Name()), new(admissionv1.SideEffectClassNone), []string{"v1"}
		if hook.Purpose == admission.Default {
			mutating = append(mutating, admissionv1.MutatingWebhook{
				Name: hook.Name(), Rules: hook.Rules(), ClientConfig: route, SideEffects: effects, AdmissionReviewVersions: versions,
				MatchConditions: hook.Conditions,
			})
		} else {
			validating = append(validating, admissionv1.ValidatingWebhook{
				Name: hook.Name(), Rules: hook.Rules(), ClientConfig: route, SideEffects: effects, AdmissionReviewVersions: versions,
				MatchConditions: hook.Conditions,
			})
		}
	}

	defaults := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: webhooksName}}
	checks := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: webhooksName}}
	_, defaultsErr := controllerutil.CreateOrUpdate(ctx, live, defaults, func() error { defaults.Webhooks = mutating; return nil })
	_, checksErr := controllerutil.CreateOrUpdate(ctx, live, checks, func() error { checks.Webhooks = validating; return nil })

	if err := errors.Join(defaultsErr, checksErr); err != nil {
		return err
	}

	return awaitWebhooks(ctx, live)
}

// coreHooks returns those of upstream's hooks that core has registered here.
func (w *webhooks) coreHooks() ([]admissionv1.MutatingWebhook, []admissionv1.ValidatingWebhook, error) {
	content, err := config.Manifests.ReadFile("capi/manifests.yaml")
	if err != nil {
		return nil, nil, err
	}

	var (
		defaults admissionv1.MutatingWebhookConfiguration
		checks   admissionv1.ValidatingWebhookConfiguration
	)

	documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content))
	if err := errors.Join(documents.Decode(&defaults), documents.Decode(&checks)); err != nil {
		return nil, nil, err
	}

	for i := range defaults.Webhooks {
		defaults.Webhooks[i].ClientConfig = w.route(*defaults.Webhooks[i].ClientConfig.Service.Path)
	}

	for i := range checks.Webhooks {
		checks.Webhooks[i].ClientConfig = w.route(*checks.Webhooks[i].ClientConfig.Service.Path)
	}

	return slices.DeleteFunc(defaults.Webhooks, func(hook admissionv1.MutatingWebhook) bool { return hook.ClientConfig.URL == nil }),
		slices.DeleteFunc(checks.Webhooks, func(hook admissionv1.ValidatingWebhook) bool { return hook.ClientConfig.URL == nil }), nil
}

// route is empty for a path that nothing serves.
func (w *webhooks) route(path string) admissionv1.WebhookClientConfig {
	address := url.URL{Scheme: "https", Host: w.listener.Addr().String(), Path: path}
	if _, pattern := w.mux.Handler(&http.Request{URL: &address}); pattern == "" {
		return admissionv1.WebhookClientConfig{}
	}

	return admissionv1.WebhookClientConfig{URL: new(address.String()), CABundle: w.authority}
}

// awaitWebhooks offers a ControlPlane that only a mutating hook can get past the schema, and only a validating one refuses.
func awaitWebhooks(ctx context.Context, live client.Client) error {
	var last error

	err := wait.PollUntilContextTimeout(ctx, startPoll, startTimeout, true, func(ctx context.Context) (bool, error) {
		probe := &v1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: "probe"}}
		probe.Spec.Version = "1.0.0"
		probe.Spec.MachineTemplate.Spec.InfrastructureRef = reconcile.Reference(v1alpha1.HostMachineTemplateKind, "probe")

		last = live.Create(ctx, probe, client.DryRunAll)

		return apierrors.IsInvalid(last) && strings.Contains(last.Error(), "admission webhook"), nil
	})
	if err != nil {
		return fmt.Errorf("the API server does not call its webhooks: %w", errors.Join(err, last))
	}

	return nil
}
