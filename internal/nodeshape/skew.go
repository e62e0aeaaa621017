package nodeshape

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// maxSkew is how many minor versions a kubelet may be behind the API server.
const maxSkew = 3

// CheckSkew refuses a node's version that cannot join a control plane's.
func CheckSkew(node, controlPlane string) error {
	own, ownErr := version.ParseSemantic(node)
	theirs, theirErr := version.ParseSemantic(controlPlane)

	if err := cmp.Or(ownErr, theirErr); err != nil {
		return err
	}

	if own.Major() != theirs.Major() || own.Minor() > theirs.Minor() || own.Minor()+maxSkew < theirs.Minor() {
		return fmt.Errorf("a node of %s cannot join a control plane of %s: it may not be newer, nor over %d minor versions older",
			node, controlPlane, maxSkew)
	}

	return nil
}
