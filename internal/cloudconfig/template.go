package cloudconfig

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Host is what a template may ask about. None of it needs quoting in YAML or in a shell.
type Host struct {
	Name, Address, ProviderID string
}

var (
	templateHeader = regexp.MustCompile(`(?i)^## *template: *jinja[ \t\r]*\n`)
	// markup matches a raw block, an expression or a statement, in that order.
	markup = regexp.MustCompile(`(?s)\{%\s*raw\s*%\}(.*?)\{%\s*endraw\s*%\}|\{\{\s*(.*?)\s*\}\}|\{%.*?%\}`)
)

func (h Host) variable(name string) (value string, known bool) {
	switch name {
	case "ds.meta_data.hostname", "ds.meta_data.local_hostname", "v1.local_hostname", "local_hostname":
		return h.Name, true
	case "ds.meta_data.local_ipv4":
		return h.Address, true
	case "ds.meta_data.provider_id":
		return h.ProviderID, true
	default:
		return "", false
	}
}

// render fills in a Jinja template's variables. The header's line stays, empty, so that an error's line number holds.
func render(text string, host Host) (rendered string, err error) {
	if !templateHeader.MatchString(text) {
		return text, nil
	}

	rendered = markup.ReplaceAllStringFunc(templateHeader.ReplaceAllString(text, "\n"), func(found string) string {
		parts := markup.FindStringSubmatch(found)
		if strings.HasPrefix(found, "{%") && strings.Contains(found, "endraw") {
			return parts[1]
		}

		value, known := host.variable(parts[2])
		if !known {
			err = cmp.Or(err, fmt.Errorf("the template %.60q is not supported; put it between {%% raw %%} and {%% endraw %%} if it is meant as text", found))
		}

		return value
	})

	return rendered, err
}
