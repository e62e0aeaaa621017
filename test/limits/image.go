package main

import (
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/test/standin"
)

func imageLimits(at site) []limit {
	// changed imports a bundle after a change to its smallest image.
	changed := func(change func(image *standin.Image, size int)) input {
		return at.changed(func(made *standin.Bundle, size int) {
			image := standin.ImageOf(bundle.ComponentPause, standin.Program(0))
			change(&image, size)
			made.PutImage(image)
		})
	}
	// Packed, a layer needs next to no disk.
	packed := func(layer standin.Content) standin.Content { return standin.Of(gzipped(layer.Open())) }
	program := changed(func(image *standin.Image, size int) {
		*image = standin.ImageOf(image.Component, standin.Program(0).Padded(int64(size), 0))
		image.Pack = packed
	})
	constants := changed(func(image *standin.Image, size int) {
		*image = standin.ImageOf(image.Component, standin.Program(int64(size)))
		image.Pack = packed
	})
	layers := changed(func(image *standin.Image, size int) {
		image.Layers = append(image.Layers, standin.Tar().Padded(int64(size)-image.Layers[0].Size, 0))
		image.Pack = packed
	})
	sized := func(prepare input, size int) func() trial { return func() trial { return prepare(size) } }
	index := changed(func(image *standin.Image, size int) { image.IndexSize = int64(size) })
	config := changed(func(image *standin.Image, size int) { image.ConfigSize = int64(size) })
	entries := changed(func(image *standin.Image, count int) {
		image.Extra = many(count-3, func(name string) standin.Entry { return standin.Entry{Name: name, Content: standin.Of(nil)} })
	})

	return []limit{
		{name: "image: index", size: mebibyte, refusal: "1 MiB", input: index},
		{name: "image: configuration", size: mebibyte, refusal: "1 MiB", input: config},
		{
			name: "image: layers", size: 128, refusal: "the limit is 128",
			input: changed(func(image *standin.Image, count int) {
				image.Layers = append(image.Layers, many(count-1, func(name string) standin.Content {
					return standin.Tar(standin.Entry{Name: name, Content: standin.Of(nil).Padded(64*kibibyte, 0)})
				})...)
			}),
			far: sized(changed(func(image *standin.Image, count int) {
				image.Layers = append(image.Layers, many(count, func(name string) standin.Content { return standin.Of([]byte(name)) })...)
			}), 1000),
		},
		{name: "image: entries of its archive", size: 1024, refusal: "1024 entries", input: entries, far: sized(entries, 20000)},
		{
			name: "image, large: a section of its program", size: 128 * mebibyte, refusal: "128 MiB", memory: 768 * mebibyte,
			input: constants, far: sized(constants, 400*mebibyte),
		},
		{
			name: "image, large: its program", size: 512 * mebibyte, refusal: "at most 512 MiB", memory: 768 * mebibyte,
			input: program, far: sized(program, gibibyte),
		},
		{name: "image, large: unpacked layers", size: 2 * gibibyte, refusal: "2 GiB", input: layers, far: sized(layers, 6*gibibyte)},
	}
}
