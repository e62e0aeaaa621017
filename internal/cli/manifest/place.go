package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	yamlnodes "go.yaml.in/yaml/v3"
)

var (
	syntaxMessage = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// repeatedInput matches the end of the messages that quote the input, which may be secret.
	repeatedInput = regexp.MustCompile("(?:: |`|(anchor) ').*")
)

// place is a value in a file.
type place struct {
	file string
	// offset counts the lines before the document, in which line is that of the value's key.
	offset, line int
	node         *yamlnodes.Node
}

func (p place) String() string {
	line := p.line
	if line == 0 && p.node != nil {
		line = p.node.Line
	}

	return fmt.Sprintf("%s, line %d", p.file, p.offset+max(line, 1))
}

func (p place) errorf(path, format string, arguments ...any) error {
	return fmt.Errorf("%s: %s", p.below(path), fmt.Sprintf(format, arguments...))
}

func (p place) syntaxError(err error) error {
	parts := syntaxMessage.FindStringSubmatch(err.Error())
	p.line, _ = strconv.Atoi(parts[1])

	cause := repeatedInput.ReplaceAllString(parts[2], "$1")

	return p.errorf("", "this is not valid YAML, here or just below: %s", strings.TrimSpace(cause))
}

// below follows a path as far as the file has it. Keys may hold dots, so the path cannot be split beforehand.
func (p place) below(path string) place {
	if path = strings.TrimPrefix(path, "."); p.node == nil || path == "" {
		return p
	}

	node := cmp.Or(p.node.Alias, p.node)
	best, remainder := p, path

	for i, child := range node.Content {
		spellings, value := []string{fmt.Sprintf("[%d]", i)}, child

		if node.Kind == yamlnodes.MappingNode {
			if i%2 == 1 {
				continue
			}

			spellings, value = []string{child.Value, "[" + child.Value + "]"}, node.Content[i+1]
		}

		for _, spelling := range spellings {
			if rest, found := strings.CutPrefix(path, spelling); found && len(rest) < len(remainder) && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				best.node, best.line, remainder = value, child.Line, rest
			}
		}
	}

	if remainder == path {
		return p
	}

	return best.below(remainder)
}

// item is below for one of a list, without the search.
func (p place) item(index int) place {
	if p.node.Kind == yamlnodes.SequenceNode && index < len(p.node.Content) {
		p.node, p.line = p.node.Content[index], 0
	}

	return p
}

// checkKeys refuses a key that comes twice, of which kubectl would silently keep the last.
func (p place) checkKeys(node *yamlnodes.Node) error {
	lines := map[string]int{}

	for i, child := range node.Content {
		if node.Kind == yamlnodes.MappingNode && i%2 == 0 && child.Kind == yamlnodes.ScalarNode {
			if first, seen := lines[child.Value]; seen {
				p.line = child.Line

				return p.errorf("", "the field %q is also in line %d; keep one, or put a line of --- between two objects", child.Value, p.offset+first)
			}

			lines[child.Value] = child.Line
		}

		if err := p.checkKeys(child); err != nil {
			return err
		}
	}

	return nil
}
