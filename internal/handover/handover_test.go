package handover

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/test/fixture"
)

// start does what a server does, with whichever keys are stored.
func start(t *testing.T, api client.Client, url string) *installation.Installation {
	t.Helper()

	installed, err := installation.Ensure(t.Context(), api, fixture.Now)
	require.NoError(t, err)

	address, err := installed.AddressAt(url)
	require.NoError(t, err)
	require.NoError(t, address.Publish(t.Context(), api))

	return installed
}

func server(t *testing.T, url string, objects ...client.Object) client.Client {
	t.Helper()

	api := fixture.API(objects...)
	start(t, api, url)

	return api
}

func handOver(t *testing.T, from, to client.Client) *Handover {
	t.Helper()

	plan, err := Plan(t.Context(), from, to)
	require.NoError(t, err)
	require.NoError(t, plan.Do(t.Context(), fixture.Now))

	return plan
}

func TestTheSuccessorGetsTheKeysInAnEpochOfItsOwnAndOnlyOnce(t *testing.T) {
	from, to := server(t, "https://old", fixture.ControlPlane(), fixture.Bundle()), server(t, "https://new", fixture.Bundle())
	plan := handOver(t, from, to)

	done, err := plan.Done(t.Context())
	require.NoError(t, err)
	assert.False(t, done, "it has not started again")

	giver, taker := start(t, from, "https://old"), start(t, to, "https://new")
	assert.Equal(t, giver.ID, taker.ID)
	assert.Equal(t, giver.Authority.PEM(), taker.Authority.PEM())
	assert.Greater(t, taker.Epoch, giver.Epoch)

	done, err = plan.Done(t.Context())
	require.NoError(t, err)
	assert.True(t, done)

	successor, err := installation.SuccessorNote.Read(t.Context(), from)
	require.NoError(t, err)
	assert.Equal(t, "https://new", successor.URL)

	require.NoError(t, to.Create(t.Context(), &v1alpha1.Host{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "moved"}}))

	again, err := Plan(t.Context(), from, to)
	require.NoError(t, err)
	require.NoError(t, again.Do(t.Context(), fixture.Now.AddDate(0, 0, 1)))
	assert.Equal(t, taker.Epoch, start(t, to, "https://new").Epoch)

	_, err = Plan(t.Context(), to, from)
	require.ErrorContains(t, err, "cannot go back")

	_, err = Plan(t.Context(), from, server(t, "https://third", fixture.Bundle()))
	require.ErrorContains(t, err, "has handed over to https://new already")
}

func TestASuccessorThatWouldStrandSomethingIsRefused(t *testing.T) {
	from := server(t, "https://old", fixture.ControlPlane(), fixture.Bundle())

	for cause, to := range map[string]client.Client{
		"no Hostler has started":                     fixture.API(),
		"lead to the same server":                    from,
		"has hosts or AWS resources":                 server(t, "https://new", fixture.Bundle(), fixture.Host("own")),
		"lacks the bundles " + fixture.Bundle().Name: server(t, "https://new"),
	} {
		_, err := Plan(t.Context(), from, to)
		assert.ErrorContains(t, err, cause)
	}
}

func TestOnlyTheSecretsThatHostlersObjectsNameAreMarkedForTheMove(t *testing.T) {
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: fixture.Cluster().Namespace, Name: name}
	}

	config := &v1alpha1.NodeConfig{ObjectMeta: named("site")}
	config.Spec.Files = []v1alpha1.File{
		{ContentFrom: &v1alpha1.ContentSource{SecretKeyRef: v1alpha1.SecretKey{Name: "file"}}},
		{ContentFrom: &v1alpha1.ContentSource{SecretKeyRef: v1alpha1.SecretKey{Name: "missing"}}}, {},
	}

	config.Spec.Proxy = &v1alpha1.Proxy{URLFrom: &v1alpha1.ContentSource{SecretKeyRef: v1alpha1.SecretKey{Name: "proxy"}}}

	site, controlPlane := &v1alpha1.EC2Cluster{ObjectMeta: named("cloud")}, fixture.ControlPlane()
	site.Spec.Credentials.SecretName = "aws"
	controlPlane.Spec.Snapshots = &v1alpha1.SnapshotSettings{S3: &v1alpha1.S3Storage{SecretName: "bucket"}}

	from := server(t, "https://old", config, site, controlPlane)
	for _, name := range []string{"file", "proxy", "aws", "bucket", "unrelated"} {
		require.NoError(t, from.Create(t.Context(), &corev1.Secret{ObjectMeta: named(name)}))
	}

	handOver(t, from, server(t, "https://new"))

	var (
		marked corev1.SecretList
		names  []string
	)

	require.NoError(t, from.List(t.Context(), &marked, client.HasLabels{v1alpha1.MoveLabel}))

	for _, secret := range marked.Items {
		names = append(names, secret.Name)
	}

	assert.ElementsMatch(t, []string{"file", "proxy", "aws", "bucket"}, names)
}

func TestOnlyAClusterOnEC2ThatIsNotPausedCountsAsTheSuccessorsOwn(t *testing.T) {
	site := &v1alpha1.EC2Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "cloud"}}
	cluster := fixture.Cluster()
	cluster.Spec.InfrastructureRef.Kind = v1alpha1.EC2ClusterKind

	_, err := Plan(t.Context(), server(t, "https://old"), server(t, "https://new", cluster.DeepCopy()))
	require.ErrorContains(t, err, "AWS resources of its own")

	cluster.Spec.Paused = new(true)
	assert.Equal(t, []string{"team"}, handOver(t, server(t, "https://old", site), server(t, "https://new", cluster)).Borrowers)
}
