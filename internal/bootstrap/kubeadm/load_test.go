package kubeadm_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	kubeadmapi "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm"
	kubeadmscheme "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/scheme"
	"k8s.io/kubernetes/cmd/kubeadm/app/componentconfigs"
	kubeadmutil "k8s.io/kubernetes/cmd/kubeadm/app/util"
	"k8s.io/kubernetes/cmd/kubeadm/app/util/config"
	"k8s.io/kubernetes/cmd/kubeadm/app/util/config/strict"
	"k8s.io/kubernetes/cmd/kubeadm/app/util/patches"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/fixture"
)

// place writes an order's files below a temporary root, which it returns.
func place(t *testing.T, order *wire.Bootstrap) string {
	t.Helper()

	root := t.TempDir()

	for _, file := range order.GetFiles() {
		require.True(t, strings.HasPrefix(filepath.Clean(file.GetPath()), "/etc/kubernetes/"), "the agent refuses %s", file.GetPath())

		path := filepath.Join(root, file.GetPath())
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, file.GetContent(), 0o600))
	}

	return root
}

// requireStrict fails on unknown fields, of which kubeadm's loader only warns.
func requireStrict(t *testing.T, content []byte, documents int) {
	t.Helper()

	split, err := kubeadmutil.SplitConfigDocuments(content)
	require.NoError(t, err)
	require.Len(t, split, documents)

	for kind, document := range split {
		require.NoError(t, strict.VerifyUnmarshalStrict([]*runtime.Scheme{kubeadmscheme.Scheme, componentconfigs.Scheme}, kind, document))
	}
}

func loadInit(t *testing.T, order *wire.Bootstrap) *kubeadmapi.InitConfiguration {
	t.Helper()

	content := order.GetKubeadmConfig()
	requireStrict(t, content, 3)

	// Without these the loader would ask the internet for a version, the routes for an address, and systemctl about DNS.
	require.Contains(t, string(content), "\nkubernetesVersion: "+fixture.Version+"\n")
	require.Regexp(t, `\n  advertiseAddress: "?(192\.0\.2\.|2001:db8:)`, string(content))
	t.Setenv("PATH", "")

	loaded, err := config.BytesToInitConfiguration(content, true)
	require.NoError(t, err)

	return loaded
}

func loadJoin(t *testing.T, order *wire.Bootstrap) *kubeadmapi.JoinConfiguration {
	t.Helper()

	requireStrict(t, order.GetKubeadmConfig(), 1)

	// The loader checks that the discovery file exists.
	const key = "kubeConfigPath: "

	content := bytes.Replace(order.GetKubeadmConfig(), []byte(key), []byte(key+place(t, order)), 1)

	loaded, err := config.BytesToJoinConfiguration(content, config.LoadOrDefaultConfigurationOptions{SkipCRIDetect: true})
	require.NoError(t, err)

	return loaded
}

// patched returns an object after kubeadm has applied the order's patches for a target to it.
func patched[T any](t *testing.T, order *wire.Bootstrap, target string, object T) T {
	t.Helper()

	const folder = "/etc/kubernetes/patches"

	require.Contains(t, string(order.GetKubeadmConfig()), "directory: "+folder+"\n")

	var (
		output bytes.Buffer
		result T
	)

	manager, err := patches.GetPatchManagerForPath(filepath.Join(place(t, order), folder), patches.KnownTargets(), &output)
	require.NoError(t, err)
	require.NotContains(t, output.String(), "Ignor")

	subject := patches.PatchTarget{Name: target, StrategicMergePatchObject: object}
	subject.Data, err = yaml.Marshal(object)
	require.NoError(t, err)
	require.NoError(t, manager.ApplyPatchesToTarget(&subject))
	require.NoError(t, yaml.UnmarshalStrict(subject.Data, &result))

	return result
}
