package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math/bits"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/archive"
	"hostler.dev/hostler/test/standin"
)

// importing does what `hostler bundle import` does with a file.
func (s site) importing(open func() io.Reader) trial {
	store := must(bundle.Open(s.Scratch))

	return func() error {
		_, err := archive.Read(context.Background(), open(), store)

		return err
	}
}

// changed imports the smallest bundle after a change.
func (s site) changed(change func(made *standin.Bundle, size int)) input {
	return func(size int) trial {
		made := standin.NewBundle()
		change(made, size)

		return s.importing(made.File().Open)
	}
}

func bundleLimits(at site) []limit {
	// claiming says that files have a size, in the manifest alone.
	claiming := func(size int) func() trial {
		return func() trial {
			return at.changed(func(made *standin.Bundle, size int) {
				for i := range made.Manifest.Files {
					made.PutFile(made.Manifest.Files[0].Name, standin.Program(int64(100+i)))
					made.Manifest.Files[len(made.Manifest.Files)-1].Size = int64(size)
				}
			})(size)
		}
	}

	return []limit{
		{
			name: "bundle: manifest", size: mebibyte, refusal: "limit of 1 MiB",
			input: at.changed(func(made *standin.Bundle, size int) { made.ManifestSize = int64(size) }),
		},
		{
			name: "bundle: programs and plugins", size: 64, refusal: "the limit is 64",
			input: at.changed(func(made *standin.Bundle, count int) {
				for i, name := range many(max(count-len(made.Manifest.Files), 0), same) {
					made.PutFile(name, standin.Program(int64(100+i)))
				}
			}),
			far: func() trial {
				return at.changed(func(made *standin.Bundle, count int) {
					made.Manifest.Files = append(made.Manifest.Files, make([]bundle.File, count)...)
				})(10000)
			},
		},
		{
			name: "bundle: padding after the end", size: mebibyte, refusal: "1 MiB",
			input: func(size int) trial {
				file := standin.NewBundle().File()

				return at.importing(file.Padded(file.Size+int64(size), 0).Open)
			},
			far: func() trial {
				file := standin.NewBundle().File()

				return at.importing(func() io.Reader { return io.MultiReader(file.Open(), standin.Filler(0)) })
			},
		},
		{
			name: "bundle: zstd window", size: 128 * mebibyte, refusal: "limit of 128 MiB", memory: 512 * mebibyte,
			input: func(size int) trial {
				file := zstdFrame(must(io.ReadAll(standin.NewBundle().File().Open())), size)

				return at.importing(func() io.Reader { return bytes.NewReader(file) })
			},
		},
		{
			name: "bundle, large: one program", size: 2 * gibibyte, refusal: "limit of 2 GiB", far: claiming(200 * gibibyte),
			input: at.changed(func(made *standin.Bundle, size int) {
				made.PutFile(bundle.ProgramKubelet, standin.Program(0).Padded(int64(size), 0))
			}),
			bombs: []bomb{{"a download without end", "limit of 2 GiB", func() trial {
				return func() error {
					_, err := must(bundle.Open(at.Scratch)).WriteBlob(standin.Filler(0))

					return err
				}
			}}},
		},
		{
			name: "bundle, large: content", size: 8 * gibibyte, refusal: "limit of 8 GiB", far: claiming(2 * gibibyte),
			input: at.changed(func(made *standin.Bundle, size int) {
				for i, name := range many(5, same) {
					share := (int64(size) - made.Manifest.Size()) / int64(5-i)
					made.PutFile(name, standin.Program(0).Padded(share, standin.Filler(i)))
				}
			}),
		},
	}
}

// zstdFrame stores a small content in a frame that asks for the least window of the size or more.
func zstdFrame(content []byte, window int) []byte {
	const (
		leastExponent = 10
		lastRawBlock  = 1
	)

	exponent := bits.Len(uint(window)) - 1
	base := 1 << exponent
	eighths := (window - base + base/8 - 1) / (base / 8)

	frame := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, byte((exponent-leastExponent)<<3 + eighths)}
	frame = append(frame, binary.LittleEndian.AppendUint32(nil, uint32(len(content)<<3|lastRawBlock))[:3]...)

	return append(frame, content...)
}
