package revision_test

import (
	"strings"
	"testing"

	"hostler.dev/hostler/internal/revision"
)

const fileAtPath = "files: [{path: %q, content: a}]"

func TestAPathIsAbsoluteAndPlain(t *testing.T) {
	assertFaults(t, fileAtPath, map[string]string{
		"/etc/a b/é..conf": "",

		"": "absolute", "etc/motd": "absolute", "~/.profile": "absolute", "/etc/../etc/motd": "climb", "/..": "climb",
		"/etc//motd": "write /etc/motd", "/etc/./motd": "write /etc/motd", "/": "slash", "/etc/a/": "slash", "/etc/motd ": "space",
		"/etc/a\nb": "cannot be seen", "/etc/a\x00": "cannot be seen", "/etc/a\u200b": "cannot be seen",
		"/" + strings.Repeat("a", 256): "too long", strings.Repeat("/a", 600): "too long",
	})
}

func TestAPathThatAnotherOwnsIsRefusedByEveryNameThatItHas(t *testing.T) {
	for cause, paths := range map[string]string{
		"": `/etc/kubernetes/audit-policy.yaml /etc/kubernetes/cloud.conf /etc/kubernetes/manifests/mine.yaml /etc/kubernetes/pki.txt
			/var/lib/kubelet/seccomp/a.json /var/lib/kubelet/config.json /etc/containerd/certs.d/a.test/ca.crt /opt/cni/bin/mine /usr/local/bin/mine
			/etc/systemd/system/kubelet.service.d/50-mine.conf /etc/default/kubelet /device /var/run/mine /root/.ssh/authorized_keys`,
		"the kernel's": "/proc/sys/vm/swappiness /sys/a /dev/null",
		"Hostler's agent": `/usr/local/bin/hostler-agent /var/usrlocal/bin/hostler-agent /var/lib/hostler/a /etc/hostler/a
			/etc/systemd/system/hostler-agent.service /lib/systemd/system/hostler-agent.service.d/a.conf
			/var/run/systemd/system/hostler-.service.d/a.conf /var/usrlocal/lib/systemd/system/hostler-agent.service.d/a.conf`,
		"bundle": "/usr/local/bin/kubelet /usr/local/bin/runc/a /opt/cni/bin/bridge /var/opt/cni/bin/portmap",
		"written by Hostler": strings.Join([]string{
			"/etc/containerd/config.toml /etc/containerd/cni.template /etc/systemd/system/kubelet.service /lib/systemd/system/containerd.service",
			"/etc/systemd/system/kubelet.service.d/10-kubeadm.conf /etc/sysctl.d/99-zz-hostler.conf /etc/modules-load.d/hostler.conf",
			revision.SysctlFile, revision.ModulesFile, revision.KubeletDropIn, revision.KubeletFolder + "/a.conf", revision.OptionsPrefix + "a.conf",
		}, " "),
		"kubeadm":     "/etc/kubernetes/pki/ca.crt /etc/kubernetes/admin.conf /etc/kubernetes/patches/a /etc/kubernetes/manifests/etcd.yaml",
		"the kubelet": "/var/lib/kubelet/config.yaml /var/lib/kubelet/seccomp /var/lib/kubelet/config.json/a",
		"data":        "/var/lib/etcd/member /var/lib/containerd/a /var/run/containerd/containerd.sock",
		"is a folder": `/etc /etc/kubernetes /etc/kubernetes/manifests /var/lib /lib /var/run /var/opt/cni /etc/containerd/certs.d
			/etc/systemd/system/kubelet.service.d /etc/modprobe.d`,
	} {
		for path := range strings.FieldsSeq(paths) {
			assertFaults(t, fileAtPath, map[string]string{path: cause})
		}
	}
}

func TestAUsersKeysComeEitherAsAFileOrAsKeys(t *testing.T) {
	keys := "keys: [" + samplePublicKey + "]"

	assertFaults(t, fileAtPath+", sshAuthorizedKeys: [{user: root, "+keys+"}, {user: ana, "+keys+"}]", map[string]string{
		"/home/ben/.ssh/authorized_keys": "", "/home/ana/.ssh/config": "",
		"/root/.ssh/authorized_keys": "gives root", "/var/home/ana/.ssh/authorized_keys": "gives ana", "/home/ana/.ssh": "gives ana",
	})
}
