package controlplane

import (
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

func quorum(voters int) int { return voters/2 + 1 }

// tally returns how many voters etcd has beside the entry with this ID, and names those of them that are not healthy.
func (v View) tally(except string) (voters int, unhealthy []string) {
	for i := range v.Etcd.Members {
		if entry := &v.Etcd.Members[i]; !entry.Learner && entry.ID != except {
			voters++

			if !entry.Healthy {
				unhealthy = append(unhealthy, nameOf(entry))
			}
		}
	}

	return voters, unhealthy
}

// checkRemoval says why an entry may not leave etcd now. The agents make the same check again just before the act.
func (v View) checkRemoval(entry *v1alpha1.EtcdMember) reconcile.Wait {
	if entry == nil || entry.Learner {
		return reconcile.Wait{}
	}

	switch others, unhealthy := v.tally(entry.ID); {
	case others == 0:
		return reconcile.Waitf("LastMember", "%s holds the cluster's only data, and stays until another member has joined.", nameOf(entry))
	case entry.Healthy && len(unhealthy) > 0, others-len(unhealthy) < quorum(others):
		return reconcile.Waitf("QuorumAtRisk", "%s stays in etcd while these are not healthy: %s.", nameOf(entry), strings.Join(unhealthy, ", "))
	default:
		return reconcile.Wait{}
	}
}

// checkHealth says what is wrong with etcd. No planned change is begun until it is done.
func (v View) checkHealth() reconcile.Wait {
	switch _, unhealthy := v.tally(""); {
	case len(unhealthy) > 0:
		return reconcile.Waitf("MemberUnhealthy", "These etcd members do not answer the others: %s. A MachineHealthCheck has such a member "+
			"replaced once its time is up. To replace it at once, delete its Machine.", strings.Join(unhealthy, ", "))
	case len(v.Etcd.Alarms) > 0:
		return reconcile.Waitf("EtcdAlarm", "etcd has raised %s. Mend the cause, and then run `etcdctl alarm disarm`.",
			strings.Join(v.Etcd.Alarms, " and "))
	default:
		return reconcile.Wait{}
	}
}
