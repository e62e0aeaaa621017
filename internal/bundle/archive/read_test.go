package archive

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/test/standin"
)

func TestAnImageThatWouldCostTooMuchToExamineIsRefused(t *testing.T) {
	empty := standin.Of(nil)

	for cause, change := range map[string]func(*standin.Image){
		"its index: it is larger than the limit of 1 MiB":         func(image *standin.Image) { image.IndexSize = 1<<20 + 1 },
		"its configuration: it is larger than the limit of 1 MiB": func(image *standin.Image) { image.ConfigSize = 1<<20 + 1 },
		"it has 129 layers; the limit is 128":                     func(image *standin.Image) { image.Layers = slices.Repeat(image.Layers, 129) },
		"more than 1024 entries": func(image *standin.Image) {
			image.Extra = slices.Repeat([]standin.Entry{{Name: "a", Content: empty}}, 1022)
		},
		"its configuration is a link to a link": func(image *standin.Image) {
			image.Extra = []standin.Entry{{Name: "config.json", Target: "a"}, {Name: "a", Target: "b"}}
		},
		"more than one index": func(image *standin.Image) { image.Extra = []standin.Entry{{Name: "oci-layout", Content: empty}} },
	} {
		made, image := standin.NewBundle(), standin.ImageOf(bundle.ComponentPause, standin.Program(0))
		change(&image)
		made.PutImage(image)

		_, err := Read(t.Context(), made.File().Open(), storeIn(t))
		assert.ErrorContains(t, err, cause)
	}
}

func TestPaddingIsTakenUpToItsLimit(t *testing.T) {
	file, store := standin.NewBundle().File(), storeIn(t)

	_, err := Read(t.Context(), file.Padded(file.Size+maxPadding, 0).Open(), store)
	require.NoError(t, err)

	_, err = Read(t.Context(), file.Padded(file.Size+maxPadding+1, 0).Open(), store)
	assert.ErrorContains(t, err, "for more than 1 MiB")
}
