package invariant

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// SecretText begins the content of every user's Secret. Its length lets its base64 be found too.
const SecretText = "swordfish"

func secretsKept(truth Truth) Invariant {
	var exists bool

	check := func(name string, encoded []byte) error {
		if bytes.Contains(encoded, []byte(SecretText)) || bytes.Contains(encoded, base64.StdEncoding.AppendEncode(nil, []byte(SecretText))) {
			return fmt.Errorf("%s shows it", name)
		}

		return nil
	}

	return Invariant{
		Name: "secret content stays in Secrets",
		OnWrite: func(change store.Change) error {
			switch object := change.After.(type) {
			case *corev1.Secret:
				exists = exists || bytes.HasPrefix(object.Data[v1alpha1.ValueKey], []byte(SecretText))
			case *v1alpha1.NodeConfigRevision, *v1alpha1.NodeConfigPool, *v1alpha1.Host:
				if exists {
					encoded, _ := json.Marshal(object) // What is stored encodes.

					return check(truth.Store.Name(object), encoded)
				}
			}

			return nil
		},
		OnAct: func(act fleet.Act) error {
			if !exists || act.Deed != fleet.Annotates {
				return nil
			}

			return check("the Node "+act.Host.Name, fmt.Append(nil, act.Cluster.Node(act.Host.Name).Annotations))
		},
	}
}

// usedRevisionsKept leaves out a revision that came back into use while its deletion was on its way.
func usedRevisionsKept(h *history) Invariant {
	// usedSince is when a revision came back into use.
	usedSince := map[string]time.Duration{}

	used := map[string]bool{}

	return Invariant{Name: "a revision in use is not pruned", OnWrite: func(change store.Change) error {
		if before, pool := sides[v1alpha1.NodeConfigPool](change); pool != nil {
			for _, name := range []string{pool.Spec.PinnedRevision, pool.Status.LatestRevision} {
				if !slices.Contains(namedBy(before), name) && used[name] {
					usedSince[name] = change.At
				}

				used[name] = true
			}
		}

		gone := change.Before
		if change.After != nil || change.Actor != "nodeconfig-publish" || change.At-usedSince[gone.GetName()] < decisionAge {
			return nil
		}

		for _, pool := range store.All[v1alpha1.NodeConfigPool](h.Store) {
			if slices.Contains(namedBy(pool), gone.GetName()) && !reconcile.Deleting(pool) {
				return fmt.Errorf("%s is deleted, and %s names it", h.Store.Name(gone), pool.Name)
			}
		}

		for _, host := range h.Fleet.Hosts {
			standing := host.Settings.Standing
			if !h.stays(host) {
				continue
			}

			// An order that has no answer yet may be replaced, so the server may never hear that it was begun.
			record := store.Get[v1alpha1.Host](h.Store, host.Name)
			unheard := record.ConfigOrder().ID != standing.OrderID && record.ConfigReport().OrderID != standing.OrderID

			if !unheard && (standing.Current == gone.GetName() || standing.Desired == gone.GetName()) {
				return fmt.Errorf("%s is deleted, and %s has it or is to", h.Store.Name(gone), host.Name)
			}
		}

		return nil
	}}
}

func namedBy(pool *v1alpha1.NodeConfigPool) []string {
	return []string{pool.Spec.PinnedRevision, pool.Status.LatestRevision, pool.Spec.Rollout.Revision, pool.Spec.Rollout.Stable}
}
