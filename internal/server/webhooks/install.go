package webhooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/config"
	"hostler.dev/hostler/internal/admission"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/components"
)

const (
	firstPoll, lastPoll = 25 * time.Millisecond, time.Second
	patience            = 2 * time.Minute
)

// Install serves Hostler's hooks, and has the API server call them and whichever of core's are served here.
func (s *Server) Install(ctx context.Context, live client.Client, hooks []admission.Hook) error {
	mutating, validating, err := s.coreHooks()
	if err != nil {
		return err
	}

	for _, hook := range hooks {
		s.Register("/"+hook.Name(), hook.Handler)

		route, effects, versions := s.Route("/"+hook.Name()), new(admissionv1.SideEffectClassNone), []string{"v1"}
		if hook.Purpose == admission.Default {
			mutating = append(mutating, admissionv1.MutatingWebhook{
				Name: hook.Name(), Rules: hook.Rules(), ClientConfig: route, SideEffects: effects, AdmissionReviewVersions: versions,
				MatchConditions: hook.Conditions, FailurePolicy: hook.FailurePolicy(),
			})
		} else {
			validating = append(validating, admissionv1.ValidatingWebhook{
				Name: hook.Name(), Rules: hook.Rules(), ClientConfig: route, SideEffects: effects, AdmissionReviewVersions: versions,
				MatchConditions: hook.Conditions, FailurePolicy: hook.FailurePolicy(),
			})
		}
	}

	// Replicas start at the same moment.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		defaults := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: components.Name}}
		checks := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: components.Name}}
		_, defaultsErr := controllerutil.CreateOrUpdate(ctx, live, defaults, func() error { defaults.Webhooks = mutating; return nil })
		_, checksErr := controllerutil.CreateOrUpdate(ctx, live, checks, func() error { checks.Webhooks = validating; return nil })

		return errors.Join(defaultsErr, checksErr)
	})
}

func (s *Server) coreHooks() (mutating []admissionv1.MutatingWebhook, validating []admissionv1.ValidatingWebhook, err error) {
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

	for _, hook := range defaults.Webhooks {
		if path := *hook.ClientConfig.Service.Path; s.serves(path) {
			hook.ClientConfig = s.Route(path)
			mutating = append(mutating, hook)
		}
	}

	for _, hook := range checks.Webhooks {
		if path := *hook.ClientConfig.Service.Path; s.serves(path) {
			hook.ClientConfig = s.Route(path)
			validating = append(validating, hook)
		}
	}

	return mutating, validating, nil
}

// Await returns when the API server calls the hooks. It offers a ControlPlane that only a mutating hook can get past the schema,
// and only a validating one refuses.
func Await(ctx context.Context, live client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	var last error

	pace := wait.Backoff{Duration: firstPoll, Factor: 1.2, Steps: int(patience / firstPoll), Cap: lastPoll}.DelayFunc()

	err := pace.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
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
