// Package roles installs the roles that colleagues and GitOps are bound to.
package roles

import (
	"context"
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
)

// The ClusterRoles.
const (
	Viewer   = "hostler-viewer"
	Operator = "hostler-operator"
)

// common is what every command needs of the installation's own namespace. None of it is secret.
const common = "hostler-user"

var (
	read  = []string{"get", "list", "watch"}
	write = []string{"create", "update", "patch", "delete", "deletecollection"}
)

func rule(verbs []string, group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{group}, Resources: resources}
}

func viewing() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule(read, v1alpha1.GroupVersion.Group, "*"), rule(read, clusterv1.GroupVersion.Group, "*"), rule(read, addonsv1.GroupVersion.Group, "*"),
		// Hosts' logs are ConfigMaps.
		rule(read, "", "configmaps", "events"), rule(read, "events.k8s.io", "events"),
	}
}

// operating leaves out every status, and Bundles. It cannot bind roles.
func operating() []rbacv1.PolicyRule {
	return append(viewing(),
		rule(read, "", "secrets"), rule(write, "", "secrets", "configmaps"),
		rule([]string{"update", "patch", "delete"}, v1alpha1.GroupVersion.Group, "hosts"),
		rule(write, v1alpha1.GroupVersion.Group,
			"controlplanes", "controlplanes/scale", "controlplanetemplates", "disruptionbudgets", "etcdsnapshots",
			"hostclusters", "hostclustertemplates", "hostmachines", "hostmachinetemplates",
			"ec2clusters", "ec2clustertemplates", "ec2machines", "ec2machinetemplates",
			"nodebootstraps", "nodebootstraptemplates", "nodeconfigs", "nodeconfigpools", "nodeconfigrevisions"),
		rule(write, clusterv1.GroupVersion.Group,
			"clusters", "clusterclasses", "machines", "machinesets", "machinedeployments", "machinedeployments/scale",
			"machinehealthchecks", "machinedrainrules"),
		rule(write, addonsv1.GroupVersion.Group, "clusterresourcesets"),
	)
}

// Objects returns the roles as this version has them.
func Objects() []client.Object {
	named := metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: common}

	address := rule([]string{"get"}, "", "configmaps")
	address.ResourceNames = []string{installation.AddressName}

	return []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: Viewer}, Rules: viewing()},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: Operator}, Rules: operating()},
		&rbacv1.Role{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
			address, rule(read, v1alpha1.GroupVersion.Group, "bundles"), rule(read, "coordination.k8s.io", "leases"),
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: named, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: common},
			Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: user.AllAuthenticated}},
		},
	}
}

// Install stores the Objects. RBAC's kinds are made by an update too, and one that changes nothing is not written.
func Install(ctx context.Context, live client.Client) (err error) {
	for _, object := range Objects() {
		err = errors.Join(err, live.Update(ctx, object))
	}

	return err
}
