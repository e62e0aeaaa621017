package controlplane

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

func TestANodeIsSweptOnlyWhenItsHostSaysThatItsClaimIsOver(t *testing.T) {
	for name, test := range map[string]struct {
		swept  bool
		change func(*v1alpha1.Host)
	}{
		"the claim stands":                    {false, func(*v1alpha1.Host) {}},
		"the host is free":                    {true, func(host *v1alpha1.Host) { host.Spec.Claim, host.Status.Work = nil, nil }},
		"it has another claim":                {true, func(host *v1alpha1.Host) { host.Spec.Claim.ProviderID += "2" }},
		"only its agent knows of the claim":   {false, func(host *v1alpha1.Host) { host.Spec.Claim = nil }},
		"its agent has not reported anything": {false, func(host *v1alpha1.Host) { host.Spec.Claim, host.Status = nil, v1alpha1.HostStatus{} }},
	} {
		t.Run(name, func(t *testing.T) {
			host := fixture.Worker("w").At(v1alpha1.WorkBootstrapped).Host
			host.Status.Facts.BootID = "boot"
			node := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: host.Spec.Claim.ProviderID}}

			test.change(host)
			assert.Equal(t, test.swept, outlived(node, host))
			assert.False(t, outlived(node, nil))
		})
	}
}
