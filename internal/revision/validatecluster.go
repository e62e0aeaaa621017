package revision

import (
	"fmt"
	"slices"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
)

// Unmatched says which of the pools that a NodeConfig names are not among those of its cluster. It is empty if all are.
func Unmatched(config *v1alpha1.NodeConfig, pools []Pool) string {
	missing := slices.DeleteFunc(slices.Clone(config.Spec.Pools), func(name string) bool {
		return slices.ContainsFunc(pools, func(pool Pool) bool { return name == pool.Short || name == pool.Name })
	})

	switch {
	case len(missing) == 0:
		return ""
	case len(missing) == len(config.Spec.Pools):
		return fmt.Sprintf("The NodeConfig %s matches no pool: the cluster %s has no pool %s. See `hostler pool list %[2]s`.",
			config.Name, config.Spec.ClusterName, strings.Join(missing, " or "))
	default:
		return fmt.Sprintf("The NodeConfig %s names a pool that the cluster %s does not have: %s. See `hostler pool list %[2]s`.",
			config.Name, config.Spec.ClusterName, strings.Join(missing, ", "))
	}
}

// Clusterless says that a NodeConfig's cluster does not exist. That is no fault, since either may be applied first.
func Clusterless(config *v1alpha1.NodeConfig) string {
	return fmt.Sprintf("The NodeConfig %s has no effect until there is a cluster %s in the namespace %s.",
		config.Name, config.Spec.ClusterName, config.Namespace)
}
