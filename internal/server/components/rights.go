package components

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

var (
	read   = []string{"get", "list", "watch"}
	change = []string{"get", "list", "watch", "patch", "delete"}
	all    = []string{"get", "list", "watch", "create", "update", "patch", "delete"}
)

func rule(verbs []string, group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{group}, Resources: resources}
}

func named(name string, rule rbacv1.PolicyRule) rbacv1.PolicyRule {
	rule.ResourceNames = []string{name}

	return rule
}

// ClusterRights are what the server needs in every namespace, since hosts and clusters may be in any.
func ClusterRights(withCore bool) []rbacv1.PolicyRule {
	core := clusterv1.GroupVersion.Group
	rights := []rbacv1.PolicyRule{
		rule(all, v1alpha1.GroupVersion.Group, "*"),
		rule(all, "", "secrets", "configmaps"),
		rule([]string{"create", "patch"}, "", "events"), rule([]string{"create", "patch"}, "events.k8s.io", "events"),
		rule([]string{"get"}, "", "namespaces"),
		rule([]string{"get"}, "apiextensions.k8s.io", "customresourcedefinitions"),
		// The dashboard asks who its callers are, and what they may read.
		rule([]string{"create"}, "authentication.k8s.io", "tokenreviews"), rule([]string{"create"}, "authorization.k8s.io", "subjectaccessreviews"),
		named(Name, rule([]string{"get", "update"}, "admissionregistration.k8s.io", "mutatingwebhookconfigurations", "validatingwebhookconfigurations")),
	}

	if !withCore {
		return append(rights,
			rule(change, core, "clusters", "machinedeployments", "machinesets"), rule(read, core, "machinehealthchecks"),
			rule(slices.Concat(change, []string{"create"}), core, "machines"),
			rule([]string{"patch"}, core, "clusters/status", "machinedeployments/status", "machines/status"),
			named(Name, rule([]string{"get", "create", "patch"}, runtimev1.GroupVersion.Group, "extensionconfigs")),
		)
	}

	return append(rights,
		rule(all, core, "*"), rule(all, addonsv1.GroupVersion.Group, "*"), rule(read, runtimev1.GroupVersion.Group, "extensionconfigs"),
		rule([]string{"list", "watch"}, "", "namespaces"), rule([]string{"list", "watch"}, "apiextensions.k8s.io", "customresourcedefinitions"),
	)
}

// OwnRights are what it needs in its own namespace.
func OwnRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{rule(all, "coordination.k8s.io", "leases")}
}

// providedKinds are those that Cluster API's controllers read, clone and delete. Hosts are not among them.
func providedKinds() rbacv1.PolicyRule {
	return rule(all, v1alpha1.GroupVersion.Group,
		"controlplanes", "controlplanetemplates", "nodebootstraps", "nodebootstraptemplates",
		"hostclusters", "hostclustertemplates", "hostmachines", "hostmachinetemplates",
		"ec2clusters", "ec2clustertemplates", "ec2machines", "ec2machinetemplates")
}
