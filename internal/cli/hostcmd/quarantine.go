package hostcmd

import "strings"

// quarantineHint goes below a list of hosts. It is empty if none of them is quarantined.
func quarantineHint(hosts []summary) string {
	var names []string

	for _, host := range hosts {
		if host.Quarantined {
			names = append(names, host.Name)
		}
	}

	if len(names) == 0 {
		return ""
	}

	return "Quarantined: " + strings.Join(names, ", ") + ". Such a host keeps the data of a machine that is gone, and no cluster takes it " +
		"until `hostler host release NAME` wipes that."
}
