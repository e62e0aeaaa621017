package configcmd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/manifest"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
)

const nodeConfigKind = "NodeConfig"

// proposal is what the user's files would apply or delete.
type proposal struct {
	// namespace is that of the objects that name none. If it is fixed, they may name no other.
	namespace       string
	fixed, deletion bool

	configs []v1alpha1.NodeConfig
	secrets map[client.ObjectKey]*corev1.Secret
	notes   []string
	// places has where each object was first seen.
	places map[string]string
}

func (p *proposal) take(objects []manifest.Object) error {
	p.secrets, p.places = map[client.ObjectKey]*corev1.Secret{}, map[string]string{}

	var faults []error

	scheme := reconcile.NewScheme()

	for _, object := range objects {
		var err error

		switch kind := object.GroupVersionKind(); {
		case kind == v1alpha1.GroupVersion.WithKind(nodeConfigKind):
			err = p.takeConfig(object)
		case kind == corev1.SchemeGroupVersion.WithKind("Secret"):
			err = p.takeSecret(object)
		case strings.EqualFold(kind.Kind, nodeConfigKind) && (kind.Group == "" || strings.Contains(kind.Group, "hostler")):
			err = fmt.Errorf("%s: write apiVersion: %s and kind: %s", object.Where("apiVersion"), v1alpha1.GroupVersion, nodeConfigKind)
		case kind.Group == v1alpha1.GroupVersion.Group && !scheme.Recognizes(kind):
			err = fmt.Errorf("%s: %s has no kind %q; check its spelling", object.Where("kind"), object.APIVersion, kind.Kind)
		default:
			p.notes = append(p.notes, fmt.Sprintf("%s: the %s is skipped; only NodeConfigs and Secrets are compared.", object.Where(""), kind.Kind))
		}

		if err != nil {
			faults = append(faults, err)
		}

		if len(faults) == manifest.MaxFaults {
			break
		}
	}

	if len(faults) == 0 && len(p.configs)+len(p.secrets) == 0 {
		return errors.New(strings.Join(append([]string{"the input has no NodeConfig and no Secret"}, p.notes...), "\n"))
	}

	return errors.Join(faults...)
}

func (p *proposal) takeConfig(object manifest.Object) error {
	var config v1alpha1.NodeConfig
	if err := p.decode(object, &config); err != nil {
		return err
	}

	// What is deleted needs only a name.
	if p.configs = append(p.configs, config); p.deletion {
		return nil
	}

	return located(object, revision.Validate(config.Spec))
}

func (p *proposal) takeSecret(object manifest.Object) error {
	secret := &corev1.Secret{}
	if err := p.decode(object, secret); err != nil {
		return err
	}

	data := map[string][]byte{}
	maps.Copy(data, secret.Data)

	for key, text := range secret.StringData {
		data[key] = []byte(text)
	}

	secret.Data, p.secrets[client.ObjectKeyFromObject(secret)] = data, secret

	return nil
}

func (p *proposal) decode(object manifest.Object, into client.Object) error {
	if err := object.Decode(into); err != nil {
		return err
	}

	if into.SetNamespace(cmp.Or(into.GetNamespace(), p.namespace)); p.fixed && into.GetNamespace() != p.namespace {
		return fmt.Errorf("%s: the namespace is %s, and not %s as --namespace says; leave one out",
			object.Where("metadata.namespace"), into.GetNamespace(), p.namespace)
	}

	identity := fmt.Sprintf("%s %s", object.Kind, client.ObjectKeyFromObject(into))
	if first, seen := p.places[identity]; seen {
		return fmt.Errorf("%s: the %s %s is also in %s; keep one", object.Where(""), object.Kind, into.GetName(), first)
	}

	p.places[identity] = object.Where("")

	return located(object, validation.ValidateObjectMetaAccessor(into, true, validation.NameIsDNSSubdomain, field.NewPath("metadata")))
}

func located(object manifest.Object, faults field.ErrorList) (err error) {
	for _, fault := range faults[:min(len(faults), manifest.MaxFaults)] {
		err = errors.Join(err, fmt.Errorf("%s: %w", object.Where(fault.Field), fault))
	}

	return err
}

func (p *proposal) namespaces() (names []string) {
	for _, config := range p.configs {
		names = append(names, config.Namespace)
	}

	for key := range p.secrets {
		names = append(names, key.Namespace)
	}

	slices.Sort(names)

	return slices.Compact(names)
}

func (p *proposal) names(config v1alpha1.NodeConfig) bool {
	return slices.ContainsFunc(p.configs, func(own v1alpha1.NodeConfig) bool {
		return own.Namespace == config.Namespace && own.Name == config.Name
	})
}

// touches reports whether the proposal has the NodeConfig, or a Secret that it takes a file from.
func (p *proposal) touches(config v1alpha1.NodeConfig) bool {
	return p.names(config) || slices.ContainsFunc(revision.SecretFiles(config.Spec.NodeSettings), func(file v1alpha1.File) bool {
		return p.secrets[client.ObjectKey{Namespace: config.Namespace, Name: file.ContentFrom.SecretKeyRef.Name}] != nil
	})
}

// configsAfter returns the NodeConfigs that there would be.
func (p *proposal) configsAfter(stored []v1alpha1.NodeConfig) []v1alpha1.NodeConfig {
	kept := slices.DeleteFunc(slices.Clone(stored), p.names)
	if p.deletion {
		return kept
	}

	return append(kept, p.configs...)
}

// secretsAfter finds the Secrets that there would be.
func (p *proposal) secretsAfter(namespace string, stored revision.FindSecret) revision.FindSecret {
	return func(name string) (*corev1.Secret, error) {
		switch secret := p.secrets[client.ObjectKey{Namespace: namespace, Name: name}]; {
		case secret == nil:
			return stored(name)
		case p.deletion:
			return nil, nil
		default:
			return secret, nil
		}
	}
}
