package gateway

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"
)

func TestAHostnameBecomesANodeName(t *testing.T) {
	for hostname, name := range map[string]string{
		"node-1.example.com": "node-1.example.com", "Rack_7..Lyon.": "rack-7.lyon", "-a-.-b-": "a.b", "___": "", "": "",
	} {
		assert.Equal(t, name, NodeName(hostname), hostname)
	}
}

func TestALongHostnameIsValidWhereverItIsCut(t *testing.T) {
	for dot := 50; dot < 66; dot++ {
		name := NodeName(strings.Repeat("a", dot) + "." + strings.Repeat("b", 20))

		assert.Empty(t, validation.IsDNS1123Subdomain(name), name)
		assert.LessOrEqual(t, len(name), validation.LabelValueMaxLength)
		assert.Equal(t, name, NodeName(name), "an agent asks again for the name that it got")
	}
}
