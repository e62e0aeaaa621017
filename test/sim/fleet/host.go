package fleet

import (
	"io/fs"
	"time"

	"hostler.dev/hostler/internal/wire"
)

// Host is one machine.
type Host struct {
	Name, Address string
	Boot          int
	CPUs          int64
	// ClockSkew is how far the host's clock is ahead.
	ClockSkew time.Duration

	// DrainTime is how long its pods take to go. With DrainBlocked they never do, and with Volume one of them has a volume.
	DrainTime            time.Duration
	DrainBlocked, Volume bool

	// BootTime is how long a reboot takes.
	BootTime time.Duration
	Settings Settings

	// Install is what kubeadm has put on the disk, or nil.
	Install *Install
	// TroubledAt is when the host was last down or isolated, or failed at a join. It is zero for never.
	TroubledAt time.Duration
	// Unlucky says that a step or a probe of node configuration has failed through no flaw.
	Unlucky bool
	// RebootedAt is when it last went down because its agent asked for that.
	RebootedAt time.Duration
	// LookedAt is when its agent last looked at etcd.
	LookedAt time.Duration
	// OnChange is told when what the host's agent would see may have changed.
	OnChange func()

	fleet                *Fleet
	up, isolated, cutOff bool
	rebooting, gated     bool
	journal              []byte
	shelf                map[string]*wire.Revision
	images               map[string]bool
	virtualIP            address
	balancer             string
	changedAt            time.Duration
}

// Install is a host's part in a cluster.
type Install struct {
	Cluster    *Cluster
	ProviderID string
	// Pool is the value of the label that its kubelet registers with.
	Pool string
	// Member is the one whose data is on the disk.
	Member *Member
	// Settings is the ClusterConfiguration from which a control plane's pods were made.
	Settings string
	// Stopped says that nothing runs, or starts at boot.
	Stopped bool

	// KubeletVersion and APIVersion are those that run. A worker has no API server.
	KubeletVersion, APIVersion string

	etcdStarted, apiServer, kubelet bool
	etcdVersion                     string
	// etcdDown and apiDown are set while that pod restarts, and parked while a rebuild keeps etcd from starting.
	etcdDown, apiDown, parked bool
	// staged is the snapshot that is fetched for the rebuild stagedFor.
	staged    *Data
	stagedFor string
	// registered says that the kubelet has made its Node, which it does once after each start.
	registered bool
}

// Up reports whether the host has power.
func (h *Host) Up() bool { return h.up }

// Networked reports whether the host reaches the other hosts.
func (h *Host) Networked() bool { return h.up && !h.isolated }

// ReachesServer reports whether the host and the Hostler server reach each other.
func (h *Host) ReachesServer() bool { return h.Networked() && !h.cutOff && !h.Settings.cutOff }

// Now is the time on the host's clock.
func (h *Host) Now() time.Time { return h.fleet.loop.Now().Add(h.ClockSkew) }

// SetIsolated cuts the host off from everything, or ends that.
func (h *Host) SetIsolated(isolated bool) {
	if isolated != h.isolated {
		h.isolated, h.TroubledAt = isolated, h.fleet.loop.Elapsed()
		h.Touch()
	}
}

// SetCutOff cuts the host off from the Hostler server alone, or ends that.
func (h *Host) SetCutOff(cutOff bool) {
	if cutOff != h.cutOff {
		h.cutOff = cutOff
		h.Touch()
	}
}

// Balancer names the load balancer on AWS that leads to the host. It is empty for none.
func (h *Host) Balancer() string { return h.balancer }

// SetBalancer has a load balancer lead to the host, or none.
func (h *Host) SetBalancer(name string) {
	h.balancer = name
	h.Touch()
}

// Touch says that something on the host has changed, which ends any rest of its agent and of its peers'.
func (h *Host) Touch() {
	h.changedAt = h.fleet.loop.Elapsed()

	switch install := h.Install; {
	case install == nil:
		h.OnChange()
	case install.Settings != "":
		install.Cluster.touch()
	default:
		install.Cluster.upkeep.Wake(reaction)
		h.OnChange()
	}
}

// QuietFor returns for how long all that the host's agent can see has stood still.
func (h *Host) QuietFor() time.Duration {
	changedAt := h.changedAt
	if h.Install != nil {
		changedAt = max(changedAt, h.Install.Cluster.changedAt)
	}

	return h.fleet.loop.Elapsed() - changedAt
}

// cluster returns the one that the host is part of, or nil.
func (h *Host) cluster() *Cluster {
	if h.Install == nil {
		return nil
	}

	return h.Install.Cluster
}

// runs reports whether the host runs its part of this cluster.
func (h *Host) runs(cluster *Cluster) bool {
	return h.up && h.Install != nil && h.Install.Cluster == cluster && !h.Install.Stopped && !h.Settings.podsDown && !h.gated
}

// Read implements journal.Storage.
func (h *Host) Read(string) ([]byte, error) {
	if h.journal == nil {
		return nil, fs.ErrNotExist
	}

	return h.journal, nil
}

// Write implements journal.Storage.
func (h *Host) Write(_ string, content []byte) error {
	h.journal = content
	h.Touch()

	return nil
}
