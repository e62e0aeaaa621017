package standin

import (
	"fmt"
	"strconv"
	"strings"

	"hostler.dev/hostler/internal/bundle/executable"
	"hostler.dev/hostler/internal/bundle/images"
)

// Image is one of a component, in the format of `docker save`.
type Image struct {
	Component string
	Layers    []Content
	// IndexSize and ConfigSize are what those two files are padded to.
	IndexSize, ConfigSize int64
	// Extra are more entries of the archive.
	Extra []Entry
	// Pack, if set, compresses each layer.
	Pack func(Content) Content
}

// ImageOf returns one with a single layer, which holds the program.
func ImageOf(component string, program Content) Image {
	return Image{Component: component, Layers: []Content{Tar(Entry{Name: images.ProgramPath(component)[1:], Content: program})}}
}

// Ref returns the image's official name.
func (i Image) Ref() string {
	return images.Repository(i.Component) + ":" + images.TagFor(i.Component, versionOf(i.Component))
}

// Archive returns the image's file.
func (i Image) Archive() Content {
	var (
		names, digests []string
		layers         []Entry
	)

	for number, layer := range i.Layers {
		name := strconv.Itoa(number) + ".tar"
		names, digests = append(names, strconv.Quote(name)), append(digests, strconv.Quote(layer.Digest()))

		if i.Pack != nil {
			layer = i.Pack(layer)
		}

		layers = append(layers, Entry{Name: name, Content: layer})
	}

	// The padding is inside, so that no reader can stop before it.
	padded := func(size int64, opening, closing string) Content {
		return join(Of([]byte(opening)).Padded(size-int64(len(closing)), ' '), Of([]byte(closing)))
	}
	index := fmt.Sprintf(`[{"Config": "config.json", "RepoTags": [%q], "Layers": [%s]}`, i.Ref(), strings.Join(names, ","))
	config := fmt.Sprintf(`{"os": "linux", "architecture": "amd64", "rootfs": {"type": "layers", "diff_ids": [%s]}`, strings.Join(digests, ","))

	return Tar(append(append(layers, i.Extra...),
		Entry{Name: "config.json", Content: padded(i.ConfigSize, config, "}")}, Entry{Name: "manifest.json", Content: padded(i.IndexSize, index, "]")})...)
}

func versionOf(part string) string {
	if executable.IsKubernetes(part) {
		return Version
	}

	return otherVersion
}
