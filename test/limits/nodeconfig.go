package main

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/revision"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g "

type fragment = v1alpha1.NodeConfigSpec

// fragmentLimit is one that admission and `config diff` both apply to a NodeConfig.
func fragmentLimit(name string, size int, refusal string, set func(spec *fragment, size int)) limit {
	return limit{name: "NodeConfig: " + name, size: size, refusal: refusal, input: func(size int) trial {
		spec := fragment{ClusterName: "demo"}
		set(&spec, size)

		return func() error { return revision.Validate(spec).ToAggregate() }
	}}
}

func nodeConfigLimits() []limit { return slices.Concat(fragmentCounts(), fragmentSizes(), poolSizes()) }

func same(name string) string { return name }

func fragmentCounts() []limit {
	count := func(name string, size int, set func(spec *fragment, count int)) limit {
		return fragmentLimit(name, size, fmt.Sprintf("at most %d items", size), set)
	}

	return []limit{
		count("files", 256, func(spec *fragment, count int) {
			spec.Files = many(count, func(name string) v1alpha1.File { return v1alpha1.File{Path: "/etc/" + name, Content: &name} })
		}),
		count("units", 256, func(spec *fragment, count int) {
			spec.Units = many(count, func(name string) v1alpha1.Unit { return v1alpha1.Unit{Name: name + ".service", Content: "[Service]\n"} })
		}),
		count("sysctls", 256, func(spec *fragment, count int) { spec.Sysctls = sysctls("a.", count, letters(500)) }),
		count("keys of a user", 256, func(spec *fragment, count int) {
			spec.SSHAuthorizedKeys = []v1alpha1.AuthorizedKeys{{User: "a", Keys: many(count, func(name string) string { return publicKey + name })}}
		}),
		count("noProxy", 256, func(spec *fragment, count int) {
			spec.Proxy = &v1alpha1.Proxy{URL: "http://proxy.test:3128", NoProxy: many(count, same)}
		}),
		count("pools", 64, func(spec *fragment, count int) { spec.Pools = many(count, same) }),
		count("users", 64, func(spec *fragment, count int) {
			spec.SSHAuthorizedKeys = many(count, func(name string) v1alpha1.AuthorizedKeys {
				return v1alpha1.AuthorizedKeys{User: name, Keys: []string{publicKey}}
			})
		}),
		count("drop-ins of a unit", 64, func(spec *fragment, count int) {
			dropIns := many(count, func(name string) v1alpha1.DropIn { return v1alpha1.DropIn{Name: name + ".conf"} })
			spec.Units = []v1alpha1.Unit{{Name: "a.service", DropIns: dropIns}}
		}),
		count("modules", 64, func(spec *fragment, count int) {
			spec.KernelModules = many(count, func(name string) v1alpha1.KernelModule { return v1alpha1.KernelModule{Name: name} })
		}),
		count("options of a module", 64, func(spec *fragment, count int) {
			spec.KernelModules = []v1alpha1.KernelModule{{Name: "a", Options: many(count, same)}}
		}),
		count("mirrors", 64, func(spec *fragment, count int) {
			spec.RegistryMirrors = many(count, func(name string) v1alpha1.RegistryMirror {
				return v1alpha1.RegistryMirror{Registry: name, Endpoints: []string{"https://mirror.test"}}
			})
		}),
		count("endpoints of a mirror", 64, func(spec *fragment, count int) {
			endpoints := many(count, func(name string) string { return "https://" + name })
			spec.RegistryMirrors = []v1alpha1.RegistryMirror{{Registry: "a", Endpoints: endpoints}}
		}),
		count("units to reload", 64, func(spec *fragment, count int) { spec.OnChange.Reload = many(count, same) }),
		count("units to restart", 64, func(spec *fragment, count int) { spec.OnChange.Restart = many(count, same) }),
		count("words of a check", 64, func(spec *fragment, count int) { spec.Check = &v1alpha1.Check{Command: many(count, same)} }),
	}
}

func fragmentSizes() []limit {
	// spelt returns a text of the size that has this beginning and end.
	spelt := func(size int, head, tail string) string { return fill(size, head, "x", tail) }
	file := func(path, content string) []v1alpha1.File { return []v1alpha1.File{{Path: path, Content: &content}} }

	return []limit{
		fragmentLimit("a file", 256*kibibyte, "256 KiB", func(spec *fragment, size int) { spec.Files = file("/a", letters(size)) }),
		fragmentLimit("a unit", 256*kibibyte, "256 KiB", func(spec *fragment, size int) {
			spec.Units = []v1alpha1.Unit{{Name: "a.service", Content: fill(size, "", "#\n", "[Service]")}}
		}),
		fragmentLimit("kubelet settings", 256*kibibyte, "256 KiB", func(spec *fragment, size int) {
			spec.Kubelet = &runtime.RawExtension{Raw: []byte(fill(size, `{"clusterDNS": ["a"`, `, "n%d"`, "]}"))}
		}),
		fragmentLimit("a path", 1024, "1024 bytes", func(spec *fragment, size int) {
			spec.Files = file(spelt(size, strings.Repeat("/folder", size/7-1)+"/", ""), "")
		}),
		fragmentLimit("a name in a path", 255, "255", func(spec *fragment, size int) { spec.Files = file("/"+letters(size), "") }),
		fragmentLimit("a unit's name", 253, "253 bytes", func(spec *fragment, size int) {
			spec.Units = []v1alpha1.Unit{{Name: spelt(size, "", ".service"), Enabled: new(true)}}
		}),
		fragmentLimit("a drop-in's name", 255, "255 bytes", func(spec *fragment, size int) {
			spec.Units = []v1alpha1.Unit{{Name: "a.service", DropIns: []v1alpha1.DropIn{{Name: spelt(size, "", ".conf")}}}}
		}),
		fragmentLimit("a sysctl's name", 255, "255 bytes", func(spec *fragment, size int) {
			spec.Sysctls = map[string]v1alpha1.Scalar{spelt(size, "a.", ""): {Text: "1"}}
		}),
		fragmentLimit("a sysctl's value", 4096, "4096 bytes", func(spec *fragment, size int) { spec.Sysctls = sysctls("a.", 1, letters(size)) }),
		fragmentLimit("a module's name", 55, "55 bytes", func(spec *fragment, size int) {
			spec.KernelModules = []v1alpha1.KernelModule{{Name: letters(size)}}
		}),
		fragmentLimit("a module's option", 4096, "4096 bytes", func(spec *fragment, size int) {
			spec.KernelModules = []v1alpha1.KernelModule{{Name: "a", Options: []string{spelt(size, "a=", "")}}}
		}),
		fragmentLimit("an account's name", 64, "64 bytes", func(spec *fragment, size int) {
			spec.SSHAuthorizedKeys = []v1alpha1.AuthorizedKeys{{User: letters(size), Keys: []string{publicKey}}}
		}),
		fragmentLimit("an SSH key", 8*kibibyte, "8 KiB", func(spec *fragment, size int) {
			spec.SSHAuthorizedKeys = []v1alpha1.AuthorizedKeys{{User: "a", Keys: []string{spelt(size, publicKey, "")}}}
		}),
		fragmentLimit("a mirror's URL", 1024, "1024 bytes", func(spec *fragment, size int) {
			spec.RegistryMirrors = []v1alpha1.RegistryMirror{{Registry: "a", Endpoints: []string{spelt(size, "https://mirror.test/", "")}}}
		}),
		fragmentLimit("extraCAs", 64*kibibyte, "64 KiB", func(spec *fragment, size int) { spec.ExtraCAs = authorities(size) }),
	}
}

func poolSizes() []limit {
	render := func(fragments []v1alpha1.Fragment) trial {
		return func() error {
			_, err := revision.Render(must(revision.Merge(fragments)), nil)

			return err
		}
	}
	// small returns fragments that each take about so many bytes of the size.
	small := func(bytes int, settings func(name string) v1alpha1.NodeSettings) input {
		return func(size int) trial {
			return render(many(size/bytes, func(name string) v1alpha1.Fragment {
				return v1alpha1.Fragment{Name: name, NodeSettings: settings(name)}
			}))
		}
	}

	return []limit{{
		name: "NodeConfig: all of a pool", size: 512 * kibibyte, refusal: "the limit is 512 KiB",
		input: func(size int) trial {
			fragments := many(size/(20*kibibyte), func(name string) v1alpha1.Fragment {
				files := []v1alpha1.File{{Path: "/" + name, Content: new(letters(18 * kibibyte))}}

				return v1alpha1.Fragment{Name: name, NodeSettings: v1alpha1.NodeSettings{Files: files}}
			})

			rendered, _ := revision.Render(fragments, nil)
			*fragments[0].Files[0].Content += letters(size - proto.Size(rendered))

			return render(fragments)
		},
		shapes: []shape{
			{"a sysctl in each fragment", small(64, func(name string) v1alpha1.NodeSettings {
				return v1alpha1.NodeSettings{Sysctls: sysctls(name+".", 1, "1234567890")}
			})},
			{"a key in each fragment", small(100, func(name string) v1alpha1.NodeSettings {
				return v1alpha1.NodeSettings{SSHAuthorizedKeys: []v1alpha1.AuthorizedKeys{{User: "a", Keys: []string{publicKey + name}}}}
			})},
		},
	}}
}

func sysctls(prefix string, count int, value string) map[string]v1alpha1.Scalar {
	all := map[string]v1alpha1.Scalar{}
	for _, name := range many(count, same) {
		all[prefix+name] = v1alpha1.Scalar{Text: value}
	}

	return all
}
