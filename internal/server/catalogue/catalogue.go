// Package catalogue keeps one Bundle object for each bundle in the server's store.
package catalogue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/reconcile"
)

// backstop covers file systems that send no events, and objects that somebody changed.
const backstop = 30 * time.Second

// Catalogue publishes one store.
type Catalogue struct {
	live    client.Client
	store   *bundle.Store
	watcher *fsnotify.Watcher
	// damage is the store's last complaint, which is logged only when it changes.
	damage string
}

// Open publishes what the store holds now. The client must not cache.
func Open(ctx context.Context, live client.Client, store *bundle.Store) (*Catalogue, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}

	catalogue := &Catalogue{live: live, store: store, watcher: watcher}
	if err := errors.Join(watcher.Add(store.ManifestDir()), catalogue.publish(ctx)); err != nil {
		return nil, errors.Join(err, watcher.Close())
	}

	return catalogue, nil
}

// Follow publishes each change of the store until ctx ends.
func (c *Catalogue) Follow(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return c.watcher.Close()
		case <-c.watcher.Events:
		case err := <-c.watcher.Errors:
			log.FromContext(ctx).Error(err, "Changes of the bundle store may have been missed")
		case <-time.After(backstop):
		}

		if err := c.publish(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot publish the bundles")
		}
	}
}

func (c *Catalogue) publish(ctx context.Context) error {
	manifests, damage := c.store.List()
	if damage != nil && damage.Error() != c.damage {
		c.damage = damage.Error()
		log.FromContext(ctx).Error(damage, "The bundle store is damaged")
	}

	var names []string

	for _, manifest := range manifests {
		name := v1alpha1.BundleName(manifest.Version, manifest.Arch)
		object := &v1alpha1.Bundle{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: name}}
		names = append(names, name)

		if _, err := controllerutil.CreateOrPatch(ctx, c.live, object, func() error { object.Spec = describe(manifest); return nil }); err != nil {
			return err
		}
	}

	// A bundle that could not be read is not known to be gone.
	if damage != nil {
		return nil //nolint:nilerr // It was logged above, once.
	}

	var published v1alpha1.BundleList
	if err := c.live.List(ctx, &published, client.InNamespace(v1alpha1.SystemNamespace)); err != nil {
		return err
	}

	for i := range published.Items {
		if !slices.Contains(names, published.Items[i].Name) {
			if err := reconcile.Delete(ctx, c.live, &published.Items[i]); err != nil {
				return err
			}
		}
	}

	return nil
}

func describe(manifest bundle.Manifest) v1alpha1.BundleSpec {
	spec := v1alpha1.BundleSpec{Version: manifest.Version, Architecture: manifest.Arch, Source: manifest.Source}

	for _, file := range manifest.Files {
		artifact := v1alpha1.Artifact{Name: file.Name, Digest: file.Digest, Size: file.Size}
		if file.Kind == bundle.KindCNIPlugin {
			spec.CNIPlugins = append(spec.CNIPlugins, artifact)
		} else {
			spec.Programs = append(spec.Programs, artifact)
		}
	}

	for _, image := range manifest.Images {
		artifact := v1alpha1.Artifact{Name: image.Ref, Digest: image.Digest, Size: image.Size}
		spec.Images = append(spec.Images, v1alpha1.BundleImage{Artifact: artifact, Component: image.Component})
	}

	return spec
}
