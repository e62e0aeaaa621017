package server

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// advertisedURL returns the URL at which hosts reach the gateway. Without one, it is the address
// that the gateway listens on, or else that of the default route. Its port may be 0, for withPort.
func advertisedURL(listen, given string) (*url.URL, error) {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return nil, fmt.Errorf("--listen %q is not an address such as :7443 or 192.0.2.1:7443", listen)
	}

	if given != "" {
		return parseAdvertised(given, port)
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

// parseAdvertised also takes a bare host, which gets the port that the gateway listens on.
func parseAdvertised(given, port string) (*url.URL, error) {
	text := given

	if !strings.Contains(text, "://") {
		if _, _, err := net.SplitHostPort(text); err != nil {
			text = net.JoinHostPort(strings.Trim(text, "[]"), port)
		}

		text = "https://" + text
	}

	parsed, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || parsed.Hostname() == "" || *parsed != (url.URL{Scheme: "https", Host: parsed.Host}) || net.ParseIP(parsed.Hostname()).IsUnspecified() {
		return nil, fmt.Errorf("--advertise %q is not a URL such as https://hostler.example.com:7443, with no path", given)
	}

	return parsed, nil
}

// withPort puts the port that the kernel chose in the place of 0.
func withPort(advertised *url.URL, listening net.Addr) *url.URL {
	if address, ok := listening.(*net.TCPAddr); ok && advertised.Port() == "0" {
		return &url.URL{Scheme: advertised.Scheme, Host: net.JoinHostPort(advertised.Hostname(), strconv.Itoa(address.Port))}
	}

	return advertised
}
