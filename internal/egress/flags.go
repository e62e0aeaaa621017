package egress

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/pflag"
)

// privateNetworks are where clusters on own hosts usually are.
var privateNetworks = []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "fc00::/7"}

// Flags are what a command was told.
type Flags struct {
	proxy, authorities string
	exempt             []string
}

// Settings are checked flags.
type Settings struct {
	// Proxy is nil if there is none.
	Proxy  *url.URL
	Exempt []string
	// Authorities are in PEM.
	Authorities string
}

// AddTo adds --proxy and --extra-ca. The purpose follows "the proxy through which".
func (f *Flags) AddTo(flags *pflag.FlagSet, purpose string) {
	flags.StringVar(&f.proxy, "proxy", "", "the `URL` of the proxy through which "+purpose)
	flags.StringVar(&f.authorities, "extra-ca", "", "a `FILE` of certificate authorities to trust beside the system's")
}

// AddExemptionsTo adds --no-proxy. What is exempt anyway follows "beside".
func (f *Flags) AddExemptionsTo(flags *pflag.FlagSet, anyway string) {
	flags.StringSliceVar(&f.exempt, "no-proxy", nil, "names, domains and networks to reach directly, beside "+anyway)
}

// Read checks the flags, and reads the file that they name.
func (f *Flags) Read() (settings Settings, err error) {
	if f.proxy != "" {
		if settings.Proxy, err = ParseProxy(f.proxy); err != nil {
			return settings, fmt.Errorf("--proxy %w", err)
		}
	}

	for _, entry := range f.exempt {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}

		if err := CheckExemption(entry); err != nil {
			return settings, fmt.Errorf("--no-proxy %q %w", entry, err)
		}

		settings.Exempt = append(settings.Exempt, entry)
	}

	if f.authorities != "" {
		settings.Authorities, err = readAuthorities(f.authorities)
	}

	return settings, err
}

func readAuthorities(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("--extra-ca: %w", err)
	}
	defer func() { _ = file.Close() }()

	content, err := io.ReadAll(io.LimitReader(file, MaxAuthorityBytes+1))
	if err != nil {
		return "", fmt.Errorf("--extra-ca: %w", err)
	}

	authorities, err := ParseAuthorities(content)
	if err != nil {
		return "", fmt.Errorf("--extra-ca %s %w", path, err)
	}

	return authorities, nil
}

// Adopt makes the flags hold for this process and its children, and keeps the authorities at a path. It goes through
// the environment, the only way into Cluster API's clients. Go reads that once, so this has to precede any request.
func (f *Flags) Adopt(path string) error {
	settings, err := f.Read()
	if err != nil {
		return err
	}

	exempt := strings.Join(slices.Concat([]string{cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"), "localhost")}, settings.Exempt,
		privateNetworks), ",")
	variables := map[string]string{"NO_PROXY": exempt, "no_proxy": exempt}

	if settings.Proxy != nil {
		for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"} {
			variables[name] = settings.Proxy.String()
		}
	}

	if settings.Authorities != "" {
		// Go reads the system's folders of certificates beside this one file.
		variables["SSL_CERT_FILE"] = path
		err = store(path, settings.Authorities)
	}

	for name, value := range variables {
		err = errors.Join(err, os.Setenv(name, value))
	}

	return err
}

// store adds the authorities to those of a file that the environment names already.
func store(path, authorities string) error {
	var named []byte

	if other := os.Getenv("SSL_CERT_FILE"); other != "" && other != path {
		// Go too passes over one that it cannot read.
		named, _ = os.ReadFile(other)
	}

	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}

	return renameio.WriteFile(path, append([]byte(authorities), named...), 0o644)
}
