package admission

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hostler.dev/hostler/api/v1alpha1"
)

func TestARefusalListsOnlyTheFirstFaults(t *testing.T) {
	var refusal *apierrors.StatusError

	object := &v1alpha1.NodeBootstrap{Spec: v1alpha1.NodeBootstrapSpec{Labels: map[string]string{}}}
	for i := range 100 {
		object.Spec.Labels[strconv.Itoa(i)+"!"] = ""
	}

	_, err := alone(nodeBootstrap).ValidateCreate(t.Context(), object)
	require.ErrorAs(t, err, &refusal)
	assert.Len(t, refusal.Status().Details.Causes, maxFaults)
}

func TestYAMLThatAliasesWouldInflateIsRefused(t *testing.T) {
	text := "a: [&a " + strings.Repeat("x", 1000) + strings.Repeat(", *a", 20) + "]"

	assert.ErrorContains(t, parsePatch(v1alpha1.Patch{Patch: text}), "aliases add more than 16 KiB")
	assert.ErrorContains(t, kubeconfig(&corev1.Secret{Data: map[string][]byte{"value": []byte(text)}}).ToAggregate(), "aliases add more than 16 KiB")
}
