package cloudconfig

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"hostler.dev/hostler/internal/yamlalias"
)

// maxKeys bounds one mapping, in which the library compares each key with every other.
const maxKeys = 64

// checkShape refuses what would cost far more to decode than its length. Aliases may add as many bytes as there is room.
func checkShape(text string, room int) error {
	var tree yaml.Node

	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&tree); err != nil && !errors.Is(err, io.EOF) {
		return err
	}

	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return errors.New("it has more than one YAML document")
	}

	if yamlalias.Growth(&tree) > room {
		return fmt.Errorf("with its aliases written out, %w", errTooLarge)
	}

	return checkKeys(&tree)
}

func checkKeys(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys {
		return fmt.Errorf("line %d begins a mapping of more than %d keys", node.Line, maxKeys)
	}

	seen := map[string]bool{}

	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if seen[child.Value] {
				return fmt.Errorf("line %d repeats a key", child.Line)
			}

			seen[child.Value] = true
		}

		if err := checkKeys(child); err != nil {
			return err
		}
	}

	return nil
}
