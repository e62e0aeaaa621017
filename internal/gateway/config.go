package gateway

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/wire"
)

var (
	configStates = map[wire.ConfigReport_State]v1alpha1.ConfigState{
		wire.ConfigReport_STATE_DONE:     v1alpha1.ConfigDone,
		wire.ConfigReport_STATE_DEGRADED: v1alpha1.ConfigDegraded,
	}
	permits = map[wire.Permit]v1alpha1.Permit{
		wire.Permit_PERMIT_RESTART: v1alpha1.PermitRestart,
		wire.Permit_PERMIT_REBOOT:  v1alpha1.PermitReboot,
	}
)

// AddRevision gives an assignment the content of the revision that it names, and reports whether it is whole.
// One that is not is still worth sending: it may hold a more urgent order.
func AddRevision(ctx context.Context, cache, live client.Reader, namespace string, assignment *wire.Assignment) bool {
	order := assignment.GetNode().GetConfig()
	if order.GetRevision() == "" {
		return true
	}

	secret, _ := reconcile.Confirm[corev1.Secret](ctx, cache, live, namespace, order.GetRevision())
	if secret != nil {
		order.Content, _ = revision.Decode(secret)
	}

	return order.Content != nil
}

func configOf(config *wire.ConfigReport) *v1alpha1.ConfigReport {
	if config.GetClaimId() == "" {
		return nil
	}

	return &v1alpha1.ConfigReport{
		ClaimID: config.GetClaimId(), OrderID: config.GetOrderId(), State: cmp.Or(configStates[config.GetState()], v1alpha1.ConfigWorking),
		Current: config.GetCurrent(), Desired: config.GetDesired(), Rebooted: config.GetRebooted(), Needs: permits[config.GetNeeds()],
		Step: config.GetStep(), Failure: config.GetFailure(), Drift: slices.Clone(config.GetDrift()), Repaired: slices.Clone(config.GetRepaired()),
		Rebooting: config.GetRebooting(),
	}
}

func checkConfig(config *wire.ConfigReport) error {
	return cmp.Or(
		checkLength("bytes of failure", len(config.GetFailure()), wire.MaxFailureBytes),
		checkLength("entries of drift", max(len(config.GetDrift()), len(config.GetRepaired())), wire.MaxListLength),
		checkTexts(config.GetDrift()...), checkTexts(config.GetRepaired()...),
		checkTexts(config.GetClaimId(), config.GetOrderId(), config.GetCurrent(), config.GetDesired(), config.GetRebooted(), config.GetStep()),
	)
}
