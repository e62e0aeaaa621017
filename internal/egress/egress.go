// Package egress is the way out of a corporate network: a proxy, what goes around it, and certificate authorities to trust.
package egress

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// MaxAuthorityBytes bounds the extra certificate authorities.
const MaxAuthorityBytes = 64 << 10

var (
	proxyHost = regexp.MustCompile(`^[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?$`)
	exemption = regexp.MustCompile(`^(\*?\.)?[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?(:[0-9]{1,5})?$`)
)

// ParseProxy reads a proxy's URL. No error repeats it, since it may hold a password.
func ParseProxy(text string) (*url.URL, error) {
	proxy, err := url.Parse(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	if err != nil || proxy.Scheme != "http" && proxy.Scheme != "https" || strings.Trim(proxy.Path, "/")+proxy.RawQuery+proxy.Fragment != "" {
		return nil, errors.New("must be a URL such as http://proxy.example.com:3128, with any special character of a password percent-encoded")
	}

	if address, err := netip.ParseAddr(proxy.Hostname()); (err != nil || address.Zone() != "") && !proxyHost.MatchString(proxy.Hostname()) {
		return nil, errors.New("must name a host or an IP address, as in http://proxy.example.com:3128")
	}

	// Go would take port 80 for a missing one, and curl 1080.
	if port, err := strconv.ParseUint(proxy.Port(), 10, 16); err != nil || port == 0 {
		return nil, errors.New("must have a port, as in http://proxy.example.com:3128")
	}

	return &url.URL{Scheme: proxy.Scheme, User: proxy.User, Host: proxy.Host}, nil
}

// CheckExemption refuses what cannot be an entry of NO_PROXY.
func CheckExemption(entry string) error {
	_, prefixErr := netip.ParsePrefix(entry)
	address, addressErr := netip.ParseAddr(entry)

	if prefixErr == nil || addressErr == nil && address.Zone() == "" || exemption.MatchString(entry) {
		return nil
	}

	return errors.New("must be one name, domain, address or network, such as .example.com or 192.0.2.0/24")
}

// ParseAuthorities returns the certificates in a file as plain PEM. The file may have text around them, any line ends, or one certificate in DER.
func ParseAuthorities(content []byte) (string, error) {
	if len(content) > MaxAuthorityBytes {
		return "", fmt.Errorf("has more than %d KiB; give only your own authorities, since the system's are trusted too", MaxAuthorityBytes>>10)
	}

	if _, err := x509.ParseCertificate(content); err == nil {
		return encode(content), nil
	}

	var plain []byte

	for line := range bytes.FieldsFuncSeq(content, func(r rune) bool { return r == '\r' || r == '\n' || r == '\ufeff' }) {
		plain = append(append(plain, bytes.TrimSpace(line)...), '\n')
	}

	return certificatesIn(plain)
}

func certificatesIn(content []byte) (string, error) {
	var certificates []string

	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if strings.Contains(block.Type, "PRIVATE KEY") {
			return "", errors.New("holds a private key, which must stay with its owner; give only the certificates")
		}

		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return "", fmt.Errorf("has an entry, number %d, that is no certificate: %w", len(certificates)+1, err)
		}

		certificates = append(certificates, encode(block.Bytes))
	}

	// The decoder passes over a block that it cannot read.
	switch begun := bytes.Count(content, []byte("-----BEGIN")); {
	case begun == 0:
		return "", errors.New("holds no certificate; it must be PEM, in ASCII or UTF-8, with -----BEGIN CERTIFICATE-----")
	case begun != len(certificates):
		return "", errors.New("has a certificate that is damaged or cut short")
	default:
		return strings.Join(certificates, ""), nil
	}
}

func encode(certificate []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
}
