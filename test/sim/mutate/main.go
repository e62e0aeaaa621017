// Command mutate shows that the simulator bites: it takes one guard at a time out of the product, and requires a seed to fail for that.
//
// It builds with go's -overlay, and so changes no file. Run it from the repository's root, with the names of mutations or with none for all.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var all = slices.Concat(mutations, scalingMutations, cloudMutations, dayTwoMutations)

var failure = regexp.MustCompile(`(seed \d+:|FAILURE) .*`)

func main() {
	names, survivors, tried := os.Args[1:], 0, 0

	for _, mutation := range all {
		if len(names) > 0 && !slices.Contains(names, mutation.name) {
			continue
		}

		tried++

		if found, err := mutation.hunt(); err != nil {
			survivors++

			fmt.Printf("MISSED %s: %v\n", mutation.name, err)
		} else {
			fmt.Printf("found  %s: %s\n", mutation.name, found)
		}
	}

	if tried < len(names) {
		fmt.Println("Not every name is that of a mutation; see test/sim/mutate.")
	}

	if survivors > 0 || tried < len(names) {
		os.Exit(1)
	}
}

// hunt returns a failure of the expected kind among the first few of the fixed seeds. One missing guard can show in several ways.
func (m mutation) hunt() (string, error) {
	folder, err := os.MkdirTemp("", "hostler-mutate")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(folder) }()

	overlay, err := m.writeOverlay(folder)
	if err != nil {
		return "", err
	}

	output, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-ldflags", "-s -w", "-count", "1",
		"./test/sim", "-run", "^"+cmp.Or(m.scenario, "TestSeeds")+"$", "-failures", "5").CombinedOutput()

	found := failure.FindAllString(string(output), -1)
	expected := slices.IndexFunc(found, func(text string) bool {
		return slices.ContainsFunc(m.breaks, func(rule string) bool { return strings.Contains(text, " "+rule+":") })
	})

	switch {
	case err == nil:
		return "", errors.New("every seed passes")
	case len(found) == 0:
		return "", fmt.Errorf("%w\n%s", err, output)
	case expected < 0:
		return "", fmt.Errorf("it fails for another reason: %s", found[0])
	default:
		return found[expected], nil
	}
}

func (m mutation) writeOverlay(folder string) (string, error) {
	overlay := struct{ Replace map[string]string }{map[string]string{}}

	for _, edit := range m.edits {
		source, edited := overlay.Replace[edit.file]
		if !edited {
			source, overlay.Replace[edit.file] = edit.file, filepath.Join(folder, strings.ReplaceAll(edit.file, "/", "_"))
		}

		content, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}

		if count := bytes.Count(content, []byte(edit.guard)); count != 1 {
			return "", fmt.Errorf("%s has %q %d times; bring the mutation up to date", edit.file, edit.guard, count)
		}

		if err := os.WriteFile(overlay.Replace[edit.file], bytes.Replace(content, []byte(edit.guard), []byte(edit.without), 1), 0o600); err != nil {
			return "", err
		}
	}

	encoded, err := json.Marshal(overlay)
	path := filepath.Join(folder, "overlay.json")

	return path, errors.Join(err, os.WriteFile(path, encoded, 0o600))
}
