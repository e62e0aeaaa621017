// Package yamlalias measures what aliases add to a document. The libraries bound how many values they add, but not how long those are.
package yamlalias

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// most keeps a sum from overflowing, and is far above every limit.
const most = 1 << 29

// allowance is what aliases may add to a document that the server reads.
const allowance = 16 << 10

// Check has to precede the decoding of YAML that a tenant or a cluster wrote. It leaves faults of syntax to that.
func Check(text []byte) error {
	var document yaml.Node

	if yaml.Unmarshal(text, &document) == nil && Growth(&document) > allowance {
		return fmt.Errorf("its YAML aliases add more than %d KiB; use fewer", allowance>>10)
	}

	return nil
}

// Growth returns about how many bytes a document would gain if its aliases were written out. It follows none of them.
func Growth(document *yaml.Node) int {
	var (
		growth   int
		anchored = map[*yaml.Node]int{}
		sizeOf   func(node *yaml.Node) int
	)

	sizeOf = func(node *yaml.Node) int {
		// An alias inside its own anchor counts for nothing: the libraries refuse it.
		if node.Kind == yaml.AliasNode {
			growth = min(growth+anchored[node.Alias], most)

			return anchored[node.Alias]
		}

		size := 1 + len(node.Value)
		for _, child := range node.Content {
			size = min(size+sizeOf(child), most)
		}

		if node.Anchor != "" {
			anchored[node] = size
		}

		return size
	}

	sizeOf(document)

	return growth
}
