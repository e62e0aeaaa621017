// Package revision turns a pool's NodeConfigs into what its hosts are sent.
//
// Merge settles which fragment wins, Render spells every built-in part as plain items that say what a change of
// them needs, and Name names the result by its content. All three are pure, so the server and `hostler config diff` agree.
package revision

// MaxFileBytes bounds one file. wire.MaxRevisionBytes bounds all of a pool's together.
const MaxFileBytes = 256 << 10

// The files that the built-in parts become.
const (
	UnitFolder    = "/etc/systemd/system"
	SysctlFile    = "/etc/sysctl.d/99-zy-hostler-config.conf"
	ModulesFile   = "/etc/modules-load.d/hostler-config.conf"
	OptionsPrefix = "/etc/modprobe.d/hostler-config-"
	KubeletFolder = "/etc/hostler/kubelet.conf.d"
	KubeletDropIn = UnitFolder + "/kubelet.service.d/20-hostler-config.conf"
	MirrorFolder  = "/etc/containerd/certs.d"
)
