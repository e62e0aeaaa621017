package revision

import (
	"encoding/json"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
)

// maxKeyBytes is the longest line that sshd is documented to read.
const maxKeyBytes = 8 << 10

var (
	kubeletType = map[string]string{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}

	reservedKubeletFields = map[string]string{
		"providerID":               "it ties the Node to its Machine",
		"registerNode":             "a Machine needs its Node",
		"cgroupDriver":             "it has to agree with containerd's",
		"containerRuntimeEndpoint": "Hostler runs the node's containerd",
		"staticPodPath":            "kubeadm keeps the control plane in /etc/kubernetes/manifests, where your own pods may go too",
		"healthzPort":              "the agent asks there whether the kubelet has survived a change",
		"healthzBindAddress":       "the agent asks there whether the kubelet has survived a change",
	}
)

// validateKubelet leaves the values to the kubelet: one that it cannot run with is rolled back.
func validateKubelet(settings *runtime.RawExtension, at *field.Path) (faults field.ErrorList) {
	if settings == nil {
		return nil
	}

	if faults := validateSize(len(settings.Raw), at); faults != nil {
		return faults
	}

	var fields map[string]json.RawMessage
	if json.Unmarshal(settings.Raw, &fields) != nil {
		return withhold(at, "must hold fields of the kubelet's configuration file, such as maxPods: 200")
	}

	for _, name := range slices.Sorted(maps.Keys(fields)) {
		alone, _ := json.Marshal(map[string]json.RawMessage{name: fields[name]}) // It was JSON a moment ago.

		switch err := nodeshape.CheckKubeletFields(alone); {
		case len(name) > maxNameBytes:
			faults = append(faults, withhold(at, "has a name that is too long for any field")...)
		case err != nil:
			faults = append(faults, withhold(at.Child(name), err.Error()+"; names, with their case, and types are those of a KubeletConfiguration")...)
		case reservedKubeletFields[name] != "":
			faults = append(faults, field.Forbidden(at.Child(name), "is Hostler's to set, since "+reservedKubeletFields[name]+"; leave it out"))
		case kubeletType[name] != "" && string(fields[name]) != strconv.Quote(kubeletType[name]):
			faults = append(faults, withhold(at.Child(name), "must be "+kubeletType[name]+", or left out")...)
		}
	}

	return faults
}

func validateKeys(keys v1alpha1.AuthorizedKeys, at *field.Path) field.ErrorList {
	return slices.Concat(
		accountTooLong(at.Child("user"), keys.User),
		refuseIf(!accountName.MatchString(keys.User), at.Child("user"), keys.User, "must be the name of a user on the host, such as root"),
		each(keys.Keys, maxItems, at.Child("keys"), validateKey),
	)
}

func validateKey(key string, at *field.Path) field.ErrorList {
	switch key = strings.TrimSpace(key); {
	case strings.Contains(key, "PRIVATE KEY") || strings.HasPrefix(key, "PuTTY-User-Key-File"):
		return withhold(at, "is a private key, which must stay with its owner; give the public one, from the file that ends in .pub")
	case len(key) > maxKeyBytes || strings.ContainsFunc(key, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }):
		return withhold(at, "must be one line of at most 8 KiB; give each key an entry of its own")
	}

	if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key)); err != nil {
		return withhold(at, "is not a public key as authorized_keys has them, such as ssh-ed25519 AAAA... name; copy the whole line of the .pub file")
	}

	return nil
}

func validateMirror(mirror v1alpha1.RegistryMirror, at *field.Path) field.ErrorList {
	faults := each(mirror.Endpoints, maxEntries, at.Child("endpoints"), validateEndpoint)

	switch {
	case len(mirror.Endpoints) == 0:
		faults = field.ErrorList{field.Required(at.Child("endpoints"), "needs a URL, such as https://mirror.example.com")}
	case faults == nil:
		faults = distinct(mirror.Endpoints, at.Child("endpoints"), func(endpoint string) string { return endpoint })
	}

	if mirror.Registry != "_default" && !isHostPort(mirror.Registry) {
		faults = append(faults, withhold(at.Child("registry"),
			"must be a host in lower case with an optional port, such as docker.io or registry.example.com:5000, or _default for all")...)
	}

	if fault := pathFault(mirror.CAFile); mirror.CAFile != "" && fault != "" {
		faults = append(faults, refuse(at.Child("caFile"), mirror.CAFile, fault)...)
	}

	return faults
}

// validateEndpoint repeats no URL, since one that is malformed may still hold a password.
func validateEndpoint(endpoint string, at *field.Path) field.ErrorList {
	switch parsed, err := url.Parse(endpoint); {
	case err == nil && parsed.User != nil:
		return withhold(at, "must hold no credentials, which anybody on the node could read; put them in "+kubeletCredentials+", from a Secret")
	case len(endpoint) > maxPathBytes:
		return tooLong(at, endpoint, maxPathBytes)
	case err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" ||
		!isHostPort(strings.ToLower(parsed.Host)) || strings.ContainsAny(endpoint, "?# "):
		return withhold(at, "must be a URL with http or https and no query, such as https://mirror.example.com:5000")
	default:
		return nil
	}
}

func isHostPort(text string) bool {
	host := text

	if colon := strings.LastIndexByte(text, ':'); colon > strings.LastIndexByte(text, ']') {
		if port, err := strconv.ParseUint(text[colon+1:], 10, 16); err != nil || port == 0 {
			return false
		}

		host = text[:colon]
	}

	if strings.HasPrefix(host, "[") {
		address, err := netip.ParseAddrPort(host + ":1")

		return err == nil && address.Addr().Zone() == ""
	}

	return len(text) <= maxNameBytes && len(validation.IsDNS1123Subdomain(host)) == 0
}
