package reconcile

import "hostler.dev/hostler/api/v1alpha1"

// Progress says how far a claimed host has come towards being a node. It leaves out the agent's phases and steps, since
// Cluster API copies each change to the Machine and on from there.
func Progress(host *v1alpha1.Host) Wait {
	switch phase := host.ClaimPhase(); {
	case phase == v1alpha1.WorkBootstrapped:
		// A node does not need its agent, so a lost connection says nothing about it.
		return Wait{}
	case host.Status.Connection == nil:
		return Waitf(v1alpha1.HostLostReason, "The agent on %[1]s is not connected. If the host is gone for good, "+
			"run `hostler host remove %[1]s --force`.", host.Name)
	case phase != "" && host.Status.Work.Failure != "":
		return Failing(host)
	default:
		return Waitf("Provisioning", "%[1]s is not a node yet. `hostler host show %[1]s` says how far it has come.", host.Name)
	}
}

// Failing is the wait for a host whose agent reports a failure of its work.
func Failing(host *v1alpha1.Host) Wait {
	work := host.Status.Work

	if work.Stuck {
		return Waitf(v1alpha1.HostFailingReason, "The join of %s failed after its etcd had started, so its Machine has to be replaced. "+
			"See `hostler host logs %[1]s`.\n%s", host.Name, work.Failure)
	}

	return Waitf(v1alpha1.HostFailingReason, "Attempt %d on %s failed, and the agent will try again. See `hostler host logs %[2]s`.\n%s",
		work.FailedAttempts, host.Name, work.Failure)
}
