package assignment

import (
	"cmp"
	"fmt"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cloudconfig"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

const cloudConfigFormat = "cloud-config"

// ownBootstrap reports whether the Machine's data comes from a NodeBootstrap.
func (s Snapshot) ownBootstrap() bool {
	return reconcile.RefersTo(s.Machine.Spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapKind)
}

// script passes on the data of another bootstrap provider, or has the host say why that cannot be used.
func script(snapshot Snapshot) *wire.Bootstrap {
	secret, host := snapshot.Bootstrap, snapshot.Host

	// After a move or a restore, the address is known again only with the agent's first report.
	if secret == nil || host.Address() == "" {
		return nil
	}

	parsed, err := cloudconfig.Parse(secret.Data[v1alpha1.ValueKey], cloudconfig.Host{
		Name: host.Name, Address: host.Address(), ProviderID: host.Spec.Claim.ProviderID,
	})

	if format := cmp.Or(string(secret.Data[v1alpha1.FormatKey]), cloudConfigFormat); format != cloudConfigFormat {
		err = fmt.Errorf("its format is %.40q, and Hostler runs %s", format, cloudConfigFormat)
	}

	if err != nil {
		parsed = &wire.Script{Refusal: fmt.Sprintf("the bootstrap data in the Secret %s cannot be used: %.2000s", secret.Name, err)}
	}

	return &wire.Bootstrap{ClaimId: host.Spec.Claim.ID, Action: wire.Bootstrap_ACTION_SCRIPT, Script: parsed}
}
