package cloudconfig

import (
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
	// markup matches a raw block, an expression, a statement or the start of one that never ends, in that order.
	markup = regexp.MustCompile(`(?s)\{%\s*raw\s*%\}(.*?)\{%\s*endraw\s*%\}|\{\{\s*(.*?)\s*\}\}|\{%.*?%\}|\{[{%]`)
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
// It stops at the first fault, since finding each may take a search to the end of the text.
func render(text string, host Host) (string, error) {
	if !templateHeader.MatchString(text) {
		return text, nil
	}

	var rendered strings.Builder

	for text = templateHeader.ReplaceAllString(text, "\n"); ; {
		at := markup.FindStringSubmatchIndex(text)
		if at == nil {
			return rendered.String() + text, nil
		}

		value, known := "", false

		if raw, name := at[2:4], at[4:6]; raw[0] >= 0 {
			value, known = text[raw[0]:raw[1]], true
		} else if name[0] >= 0 {
			value, known = host.variable(text[name[0]:name[1]])
		}

		if !known {
			return "", fmt.Errorf("the template %.60q is not supported; put it between {%% raw %%} and {%% endraw %%} if it is meant as text",
				text[at[0]:at[1]])
		}

		rendered.WriteString(text[:at[0]] + value)
		text = text[at[1]:]
	}
}
