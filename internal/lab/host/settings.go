package host

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"hostler.dev/hostler/internal/lab/network"
)

const units = "/etc/systemd/system/"

// maskedUnits would reach for the machine's kernel, devices or network, or only cost time.
var maskedUnits = []string{
	"apt-daily.timer",
	"apt-daily-upgrade.timer",
	"console-getty.service",
	"dev-hugepages.mount",
	"dpkg-db-backup.timer",
	"e2scrub_all.timer",
	"e2scrub_reap.service",
	"fstrim.timer",
	"getty.target",
	"proc-sys-fs-binfmt_misc.automount",
	"sys-fs-fuse-connections.mount",
	"sys-kernel-config.mount",
	"sys-kernel-debug.mount",
	"sys-kernel-tracing.mount",
	"systemd-binfmt.service",
	"systemd-journald-audit.socket",
	"systemd-modules-load.service",
	"systemd-pstore.service",
	"systemd-random-seed.service",
	"systemd-remount-fs.service",
	"systemd-sysctl.service",
}

var cloudInitUnits = []string{
	"cloud-init-local.service",
	"cloud-init.service",
	"cloud-config.service",
	"cloud-final.service",
}

// cloudInitSettings allow only a seed on disk, so that no metadata address is ever tried.
const cloudInitSettings = `datasource_list: [NoCloud]
network: {config: disabled}
locale: false
growpart: {mode: "off"}
resize_rootfs: false
`

// registrySettings name the lab's registry as the mirror of every other, and as the last resort too.
const registrySettings = `server = %[1]q

[host.%[1]q]
capabilities = ["pull", "resolve"]
`

type file struct{ path, content string }

type link struct{ path, target string }

func (h Host) files() []file {
	files := []file{
		{"/etc/machine-id", strings.ReplaceAll(uuid.NewString(), "-", "") + "\n"},
		{"/etc/hostname", h.Hostname + "\n"},
		{"/etc/hosts", fmt.Sprintf("127.0.0.1 localhost\n::1 localhost\n%s %s\n", h.Cards.Address, h.Hostname)},
		{"/etc/resolv.conf", fmt.Sprintf("nameserver %s\n", network.Gateway)},
		{"/etc/containerd/certs.d/_default/hosts.toml", fmt.Sprintf(registrySettings, "http://"+network.Registry.String())},
		{"/etc/cloud/cloud.cfg.d/99-lab.cfg", cloudInitSettings},
		{"/etc/systemd/system.conf.d/lab.conf", "[Manager]\nDefaultTimeoutStopSec=5s\n"},
		{"/etc/systemd/journald.conf.d/lab.conf", "[Journal]\nReadKMsg=no\nAudit=\nSystemMaxUse=256M\n"},
	}

	for _, unit := range cloudInitUnits {
		files = append(files, file{units + unit + ".d/lab.conf", "[Unit]\nConditionPathExists=/var/lib/cloud/seed/nocloud\n"})
	}

	return files
}

func links() []link {
	// With one data source listed, cloud-init's generator would start it whether or not there is a seed.
	links := []link{
		{"/etc/systemd/system-generators/cloud-init-generator", "/dev/null"},
		{units + "multi-user.target.wants/cloud-init.target", "/lib/systemd/system/cloud-init.target"},
	}

	for _, unit := range maskedUnits {
		links = append(links, link{units + unit, "/dev/null"})
	}

	return links
}
