package gateway

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

var notInName = regexp.MustCompile(`[^a-z0-9-]+`)

// NodeName makes a name that suits a Node, and its hostname label, from any hostname. One that is
// too long is cut, and ends in a hash of the whole so that it stays distinct. A valid name is
// returned as it is. The result is empty if nothing usable is left.
func NodeName(hostname string) string {
	var parts []string

	for part := range strings.SplitSeq(strings.ToLower(hostname), ".") {
		if part = strings.Trim(notInName.ReplaceAllString(part, "-"), "-"); part != "" {
			parts = append(parts, part)
		}
	}

	name := strings.Join(parts, ".")
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}

	sum := sha256.Sum256([]byte(name))
	suffix := "-" + hex.EncodeToString(sum[:4])

	return strings.TrimRight(name[:validation.LabelValueMaxLength-len(suffix)], ".-") + suffix
}
