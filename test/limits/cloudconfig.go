package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"

	"hostler.dev/hostler/internal/cloudconfig"
	"hostler.dev/hostler/test/standin"
)

func cloudConfigLimits() []limit {
	const (
		size = 768 * kibibyte
		head = "## template: jinja\n#cloud-config\n"
	)

	parse := func(text string) trial {
		content := []byte(text)

		return func() error {
			_, err := cloudconfig.Parse(content, cloudconfig.Host{Name: "host-1", Address: "192.0.2.1", ProviderID: "hostler://default/host-1/abc"})

			return err
		}
	}
	filled := func(opening, item, closing string) input {
		return func(size int) trial { return parse(fill(size, head+opening, item, closing)) }
	}
	packed := func(content []byte) trial {
		return parse(head + "write_files: [{path: /a, encoding: gz+b64, content: " + base64.StdEncoding.EncodeToString(content) + "}]")
	}
	aliases := func(opening, closing, alias, end string) func() trial {
		return func() trial { return filled(opening+letters(size/2)+closing, alias, end)(size) }
	}

	return []limit{
		{
			name: "cloud-config", size: size, refusal: "larger than 768 KiB", memory: 384 * mebibyte,
			input: filled("write_files:\n", "- {path: /etc/n%d, content: '{{ v1.local_hostname }} "+letters(100)+"'}\n", ""),
			far:   func() trial { return filled("", " ", "")(16 * mebibyte) },
			shapes: []shape{
				{"short commands", filled("runcmd: [", "a,", "]")},
				{"unknown keys", filled("", "n%d: 1\n", "")},
				{"one key again and again", filled("", "a: 1\n", "")},
				{"values of the wrong kind", filled("users:\n", "- a\n", "")},
				{"raw blocks that never end", filled("", "{% raw %}", "")},
				{"expressions that never end", filled("", "{{ {% a %}", "")},
				{"nested lists", filled("runcmd: ", "[", "")},
			},
			bombs: []bomb{
				{"aliases of a command", "larger than 768 KiB", aliases("runcmd: [&a ", "", ",*a", "]")},
				{"aliases of an argument", "larger than 768 KiB", aliases("runcmd: [[&a ", "", ",*a", "]]")},
				{"aliases of a user", "larger than 768 KiB", aliases("users: [&a {name: a, gecos: ", "}", ",*a", "]")},
			},
		},
		{
			name: "cloud-config: unpacked files", size: size, refusal: "larger than 768 KiB",
			input: func(size int) trial { return packed(gzipped(strings.NewReader(letters(size)))) },
			far: func() trial {
				return packed(bytes.Repeat(gzipped(io.LimitReader(standin.Filler(0), mebibyte)), 400))
			},
		},
	}
}

func gzipped(content io.Reader) []byte {
	var packed bytes.Buffer

	writer := must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	must(io.Copy(writer, content))
	check(writer.Close())

	return packed.Bytes()
}
