package settle

import (
	"slices"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/reconcile"
)

// addLosses lists what the controllers will finish once the cluster resumes.
func (p *ClusterPlan) addLosses(s *Snapshot, nodes []node) {
	ending := reconcile.Deleting(p.cluster)
	if ending {
		p.lose("The cluster is being deleted, with all that was made for it.")
	}

	for _, node := range nodes {
		end := "wiped"
		if node.host.IsInstance() {
			end = "terminated"
		}

		switch name, claim := node.host.Name, node.host.Spec.Claim; {
		case node.ended() || claim.Quarantine && !claim.Release:
		case ending || claim.Release || node.machine != nil && reconcile.Deleting(node.machine):
			p.lose("%s is on its way out, and is %s.", name, end)
		case node.machine != nil && reconcile.Condemned(node.machine):
			p.lose("%s was found at fault, and may be replaced.", name)
		}
	}

	if !ending {
		p.addSurplus(s)
	}
}

// addSurplus lists the pools that were about to shrink, to roll or to go.
func (p *ClusterPlan) addSurplus(s *Snapshot) {
	staying := map[string]int32{}

	for i := range s.Machines.Items {
		machine := &s.Machines.Items[i]
		forgotten := slices.ContainsFunc(p.ended, func(n node) bool { return n.machine == machine })

		if machine.Namespace == p.Namespace && machine.Spec.ClusterName == p.Name && !reconcile.Deleting(machine) && !forgotten {
			staying[machine.Labels[clusterv1.MachineDeploymentNameLabel]]++
		}
	}

	check := func(pool string, has, wants int32, rolling bool) {
		if has > wants {
			p.lose("The pool %s has %d machines and wants %d. The rest are wiped or terminated.", pool, has, wants)
		} else if rolling {
			p.lose("The pool %s was replacing its machines, and goes on with that.", pool)
		}
	}

	for i := range s.Pools.Items {
		if pool := &s.Pools.Items[i]; pool.Namespace == p.Namespace && pool.Spec.ClusterName == p.Name {
			wants := ptr.Deref(pool.Spec.Replicas, 0)
			if reconcile.Deleting(pool) {
				wants = 0
			}

			check(pool.Name, staying[pool.Name], wants, rolling(pool.Status.Replicas, pool.Status.UpToDateReplicas))
		}
	}

	// Members have no MachineDeployment in their labels.
	if pool := p.controlPlane; pool != nil {
		check(pool.Name, staying[""], ptr.Deref(pool.Spec.Replicas, 1), rolling(pool.Status.Replicas, pool.Status.UpToDateReplicas))
	}
}

func rolling(replicas, upToDate *int32) bool {
	return replicas != nil && upToDate != nil && *upToDate < *replicas
}
