// Package providerid makes and compares the IDs that tie a Machine to its Node.
package providerid

import "strings"

// ForClaim returns the provider ID of an own host under one claim. It ends in the claim's ID, so
// that a Node left from an earlier claim never matches, and the last segment alone is unique.
func ForClaim(namespace, hostName, claimID string) string {
	return "hostler://" + namespace + "/" + hostName + "/" + claimID
}

// ForInstance returns the provider ID of an EC2 instance, as AWS's own cloud controller spells it.
func ForInstance(zone, instanceID string) string { return "aws:///" + zone + "/" + instanceID }

// InstanceOf returns the EC2 instance that an ID names, or nothing.
func InstanceOf(id string) string {
	if key := Key(id); strings.HasPrefix(key, "aws:/") {
		return key[strings.LastIndex(key, "/")+1:]
	}

	return ""
}

// OfHost reports whether the ID is that of some claim, past or present, on an own host.
func OfHost(id, namespace, hostName string) bool {
	return strings.HasPrefix(Key(id), Key(ForClaim(namespace, hostName, ""))+"/")
}

// Key returns the same string for every spelling of one provider ID. Case and the number of
// slashes do not count; every segment does.
func Key(id string) string {
	segments := strings.FieldsFunc(strings.ToLower(id), func(r rune) bool { return r == '/' })

	return strings.Join(segments, "/")
}

// Equal reports whether two provider IDs name one machine. An empty ID names none.
func Equal(a, b string) bool { return Key(a) != "" && Key(a) == Key(b) }
