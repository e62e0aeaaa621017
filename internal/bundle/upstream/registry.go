package upstream

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"hostler.dev/hostler/internal/bundle/draft"
	"hostler.dev/hostler/internal/bundle/images"
)

func (o Options) addImage(ctx context.Context, pieces *draft.Draft, component, version string) error {
	tag, err := o.Mirrors.tag(component, version)
	if err != nil {
		return err
	}

	o.Progress.Printf("Pulling %s", tag)

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	image, err := pull(ctx, tag, o.Arch)
	if err == nil {
		err = pieces.AddImage(component, version, image)
	}

	if err != nil {
		return fmt.Errorf("%s: %w", tag, err)
	}

	return nil
}

// pull asks the registry for the tag's digest and fetches by that, so that every byte is checked against it.
func pull(ctx context.Context, tag name.Tag, arch string) (v1.Image, error) {
	options := []remote.Option{
		remote.WithContext(ctx),
		remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}),
	}

	published, err := remote.Head(tag, options...)
	if err != nil {
		return nil, err
	}

	return remote.Image(tag.Digest(published.Digest.String()), options...)
}

// tag names the image to pull.
func (m Mirrors) tag(component, version string) (name.Tag, error) {
	ref := images.Repository(component) + ":" + images.TagFor(component, version)
	if m.Registry == "" {
		return name.NewTag(ref)
	}

	var options []name.Option

	mirror, plain := strings.CutPrefix(strings.TrimRight(m.Registry, "/"), "http://")
	if plain {
		options = append(options, name.Insecure)
	}

	mirror = strings.TrimPrefix(mirror, "https://")
	host, _, _ := strings.Cut(mirror, "/")
	_, repository, _ := strings.Cut(ref, "/")

	// A first element without a dot or a port would be taken for an account on Docker Hub.
	tag, err := name.NewTag(mirror+"/"+repository, options...)
	if err != nil || tag.RegistryStr() != host {
		return name.Tag{}, fmt.Errorf("the registry mirror %q is not of the form HOST[:PORT][/PREFIX], "+
			"with a dot in the host's name or a port", redacted(m.Registry))
	}

	return tag, nil
}
