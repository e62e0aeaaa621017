package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	yamlnodes "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/internal/yamlalias"
)

// MaxFaults bounds what one refusal lists. Finding the line of each takes a search.
const MaxFaults = 20

const maxListDepth = 4

// foreignEscapes are those that JSON has and the YAML library refuses. What takes their place serves only to find lines.
var foreignEscapes = strings.NewReplacer(`\\`, `\\`, `\/`, `/`, `\ud`, `\u0`, `\uD`, `\u0`)

// Object is one object of a file, of any kind.
type Object struct {
	metav1.TypeMeta

	encoded json.RawMessage
	place   place
}

// parse reads a document twice. The values come from kubectl's library, to which `yes` is true, and the lines from one that keeps them.
func (r *Reader) parse(document []byte, start place) ([]Object, error) {
	var tree yamlnodes.Node

	layout, isJSON := string(document), json.Valid(document)
	if isJSON {
		layout = foreignEscapes.Replace(layout)
	}

	decoder := yamlnodes.NewDecoder(strings.NewReader(layout))
	if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, start.syntaxError(err)
	}

	if err := decoder.Decode(&yamlnodes.Node{}); err == nil {
		return nil, start.errorf("", "more than one document follows; put a line of --- between them, and end lines with LF or CRLF")
	} else if !errors.Is(err, io.EOF) {
		return nil, start.syntaxError(err)
	}

	if r.bytes += yamlalias.Growth(&tree); r.bytes > MaxBytes {
		return nil, start.errorf("", "with its aliases written out, the input has more than %d MiB; use fewer", MaxBytes>>20)
	}

	start.node = tree.Content[0]
	if err := start.checkKeys(start.node); err != nil {
		return nil, err
	}

	if isJSON {
		return objectsOf(document, start, 0)
	}

	encoded, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, start.syntaxError(err)
	}

	return objectsOf(encoded, start, 0)
}

// objectsOf opens lists.
func objectsOf(encoded json.RawMessage, at place, depth int) ([]Object, error) {
	if string(bytes.TrimSpace(encoded)) == "null" {
		return nil, nil
	}

	var head struct {
		metav1.TypeMeta `json:",inline"`

		Items []json.RawMessage `json:"items"`
	}

	if err := strictjson.UnmarshalCaseSensitivePreserveInts(encoded, &head); err != nil || head.Kind == "" || head.APIVersion == "" {
		return nil, at.errorf("", "this is no Kubernetes object, which has an apiVersion and a kind")
	}

	if !strings.HasSuffix(head.Kind, "List") {
		return []Object{{TypeMeta: head.TypeMeta, encoded: encoded, place: at}}, nil
	}

	if depth == maxListDepth {
		return nil, at.errorf("", "Lists are nested more than %d deep; put their items in one", maxListDepth)
	}

	var all []Object

	items := at.below("items")

	for i, item := range head.Items {
		objects, err := objectsOf(item, items.item(i), depth+1)
		if err != nil {
			return nil, err
		}

		all = append(all, objects...)
	}

	return all, nil
}

// Where names the file and the line of a field, such as spec.files[0].path, or of the nearest that is there.
func (o Object) Where(path string) string { return o.place.below(path).String() }

// Decode refuses fields that the type does not have. No error repeats a value, which may be secret.
func (o Object) Decode(into runtime.Object) error {
	blank := into.DeepCopyObject()

	unknown, err := strictjson.UnmarshalStrict(o.encoded, into)
	if err != nil {
		path := strings.TrimPrefix(culprit(o.encoded, func(part json.RawMessage) bool {
			return strictjson.UnmarshalCaseSensitivePreserveInts(part, blank.DeepCopyObject()) != nil
		}), ".")

		return o.place.errorf(path, "%s: %s", path, expectation(err))
	}

	unknown = unknown[:min(len(unknown), MaxFaults)]

	for i, fault := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](fault); ok {
			unknown[i] = o.place.errorf(field.FieldPath(), "%v in a %s; check its spelling and its indentation", fault, o.Kind)
		}
	}

	return errors.Join(unknown...)
}

func expectation(err error) string {
	_, wanted, mistyped := strings.Cut(err.Error(), " of type ")

	switch {
	case strings.Contains(err.Error(), "base64") || wanted == "[]uint8":
		return "must be text in base64"
	case wanted == "bool":
		return "must be true or false, without quotes"
	case strings.HasPrefix(wanted, "[]"):
		return "must be a list"
	case wanted == "string" || !mistyped:
		return "must be text; put it in quotes"
	case strings.Contains(wanted, "int") && !strings.Contains(wanted, "."):
		return "must be a whole number"
	default:
		return "must have fields of its own, as NAME: VALUE"
	}
}

// culprit returns the path of the part of a value that fails to decode even when it stands alone. The decoder's errors have no index.
func culprit(value json.RawMessage, fails func(json.RawMessage) bool) string {
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
	)

	if json.Unmarshal(value, &fields) == nil && !fails([]byte("{}")) {
		for name, field := range fields {
			quoted, _ := json.Marshal(name) // Text always encodes.
			if alone := func(part json.RawMessage) bool { return fails(fmt.Appendf(nil, "{%s:%s}", quoted, part)) }; alone(field) {
				return "." + name + culprit(field, alone)
			}
		}
	}

	if json.Unmarshal(value, &items) == nil && !fails([]byte("[]")) {
		for i, item := range items {
			if alone := func(part json.RawMessage) bool { return fails(fmt.Appendf(nil, "[%s]", part)) }; alone(item) {
				return fmt.Sprintf("[%d]%s", i, culprit(item, alone))
			}
		}
	}

	return ""
}
