package integration_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/server/roles"
)

// colleague returns the tenant as somebody on another machine sees it, who has a kubeconfig and a role in its namespace.
func (n tenant) colleague(role string) tenant {
	n.t.Helper()

	elsewhere, err := newServer()
	require.NoError(n.t, err)

	path := filepath.Join(string(elsewhere.dir), "given.kubeconfig")
	require.NoError(n.t, os.WriteFile(path, []byte(n.must("server", "kubeconfig", "--user", "colleague", "--group", n.namespace, "--ttl", "1h")), 0o644))

	n.must("kubectl", "create", "rolebinding", role, "--clusterrole", role, "--group", n.namespace)
	elsewhere.environment = []string{"HOSTLER_KUBECONFIG=" + path}

	remote := tenant{server: elsewhere, t: n.t, namespace: n.namespace}
	eventually(n.t, func(t *assert.CollectT) { assert.Zero(t, remote.hostler("host", "list").code) })

	return remote
}

// allowed asks the API server about every verb on everything that it serves, and returns what a member of the tenant's group may do in a namespace.
func (n tenant) allowed(namespace string) (granted []string) {
	n.t.Helper()

	_, groups, err := discovery.NewDiscoveryClientForConfigOrDie(n.config).ServerGroupsAndResources()
	require.NoError(n.t, err)

	for _, group := range groups {
		version, err := schema.ParseGroupVersion(group.GroupVersion)
		require.NoError(n.t, err)

		for _, served := range group.APIResources {
			resource, subresource, _ := strings.Cut(served.Name, "/")

			for _, verb := range served.Verbs {
				asked := &authorizationv1.ResourceAttributes{Verb: verb, Group: version.Group, Resource: resource, Subresource: subresource}
				if served.Namespaced {
					asked.Namespace = namespace
				}

				review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
					User: "colleague", Groups: []string{n.namespace, "system:authenticated"}, ResourceAttributes: asked,
				}}
				require.NoError(n.t, n.api.Create(n.t.Context(), review))

				// Everybody may ask who they are and what they may do, which stores nothing.
				if review.Status.Allowed && !strings.HasPrefix(resource, "selfsubject") {
					granted = append(granted, verb+" "+served.Name)
				}
			}
		}
	}

	return granted
}

func reads(grant string) bool {
	return slices.Contains([]string{"get", "list", "watch"}, strings.Fields(grant)[0])
}

func TestAViewerSeesAllButSecretsAndChangesNothing(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.withWorker()

	viewer := tenant.colleague(roles.Viewer)

	for line, shows := range map[string]string{
		"host list": "worker", "host show worker": "Claimed", "host logs worker": "", "cluster show demo": "demo-workers", "pool list demo": "workers",
		"config status demo": "workers", "kubectl get machines": "demo-workers",
	} {
		assert.Contains(t, viewer.must(strings.Fields(line)...), shows, line)
	}

	for _, line := range []string{
		"host label worker a=b", "host maintenance start worker", "host release worker --yes", "pool scale demo workers 2", "cluster delete demo --yes",
		"token create", "token list", "cluster kubeconfig demo", "kubectl get secrets",
	} {
		viewer.refuses("is forbidden", strings.Fields(line)...)
	}

	granted := tenant.allowed(tenant.namespace)
	assert.Contains(t, granted, "list hosts")

	for _, grant := range granted {
		assert.True(t, reads(grant) && !strings.HasSuffix(grant, " secrets"), grant)
	}
}

func TestAnOperatorHasOneNamespaceAndSeesAndClaimsInNoOther(t *testing.T) {
	t.Parallel()

	ours, theirs := newTenant(t), newTenant(t)
	theirs.connected("theirs").awaitState(v1alpha1.HostFree)

	operator := ours.colleague(roles.Operator)

	// The namespace is the kubeconfig's.
	assert.Contains(t, operator.run(t, "", "token", "create").stdout, "hostler1."+ours.namespace+".")
	assert.Contains(t, operator.must("cluster", "create", "demo", "--no-wait"), "Eligible for the control plane (1 wanted): none")

	ours.awaitShortageOf("demo", "1 host is missing")
	assert.Nil(t, theirs.hosts()[0].Spec.Claim)

	operator.must("pool", "add", "demo", "more", "--replicas", "0", "--no-wait")
	operator.must("cluster", "delete", "demo", "--yes")
	operator.refuses("server's own keys", "server", "kubeconfig", "--user", "root", "--group", "system:masters")

	assert.Empty(t, ours.allowed(theirs.namespace))
	assert.Equal(t, []string{"get bundles", "get leases", "list bundles", "list leases", "watch bundles", "watch leases"},
		slices.Sorted(slices.Values(ours.allowed(v1alpha1.SystemNamespace))))

	for _, grant := range ours.allowed(ours.namespace) {
		assert.False(t, !reads(grant) && (strings.Contains(grant, "role") || strings.HasSuffix(grant, "/status")), grant)
	}

	// Cluster API reads both of these with the server's own rights.
	keys := ours.dir.Kubeconfig()

	operator.refuses("name no file or program", "kubectl", "create", "secret", "generic", "other-kubeconfig",
		`--from-literal=value={"apiVersion": "v1", "kind": "Config", "users": [{"name": "a", "user": {"tokenFile": "`+keys+`"}}]}`)
	assert.Contains(t, operator.apply(`{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": {"name": "copy"},
		"spec": {"topology": {"version": "v1.36.3", "classRef": {"name": "theirs", "namespace": "`+theirs.namespace+`"}}}}`).stderr, "the Cluster's own")
}

func TestAKubeconfigIsRefusedForABadNameOrLifetime(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	for _, test := range []badCommand{
		{"--group a", "needs --user"}, {"--user=", "from 1 to 64 characters"}, {"--user system:node:a", "Kubernetes' own"},
		{"--user a --ttl 0s", "--ttl must be"}, {"--user a --ttl 9000h", "--ttl must be"},
	} {
		tenant.refuses(test.cause, strings.Fields("server kubeconfig "+test.line)...)
	}

	tenant.refuses("reading /absent", "host", "list", "--kubeconfig", "/absent")
}
