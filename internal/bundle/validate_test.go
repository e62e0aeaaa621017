package bundle_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
)

func TestParseVersionAddsTheV(t *testing.T) {
	for text, want := range map[string]string{"1.36.3": "v1.36.3", "v1.36.3": "v1.36.3", "1.37.0-rc.1": "v1.37.0-rc.1"} {
		got, err := bundle.ParseVersion(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestParseVersionRefusesWhatIsNotARelease(t *testing.T) {
	for _, text := range []string{"", "1.36", "latest", "vv1.36.3", "1.36.03", "1.36.3.1", "1.36.3\n", "1.36.3/../x"} {
		_, err := bundle.ParseVersion(text)
		assert.ErrorContains(t, err, "is not a Kubernetes version", text)
	}
}

func TestValidateNamesTheFault(t *testing.T) {
	sound, _ := stage(t, "v1.36.3", "")
	require.NoError(t, sound.Validate())

	escaping := sound.Files[0]
	escaping.Name, escaping.Kind = "../../etc/cron.d/job", bundle.KindCNIPlugin

	for want, spoil := range map[string]func(*bundle.Manifest){
		"lacks kubeadm, kubelet":     func(m *bundle.Manifest) { m.Files = m.Files[2:] },
		"lacks kube-apiserver":       func(m *bundle.Manifest) { m.Images = m.Images[1:] },
		"is not a plain file name":   func(m *bundle.Manifest) { m.Files = append(m.Files, escaping) },
		"kubeadm is listed twice":    func(m *bundle.Manifest) { m.Files = append(m.Files, m.Files[0]) },
		"kubeadm cannot be of kind":  func(m *bundle.Manifest) { m.Files[0].Kind = bundle.KindCNIPlugin },
		"not a sha256 digest":        func(m *bundle.Manifest) { m.Images[0].Digest = "sha256:../format" },
		"larger than the limit":      func(m *bundle.Manifest) { m.Files[0].Size = bundle.MaxBlobSize + 1 },
		"is not a full image name":   func(m *bundle.Manifest) { m.Images[0].Ref = "kube-apiserver" },
		`"riscv64" is not supported`: func(m *bundle.Manifest) { m.Arch = "riscv64" },
		"not a Kubernetes version":   func(m *bundle.Manifest) { m.Version = "../v1.36.3" },
	} {
		manifest := sound
		manifest.Files, manifest.Images = slices.Clone(sound.Files), slices.Clone(sound.Images)
		spoil(&manifest)

		assert.ErrorContains(t, manifest.Validate(), want)
	}
}
