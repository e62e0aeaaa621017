package main

import (
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/manifest"
)

func manifestLimits() []limit {
	const (
		size = 4 * mebibyte
		head = "apiVersion: hostler.dev/v1alpha1\nkind: NodeConfig\n"
	)

	read := func(text string) trial {
		return func() error {
			reader := manifest.Reader{Stdin: strings.NewReader(text)}

			err := reader.Read("-")
			for i := 0; err == nil && i < len(reader.Objects); i++ {
				err = reader.Objects[i].Decode(&v1alpha1.NodeConfig{})
			}

			return err
		}
	}
	filled := func(opening, item, closing string) input {
		return func(size int) trial { return read(fill(size, opening, item, closing)) }
	}

	return []limit{
		{
			name: "manifests", size: size, refusal: "more than 4 MiB", memory: 1536 * mebibyte,
			input: filled("", head+"metadata: {name: n%d}\nspec: {files: [{path: /a, content: "+letters(200)+"}]}\n---\n", ""),
			far: func() trial {
				return func() error { return (&manifest.Reader{Stdin: endless("", "a: 1\n")}).Read("-") }
			},
			shapes: []shape{
				{"one long list", filled(head+"spec:\n  pools:\n", "  - a\n", "")},
				{"one large map", filled(head+"spec:\n  sysctls:\n", "    n%d: a\n", "")},
				{"unknown fields", filled(head, "n%d: a\n", "")},
				{"a fault at the end of a list", filled(head+"spec:\n  files:\n", "  - path: /a\n", "\n  - path: []")},
				{"empty documents", filled("", "#\n---\n", "")},
			},
			bombs: []bomb{
				{"aliases in one document", "more than 4 MiB", func() trial {
					return filled(head+"spec:\n  pools: [&a "+letters(size-100*kibibyte), ",*a", "]")(size)
				}},
				{"aliases in many documents", "more than 4 MiB", func() trial {
					return filled("", head+"spec: {pools: [&a "+letters(4000)+strings.Repeat(",*a", 500)+"]}\n---\n", "")(size)
				}},
			},
		},
		{
			name: "manifests: depth of Lists", size: 4, refusal: "more than 4 deep",
			input: func(depth int) trial {
				return read(strings.Repeat(`{"apiVersion": "v1", "kind": "List", "items": [`, depth) + strings.Repeat("]}", depth))
			},
		},
	}
}
