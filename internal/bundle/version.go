package bundle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// The architectures for which bundles exist.
const (
	ArchAMD64 = "amd64"
	ArchARM64 = "arm64"
)

// releasePattern matches the forms in which Kubernetes names its releases.
var releasePattern = regexp.MustCompile(`^v1(\.(0|[1-9]\d{0,3})){2}(-(alpha|beta|rc)\.(0|[1-9]\d{0,3}))?$`)

// ParseVersion returns the canonical form of a Kubernetes version: "1.36.3" becomes "v1.36.3".
func ParseVersion(text string) (string, error) {
	canonical := "v" + strings.TrimPrefix(text, "v")
	if !releasePattern.MatchString(canonical) {
		return "", fmt.Errorf("%q is not a Kubernetes version; write all three numbers, as in v1.36.3", text)
	}

	return canonical, nil
}

// ValidateArch refuses an architecture for which there are no bundles.
func ValidateArch(arch string) error {
	if !slices.Contains([]string{ArchAMD64, ArchARM64}, arch) {
		return fmt.Errorf("architecture %q is not supported; use %s or %s", arch, ArchAMD64, ArchARM64)
	}

	return nil
}

// newestFirst orders valid manifests by falling version, then by architecture.
func newestFirst(a, b Manifest) int {
	left, right := version.MustParseSemantic(a.Version), version.MustParseSemantic(b.Version)

	switch {
	case left.GreaterThan(right):
		return -1
	case left.LessThan(right):
		return 1
	default:
		return strings.Compare(a.Arch, b.Arch)
	}
}
