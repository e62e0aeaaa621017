// Package reconcile holds what every controller needs to observe, decide and apply: reads that say
// how fresh they are, writes that fail when their basis is stale, and reasons to wait.
package reconcile

import (
	"crypto/rand"
	"encoding/base32"
	"io"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

// idBytes make sixteen characters.
const idBytes = 10

// NewID mints an identity. It is valid in names and label values.
func NewID() string { return newID(rand.Reader) }

func newID(random io.Reader) string {
	var id [idBytes]byte

	_, err := io.ReadFull(random, id[:])
	utilruntime.Must(err)

	return strings.ToLower(base32.StdEncoding.EncodeToString(id[:]))
}

// NewScheme returns a scheme with the kinds of Kubernetes, Cluster API and Hostler.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		clusterv1.AddToScheme, addonsv1.AddToScheme, runtimev1.AddToScheme, v1alpha1.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(scheme))

	return scheme
}
