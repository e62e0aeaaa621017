// Package ec2 is the infrastructure provider for AWS. Each controller has a package: site makes an EC2Cluster's network, balancer
// keeps its targets, machine launches instances, template checks and describes EC2MachineTemplates, keys holds
// the Secrets with credentials, and sweep ends strays.
package ec2

import (
	"hostler.dev/hostler/internal/ec2/balancer"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/keys"
	"hostler.dev/hostler/internal/ec2/machine"
	"hostler.dev/hostler/internal/ec2/site"
	"hostler.dev/hostler/internal/ec2/sweep"
	"hostler.dev/hostler/internal/ec2/template"
	"hostler.dev/hostler/internal/reconcile"
)

// Controllers returns them all. None of them touches AWS, or looks for credentials, until an object asks for it.
func Controllers(environment reconcile.Environment, accounts *cloud.Accounts) []reconcile.Controller {
	return []reconcile.Controller{
		&site.Controller{Environment: environment, Accounts: accounts},
		&balancer.Controller{Environment: environment, Accounts: accounts},
		&machine.Controller{Environment: environment, Accounts: accounts},
		&template.Controller{Environment: environment, Accounts: accounts},
		&keys.Controller{Environment: environment},
		&sweep.Controller{Environment: environment, Accounts: accounts},
	}
}
