package revision

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/egress"
	"hostler.dev/hostler/internal/wire"
)

// What the proxy and the extra authorities become.
const (
	ProxyFile       = "/etc/hostler/proxy.env"
	AuthorityFolder = "/etc/hostler/ca.d"

	proxyDropIn     = UnitFolder + "/" + configplan.ContainerdUnit + ".d/20-hostler-proxy.conf"
	authorityDropIn = UnitFolder + "/" + configplan.ContainerdUnit + ".d/20-hostler-ca.conf"
)

func restartRuntime(daemonReload bool) *wire.Effect {
	return &wire.Effect{DaemonReload: daemonReload, TryRestart: []string{configplan.ContainerdUnit}}
}

// ownRanges lists what a cluster's nodes never reach through a proxy. CNI plugins get containerd's environment, and some call the API.
func (p Pool) ownRanges() []string {
	network := p.Cluster.Spec.ClusterNetwork
	pods, services := network.Pods.CIDRBlocks, network.Services.CIDRBlocks

	if len(pods) == 0 {
		pods = []string{v1alpha1.DefaultPodSubnet}
	}

	if len(services) == 0 {
		services = []string{v1alpha1.DefaultServiceSubnet}
	}

	ranges := slices.Concat([]string{"localhost", "127.0.0.0/8", "::1", ".svc", "." + cmp.Or(network.ServiceDomain, "cluster.local")}, pods, services)

	// The Cluster's own endpoint appears only after init, when a change would restart containerd for nothing.
	if p.Site != nil {
		ranges = slices.Concat(ranges, p.Site.Spec.NodeNetworks, []string{p.Site.Spec.VirtualIP, p.Site.Spec.ControlPlaneEndpoint.Host})
	}

	return slices.DeleteFunc(ranges, func(entry string) bool { return egress.CheckExemption(entry) != nil })
}

// addProxy keeps the URL out of the unit, whose environment any user of the host can ask systemd for.
func (d *draft) addProxy(proxy *v1alpha1.Proxy, secrets Secrets) {
	if proxy == nil || proxy.URL == "" && proxy.URLFrom == nil {
		return
	}

	file, text := &wire.ManagedFile{Path: ProxyFile, Mode: privateMode, Secret: proxy.URLFrom != nil}, []byte(proxy.URL)

	if proxy.URLFrom != nil {
		// Admission renders without Secrets.
		if text = secrets[proxy.URLFrom.SecretKeyRef]; secrets == nil {
			return
		}
	}

	parsed, err := egress.ParseProxy(string(text))
	if err != nil {
		d.failf("the NodeConfig %s: the proxy %w", d.fragment, err)

		return
	}

	// A URL has its quotes percent-encoded, and an exemption has none.
	file.Content = []byte(heading + "HTTP_PROXY='" + parsed.String() + "'\nHTTPS_PROXY='" + parsed.String() + "'\n" +
		"NO_PROXY='" + strings.Join(proxy.NoProxy, ",") + "'\n")

	d.add(&wire.Item{Kind: &wire.Item_File{File: file}, Effect: restartRuntime(false)})
	d.addFile(proxyDropIn, heading+"[Service]\nEnvironmentFile="+ProxyFile+"\n", restartRuntime(true))
}

// addAuthorities names the file by its content, so that two fragments can each bring some, and either can be renamed.
func (d *draft) addAuthorities(given string) {
	if given == "" {
		return
	}

	authorities, err := egress.ParseAuthorities([]byte(given))
	if err != nil {
		d.failf("the NodeConfig %s: extraCAs %w", d.fragment, err)

		return
	}

	sum := sha256.Sum256([]byte(authorities))

	d.addOnce(fmt.Sprintf("%s/%x.pem", AuthorityFolder, sum[:6]), authorities, restartRuntime(false))
	d.addOnce(authorityDropIn, heading+"[Service]\nEnvironment=SSL_CERT_DIR="+AuthorityFolder+":/etc/ssl/certs:/etc/pki/tls/certs\n",
		restartRuntime(true))
}

func (d *draft) addOnce(path, content string, effect *wire.Effect) {
	if d.items[configplan.Key(&wire.Item{Kind: &wire.Item_File{File: &wire.ManagedFile{Path: path}}})] == nil {
		d.addFile(path, content, effect)
	}
}

func validateProxy(proxy *v1alpha1.Proxy, at *field.Path) field.ErrorList {
	if proxy == nil {
		return nil
	}

	faults := each(proxy.NoProxy, maxItems, at.Child("noProxy"), func(entry string, at *field.Path) field.ErrorList {
		if err := egress.CheckExemption(entry); err != nil {
			return refuse(at, entry, err.Error())
		}

		return nil
	})

	switch parsed, err := egress.ParseProxy(proxy.URL); {
	case proxy.URL != "" && proxy.URLFrom != nil:
		return append(faults, withhold(at, "has both url and urlFrom; keep one")...)
	case proxy.URL == "" && proxy.URLFrom == nil && len(proxy.NoProxy) > 0:
		return append(faults, withhold(at, "has noProxy, but neither url nor urlFrom; it replaces an earlier fragment's proxy as a whole")...)
	case proxy.URL == "":
		return faults
	case err != nil:
		return append(faults, withhold(at.Child("url"), err.Error())...)
	case parsed.User != nil:
		return append(faults, withhold(at.Child("url"), "must hold no credentials, which any viewer could read; put it in a Secret, and use urlFrom")...)
	default:
		return faults
	}
}

func validateAuthorities(given string, at *field.Path) field.ErrorList {
	if _, err := egress.ParseAuthorities([]byte(given)); given != "" && err != nil {
		return withhold(at, err.Error())
	}

	return nil
}
