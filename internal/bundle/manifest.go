package bundle

import (
	"slices"
	"strings"
)

// FormatVersion is the newest layout of stores and manifests that this program understands.
const FormatVersion = 1

// Where a bundle's content came from.
const (
	SourceUpstream  = "upstream"
	SourceSource    = "source"
	SourceDirectory = "directory"
)

// FileKind says where a host installs a file.
type FileKind string

// The kinds of file.
const (
	KindProgram   FileKind = "program"
	KindCNIPlugin FileKind = "cni-plugin"
)

// The programs that every bundle holds.
const (
	ProgramKubeadm    = "kubeadm"
	ProgramKubelet    = "kubelet"
	ProgramContainerd = "containerd"
	ProgramShim       = "containerd-shim-runc-v2"
	ProgramCtr        = "ctr"
	ProgramRunc       = "runc"
)

// The components for which every bundle holds an image.
const (
	ComponentAPIServer         = "kube-apiserver"
	ComponentControllerManager = "kube-controller-manager"
	ComponentScheduler         = "kube-scheduler"
	ComponentKubeProxy         = "kube-proxy"
	ComponentEtcd              = "etcd"
	ComponentCoreDNS           = "coredns"
	ComponentPause             = "pause"
	ComponentFlannel           = "flannel"
)

// Programs lists the programs of a bundle.
func Programs() []string {
	return []string{ProgramKubeadm, ProgramKubelet, ProgramContainerd, ProgramShim, ProgramCtr, ProgramRunc}
}

// RequiredCNIPlugins lists the CNI plugins that a bundle holds at least.
func RequiredCNIPlugins() []string {
	return []string{"bridge", "host-local", "loopback", "portmap"}
}

// Components lists the components of a bundle.
func Components() []string {
	return []string{
		ComponentAPIServer, ComponentControllerManager, ComponentScheduler, ComponentKubeProxy,
		ComponentEtcd, ComponentCoreDNS, ComponentPause, ComponentFlannel,
	}
}

// IsComponent tells the name of a component from that of a file.
func IsComponent(name string) bool {
	return slices.Contains(Components(), name)
}

// Parts lists the programs, CNI plugins and components that every bundle holds.
func Parts() []string {
	return slices.Concat(Programs(), RequiredCNIPlugins(), Components())
}

// Manifest lists the content of one bundle.
type Manifest struct {
	FormatVersion int `json:"formatVersion"`
	// Version is the Kubernetes version, such as v1.36.3.
	Version string `json:"version"`
	// Arch is amd64 or arm64.
	Arch string `json:"arch"`
	// Source is upstream, source or directory.
	Source string  `json:"source"`
	Files  []File  `json:"files"`
	Images []Image `json:"images"`
}

// File is one executable.
type File struct {
	Name string   `json:"name"`
	Kind FileKind `json:"kind"`
	// Version is the release of the project that the file belongs to.
	Version string `json:"version"`
	// Digest has the form sha256:hex.
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// Image is one tar archive that `ctr images import` takes.
type Image struct {
	Component string `json:"component"`
	// Ref is the full name and tag under which containerd lists the image.
	Ref string `json:"ref"`
	// Digest and Size are those of the archive, not of the image manifest inside it.
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// Blob names stored content.
type Blob struct {
	Digest string
	Size   int64
}

// Tag returns the part of Ref after the last colon.
func (i Image) Tag() string {
	return i.Ref[strings.LastIndex(i.Ref, ":")+1:]
}

// Name identifies the bundle in messages, as in "v1.36.3 (amd64)".
func (m Manifest) Name() string {
	return m.Version + " (" + m.Arch + ")"
}

// File finds a file by its name.
func (m Manifest) File(name string) (File, bool) {
	index := slices.IndexFunc(m.Files, func(file File) bool { return file.Name == name })
	if index < 0 {
		return File{}, false
	}

	return m.Files[index], true
}

// Image finds the image of a component.
func (m Manifest) Image(component string) (Image, bool) {
	index := slices.IndexFunc(m.Images, func(image Image) bool { return image.Component == component })
	if index < 0 {
		return Image{}, false
	}

	return m.Images[index], true
}

// PartWith names the file or component that has a digest, for messages.
func (m Manifest) PartWith(digest string) string {
	for _, file := range m.Files {
		if file.Digest == digest {
			return file.Name
		}
	}

	for _, image := range m.Images {
		if image.Digest == digest {
			return image.Component
		}
	}

	return digest
}

// Blobs lists the content that the manifest refers to, each blob once.
func (m Manifest) Blobs() []Blob {
	var blobs []Blob

	for _, file := range m.Files {
		blobs = append(blobs, Blob{Digest: file.Digest, Size: file.Size})
	}

	for _, image := range m.Images {
		blobs = append(blobs, Blob{Digest: image.Digest, Size: image.Size})
	}

	slices.SortFunc(blobs, func(a, b Blob) int { return strings.Compare(a.Digest, b.Digest) })

	return slices.Compact(blobs)
}

// Size is the number of bytes that the bundle takes in a store.
func (m Manifest) Size() int64 {
	var total int64
	for _, blob := range m.Blobs() {
		total += blob.Size
	}

	return total
}

// SameContent reports whether both manifests install the same files and images, whatever their source.
func (m Manifest) SameContent(other Manifest) bool {
	return sameElements(m.Files, other.Files) && sameElements(m.Images, other.Images)
}

// sameElements compares lists without duplicates, ignoring their order.
func sameElements[T comparable](a, b []T) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(element T) bool { return !slices.Contains(b, element) })
}
