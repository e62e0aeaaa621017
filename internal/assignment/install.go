package assignment

import (
	"cmp"
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

var workerImages = []string{bundle.ComponentPause, bundle.ComponentKubeProxy, bundle.ComponentCoreDNS, bundle.ComponentFlannel}

func install(snapshot Snapshot, source *v1alpha1.Bundle) *wire.Install {
	controlPlane := reconcile.IsControlPlane(snapshot.Machine)
	flannel := snapshot.ControlPlane != nil && snapshot.ControlPlane.Spec.CNI == v1alpha1.CNIFlannel
	install := &wire.Install{
		KubernetesVersion: source.Spec.Version, SandboxImage: source.Image(bundle.ComponentPause),
		Flannel: flannel, NodeAddress: snapshot.Host.Spec.Claim.Address,
	}

	for _, program := range source.Spec.Programs {
		install.Programs = append(install.Programs, artifact(program))
	}

	for _, plugin := range source.Spec.CNIPlugins {
		install.CniPlugins = append(install.CniPlugins, artifact(plugin))
	}

	for _, image := range slices.Concat(source.Spec.Images, addOnImages(snapshot)) {
		needed := (controlPlane || slices.Contains(workerImages, image.Component)) && (flannel || image.Component != bundle.ComponentFlannel)

		if needed && !slices.ContainsFunc(install.Images, func(listed *wire.Artifact) bool { return listed.GetName() == image.Name }) {
			install.Images = append(install.Images, artifact(image.Artifact))
		}
	}

	return install
}

// addOnImages returns those of the pods that may run on any node, whatever its own version. During an upgrade there are two of each.
func addOnImages(snapshot Snapshot) (images []v1alpha1.BundleImage) {
	controlPlane := snapshot.ControlPlane
	if controlPlane == nil {
		return nil
	}

	record := cmp.Or(controlPlane.Spec.Upgrade, &v1alpha1.UpgradeRecord{})

	for _, source := range snapshot.bundles() {
		current := source.Spec.Version == controlPlane.Spec.Version || source.Spec.Version == record.From

		for _, image := range source.Spec.Images {
			if current && (image.Component == bundle.ComponentKubeProxy || image.Component == bundle.ComponentCoreDNS) ||
				image.Name == controlPlane.Annotations[v1alpha1.NetworkInstalledAnnotation] {
				images = append(images, image)
			}
		}
	}

	return images
}

// bundles returns those of the host's architecture, in an order that does not depend on the cache.
func (s Snapshot) bundles() (own []*v1alpha1.Bundle) {
	for i := range s.Bundles {
		if s.Bundles[i].Spec.Architecture == s.Host.Status.Facts.Architecture {
			own = append(own, &s.Bundles[i])
		}
	}

	slices.SortFunc(own, func(a, b *v1alpha1.Bundle) int { return cmp.Compare(a.Name, b.Name) })

	return own
}

func upgrade(snapshot Snapshot) *wire.Upgrade {
	asked := snapshot.Host.Spec.Claim.Upgrade
	if asked == nil {
		return nil
	}

	for _, source := range snapshot.bundles() {
		if source.Spec.Version == asked.Version {
			return &wire.Upgrade{Install: install(snapshot, source), Order: asked.Order, AddOns: asked.AddOns}
		}
	}

	return nil
}

func artifact(from v1alpha1.Artifact) *wire.Artifact {
	return &wire.Artifact{Name: from.Name, Digest: from.Digest, Size: from.Size}
}
