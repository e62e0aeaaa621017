package invariant

import (
	"bytes"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/store"
)

// schemaKept holds the CRDs' rules that no other invariant does. A real API server would refuse the write, so a controller that makes it is stuck.
func schemaKept(truth Truth) Invariant {
	return Invariant{Name: "no write breaks a rule of the schema", OnWrite: func(change store.Change) error {
		if rule := brokenRule(change); rule != "" {
			return fmt.Errorf("%s writes %s: %s", change.Actor, truth.Store.Name(change.After), rule)
		}

		return nil
	}}
}

func brokenRule(change store.Change) string {
	if before, host := sides[v1alpha1.Host](change); host != nil && before.Spec.Claim != nil && host.Spec.Claim != nil {
		if old, claim := before.Spec.Claim, host.Spec.Claim; old.Release && !claim.Release || old.Quarantine && !claim.Quarantine {
			return "a release or a quarantine cannot be taken back"
		}
	}

	if before, machine := sides[v1alpha1.HostMachine](change); machine != nil {
		switch old, spec := before.Spec, machine.Spec; {
		case old.ID != "" && spec.ID != old.ID:
			return "id cannot change"
		case old.ProviderID != "" && (spec.ProviderID != old.ProviderID || !ptr.Equal(spec.Claim, old.Claim)):
			return "providerID and claim cannot change once the machine holds a host"
		}
	}

	if before, machine := sides[v1alpha1.EC2Machine](change); machine != nil {
		switch old, spec := before.Spec, machine.Spec; {
		case old.ID != "" && spec.ID != old.ID:
			return "id cannot change"
		case spec.InstanceID != "" && spec.Launch == nil:
			return "an instance needs its launch"
		case old.InstanceID != "" && (spec.InstanceID != old.InstanceID || spec.ProviderID != old.ProviderID || spec.Launch.ID != old.Launch.ID):
			return "instanceID, providerID and launch cannot change once the machine has an instance"
		}
	}

	if before, controlPlane := sides[v1alpha1.ControlPlane](change); controlPlane != nil {
		switch spec := controlPlane.Spec; {
		case spec.Membership.Revision < before.Spec.Membership.Revision:
			return "the membership is out of date"
		case spec.Init != nil && spec.Init.Direct && *spec.Replicas != 1:
			return "a cluster that is reached at its host's address has one replica"
		}
	}

	if before, secret := sides[corev1.Secret](change); secret != nil && ptr.Deref(before.Immutable, false) &&
		!maps.EqualFunc(before.Data, secret.Data, bytes.Equal) {
		return "the Secret is immutable"
	}

	if before, pool := sides[v1alpha1.NodeConfigPool](change); pool != nil && pool.Spec.Rollout.Sequence < before.Spec.Rollout.Sequence {
		return "the rollout is an older copy"
	}

	return ""
}

// ForeignKey is that of a label and an annotation that are somebody else's.
const ForeignKey = "example.test/note"

func othersFieldsKept(truth Truth) Invariant {
	return Invariant{Name: "others' labels and annotations survive", OnWrite: func(change store.Change) error {
		before, after := change.Before, change.After
		if before == nil || after == nil || change.Actor == Operator ||
			before.GetLabels()[ForeignKey] == after.GetLabels()[ForeignKey] && before.GetAnnotations()[ForeignKey] == after.GetAnnotations()[ForeignKey] {
			return nil
		}

		return fmt.Errorf("%s overwrites %s on %s", change.Actor, ForeignKey, truth.Store.Name(after))
	}}
}
