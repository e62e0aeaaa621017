package assignment

import (
	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

var permits = map[v1alpha1.Permit]wire.Permit{
	v1alpha1.PermitRestart: wire.Permit_PERMIT_RESTART,
	v1alpha1.PermitReboot:  wire.Permit_PERMIT_REBOOT,
}

// configOrder only names the revision. The gateway adds its content.
func configOrder(config *v1alpha1.HostConfig) *wire.ConfigOrder {
	if config == nil {
		return nil
	}

	return &wire.ConfigOrder{
		Id: config.Order.ID, Revision: config.Order.Revision, Reboot: config.Order.Reboot, Permit: permits[config.Order.Permit],
		OnlyReportDrift: config.Drift == v1alpha1.DriftReport, CheckTimeoutSeconds: uint32(config.CheckTimeoutSeconds),
	}
}
