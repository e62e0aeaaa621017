//go:build e2e

package e2e_test

import (
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ownersSetup gives a host things of its own that a careless clean-up would take along. All of it survives a reboot.
const ownersSetup = `
mkdir -p /etc/kubernetes /opt/cni/bin /etc/containerd
echo "the owner's" > /etc/kubernetes/notes.txt
echo "the owner's" > /opt/cni/bin/bridge
cat > /etc/systemd/system/owner.service <<UNIT
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/sbin/iptables -A INPUT -p tcp --dport 2222 -j DROP
ExecStart=/usr/sbin/ip link add owner0 type bridge
[Install]
WantedBy=multi-user.target
UNIT
systemctl enable --quiet --now owner.service
`

// survey prints all that a release has to put back. It leaves out the agent's own folder, the
// system's logs and run-time state, and /srv, where the tests' workloads store things.
const survey = `
echo '# files'
find / /var/lib -xdev \( -path /var/lib/hostler -o -path /var/log/journal -o -path /var/lib/systemd -o -path /srv -o -path /tmp \
	-o -path /var/tmp \) -prune -o -type d -printf '%p %y %m %U\n' -o -path '/var/log/?tmp' -o -printf '%p %y %m %U %s %l\n' | sort -u
find /run -maxdepth 1 | sort
find /etc /opt /usr/local -type f ! -name hostname -exec sha256sum {} + | sort -k 2
echo '# units'
systemctl list-unit-files --no-legend --plain
systemctl list-units --no-legend --plain --type=service,slice,scope,mount --state=active,failed | cut -d ' ' -f 1 | grep -v '^system-'
echo '# processes'
processes=$(ps -e -o stat=,comm=)
echo "$processes" | awk '$1 !~ /Z/ { print $2 }' | sort -u
echo '# sysctls'
sysctl net vm.overcommit_memory vm.panic_on_oom kernel.panic kernel.panic_on_oops kernel.keys 2>/dev/null | grep -v 'nf_conntrack_count\|_key\|secret'
echo '# mounts'
cut -d ' ' -f 5 /proc/1/mountinfo | sort
echo '# cgroups'
find /sys/fs/cgroup -name 'kubepods*'
echo '# network'
ip -brief link | awk '{ sub(/@.*/, "", $1); print $1 }'
ip -4 route
ip netns
echo '# firewall'
for save in iptables-nft-save ip6tables-nft-save iptables-legacy-save; do $save; done 2>/dev/null | grep '^-A\|^:.* - ' || true
`

func (l lab) fingerprint(host string) []string {
	l.t.Helper()

	lines := strings.Split(l.on(host, survey), "\n")
	require.Greater(l.t, len(lines), 5000, "the survey missed the root filesystem")

	return lines
}

func (l lab) assertAsBefore(host string, before []string) {
	l.t.Helper()

	assert.Empty(l.t, cmp.Diff(before, l.fingerprint(host)), "%s is not as it was (-before +after)", host)
}
