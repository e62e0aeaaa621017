// Package definitions installs the kinds of Hostler and of Cluster API.
package definitions

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/config"
)

const (
	// digestAnnotation spares a start from writing definitions that have not changed.
	digestAnnotation = "hostler.dev/digest"
	// clusterctlLabel is on the kinds that `clusterctl move` looks at.
	clusterctlLabel = "clusterctl.cluster.x-k8s.io"

	poll    = 25 * time.Millisecond
	timeout = 2 * time.Minute
)

// All returns Hostler's kinds, and Cluster API's if asked.
func All(withCore bool) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	paths, err := fs.Glob(config.Manifests, map[bool]string{false: "crd", true: "*"}[withCore]+"/*_*.yaml")
	if err != nil {
		return nil, err
	}

	kinds := make([]*apiextensionsv1.CustomResourceDefinition, len(paths))

	var reads errgroup.Group

	for i, path := range paths {
		reads.Go(func() (err error) {
			if kinds[i], err = read(path); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}

			return nil
		})
	}

	return kinds, reads.Wait()
}

func read(path string) (*apiextensionsv1.CustomResourceDefinition, error) {
	content, err := config.Manifests.ReadFile(path)
	if err != nil {
		return nil, err
	}

	var kind apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(content, &kind); err != nil {
		return nil, err
	}

	sum := sha256.Sum256(content)
	metav1.SetMetaDataAnnotation(&kind.ObjectMeta, digestAnnotation, hex.EncodeToString(sum[:]))
	metav1.SetMetaDataLabel(&kind.ObjectMeta, clusterctlLabel, "")

	return &kind, nil
}

// Install returns when the API serves them all.
func Install(ctx context.Context, live client.Client) error {
	kinds, err := All(true)
	if err != nil {
		return err
	}

	var installs errgroup.Group

	for _, kind := range kinds {
		installs.Go(func() error {
			if err := install(ctx, live, kind); err != nil {
				return fmt.Errorf("%s: %w", kind.Name, err)
			}

			return nil
		})
	}

	return installs.Wait()
}

func install(ctx context.Context, live client.Client, wanted *apiextensionsv1.CustomResourceDefinition) error {
	stored := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: wanted.Name}}

	_, err := controllerutil.CreateOrUpdate(ctx, live, stored, func() error {
		if digest := wanted.Annotations[digestAnnotation]; stored.Annotations[digestAnnotation] != digest {
			metav1.SetMetaDataAnnotation(&stored.ObjectMeta, digestAnnotation, digest)
			stored.Spec = wanted.Spec
		}

		stored.Labels = labels.Merge(stored.Labels, wanted.Labels)

		return nil
	})
	if err != nil {
		return err
	}

	return wait.PollUntilContextTimeout(ctx, poll, timeout, true, func(ctx context.Context) (bool, error) {
		if !apihelpers.IsCRDConditionTrue(stored, apiextensionsv1.Established) {
			return false, live.Get(ctx, client.ObjectKeyFromObject(stored), stored)
		}

		// Discovery follows a moment later, and controllers cannot be set up without it.
		_, err := live.RESTMapper().RESTMapping(schema.GroupKind{Group: wanted.Spec.Group, Kind: wanted.Spec.Names.Kind}, wanted.Spec.Versions[0].Name)
		if meta.IsNoMatchError(err) {
			return false, nil
		}

		return true, err
	})
}
