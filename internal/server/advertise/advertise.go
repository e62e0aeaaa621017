// Package advertise works out the URL at which hosts reach the gateway.
package advertise

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"
)

// URL returns the URL that was given. Without one, it is the address that the gateway listens on,
// or else that of the default route. Its port may be 0, for WithPort.
func URL(listen, given string) (*url.URL, error) {
	host, port, err := net.SplitHostPort(listen)
	if err != nil || !isPort(port) {
		return nil, fmt.Errorf("--listen %q is not an address such as :7443 or 192.0.2.1:7443", listen)
	}

	if given != "" {
		return parse(given, port)
	}

	if host == "" || net.ParseIP(host).IsUnspecified() {
		address, err := utilnet.ChooseHostInterface()
		if err != nil {
			return nil, fmt.Errorf("cannot tell how hosts reach this machine (%w); say it with --advertise https://ADDRESS:%s", err, port)
		}

		host = address.String()
	}

	return &url.URL{Scheme: "https", Host: net.JoinHostPort(host, port)}, nil
}

// WithPort puts the port that the kernel chose in the place of 0.
func WithPort(advertised *url.URL, listening net.Addr) *url.URL {
	if address, ok := listening.(*net.TCPAddr); ok && advertised.Port() == "0" {
		return &url.URL{Scheme: advertised.Scheme, Host: net.JoinHostPort(advertised.Hostname(), strconv.Itoa(address.Port))}
	}

	return advertised
}

// parse also takes a bare host, which gets the port that the gateway listens on.
func parse(given, port string) (*url.URL, error) {
	text := strings.TrimSuffix(given, "/")

	if !strings.Contains(text, "://") {
		if _, _, err := net.SplitHostPort(text); err != nil {
			text = net.JoinHostPort(strings.Trim(text, "[]"), port)
		}

		text = "https://" + text
	}

	parsed, err := url.Parse(text)
	if err != nil || *parsed != (url.URL{Scheme: "https", Host: parsed.Host}) || !canBeDialled(parsed) {
		return nil, fmt.Errorf("--advertise %q is not a URL such as https://hostler.example.com:7443, with no path", given)
	}

	return parsed, nil
}

func canBeDialled(address *url.URL) bool {
	if strings.HasSuffix(address.Host, ":") || address.Port() != "" && !isPort(address.Port()) {
		return false
	}

	if ip := net.ParseIP(address.Hostname()); ip != nil {
		return !ip.IsUnspecified()
	}

	return len(validation.IsDNS1123Subdomain(strings.ToLower(address.Hostname()))) == 0
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)

	return err == nil
}
