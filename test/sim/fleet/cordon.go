package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Cordon is `kubectl cordon`, which leaves no trace on a Node that is cordoned already.
func (n *Node) Cordon() {
	if !n.Unschedulable {
		n.Host.fleet.loop.Logf("operator", "cordons Node %s", n.Host.Name)
		n.Unschedulable, n.UsersCordon = true, true
		n.version++
		n.cluster.stir()
	}
}

func (n nodes) Patch(_ context.Context, name string, _ types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string) (*corev1.Node, error) {
	return call(n.route, func(cluster *Cluster) (*corev1.Node, error) {
		node := cluster.Node(name)
		if node == nil {
			return nil, notFound(name)
		}

		patched, err := merge(node.object(), patch)
		if err != nil {
			return nil, err
		}

		if patched.ResourceVersion != node.resourceVersion() {
			return nil, apierrors.NewConflict(corev1.Resource("nodes"), name, errors.New("it has been modified"))
		}

		act := Act{Deed: Annotates, Host: node.Host, Cluster: cluster}

		switch {
		case patched.Spec.Unschedulable && !node.Unschedulable:
			act.Deed = Cordons
		case !patched.Spec.Unschedulable && node.Unschedulable:
			act.Deed, node.evictedAt = Uncordons, nil
		}

		node.Unschedulable, node.Annotations = patched.Spec.Unschedulable, patched.Annotations
		node.version++
		cluster.stir()

		cluster.fleet.loop.Logf(name, "%s: %v", act.Deed, node.Annotations)
		cluster.fleet.OnAct(act)

		return patched, nil
	})
}

func (n *Node) resourceVersion() string { return string(n.UID) + "." + strconv.Itoa(n.version) }

func merge(node corev1.Node, patch []byte) (*corev1.Node, error) {
	// The status is most of the JSON, and no patch is for it.
	encoded, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     corev1.NodeSpec   `json:"spec"`
	}{node.ObjectMeta, node.Spec})
	if err != nil {
		return nil, err
	}

	if encoded, err = jsonpatch.MergePatch(encoded, patch); err != nil {
		return nil, err
	}

	patched := &corev1.Node{Status: node.Status}

	return patched, json.Unmarshal(encoded, patched)
}
