package revision_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/tunnel"
)

const proxyFromSecret = `proxy: {urlFrom: {secretKeyRef: {name: site, key: url}}, noProxy: [.example.com]}`

func configOf(t *testing.T, text string) v1alpha1.NodeConfig {
	t.Helper()

	cluster := fixture.Cluster()
	config := v1alpha1.NodeConfig{Spec: v1alpha1.NodeConfigSpec{ClusterName: cluster.Name}}
	config.Namespace = cluster.Namespace
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &config.Spec))

	return config
}

func TestTheClustersOwnRangesGoAroundTheProxy(t *testing.T) {
	pool := revision.Pool{Cluster: fixture.Cluster(), Site: &v1alpha1.HostCluster{}}
	pool.Cluster.Spec.ClusterNetwork.Pods.CIDRBlocks, pool.Cluster.Spec.ClusterNetwork.ServiceDomain = []string{"10.1.0.0/16"}, "k8s.test"
	pool.Site.Spec.NodeNetworks, pool.Site.Spec.ControlPlaneEndpoint.Host = []string{"192.0.2.0/24"}, "api.test"

	fragments, err := pool.Fragments([]v1alpha1.NodeConfig{configOf(t, proxyFromSecret)})
	require.NoError(t, err)

	result, err := revision.Render(fragments, revision.Secrets{{Name: "site", Key: "url"}: []byte("http://me:it's@proxy:3128\n")})
	require.NoError(t, err)

	assert.Equal(t, "HTTP_PROXY='http://me:it%27s@proxy:3128'\nHTTPS_PROXY='http://me:it%27s@proxy:3128'\n"+
		"NO_PROXY='.example.com,.k8s.test,.svc,10.1.0.0/16,10.96.0.0/12,127.0.0.0/8,192.0.2.0/24,::1,api.test,localhost'\n",
		contents(result)[revision.ProxyFile])
	assert.True(t, result.GetItems()[0].GetFile().GetSecret())
	assert.Equal(t, "restart containerd.service", configplan.For(configplan.Changes(nil, result)).String())

	_, err = revision.Render(fragments, revision.Secrets{{Name: "site", Key: "url"}: []byte("hush")})
	require.ErrorContains(t, err, "the proxy must be a URL")
	assert.NotContains(t, err.Error(), "hush")
}

func TestALaterFragmentTakesTheProxyAwayAndAuthoritiesAddUp(t *testing.T) {
	authority := tunnel.New(t, "", true).Authority()
	one, two := fmt.Sprintf("extraCAs: %q", authority), fmt.Sprintf("extraCAs: %q", authority+authority)

	assert.Empty(t, rendered(t, `proxy: {url: "http://proxy:3128"}`, `proxy: {}`).GetItems())
	assert.Len(t, rendered(t, one, one, two).GetItems(), 3, "two files and one drop-in")
}

func TestABadProxyOrAuthorityIsRefusedWithoutItsPassword(t *testing.T) {
	for text, cause := range map[string]string{
		`proxy: {url: "http://me:hush@proxy:3128"}`:                              "use urlFrom",
		`proxy: {url: "me:hush@proxy"}`:                                          "must be a URL",
		`proxy: {url: "http://a:1", urlFrom: {secretKeyRef: {name: a, key: b}}}`: "keep one",
		`proxy: {url: "http://a:1", noProxy: ["a,b"]}`:                           "must be one name",
		`proxy: {noProxy: [a]}`:                                                  "neither url nor urlFrom",
		`extraCAs: hush`:                                                         "holds no certificate",
	} {
		err := revision.Validate(configOf(t, text).Spec).ToAggregate()
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hush")
	}

	assert.Empty(t, revision.Validate(configOf(t, proxyFromSecret).Spec))
}
