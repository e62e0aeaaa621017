package enrol

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/system"
	"hostler.dev/hostler/internal/agent/update"
)

const addressUnit = "kubernetes-virtual-ip.service"

// With no preferred lifetime, the address is never the source of the host's own connections.
const addressUnitText = `# Written by hostler-agent uninstall. Remove it when something else keeps the address.
[Unit]
Description=The address of the Kubernetes API
Wants=network-online.target
After=network-online.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=ip address replace %[1]s/32 dev %[2]s valid_lft forever preferred_lft 0
ExecStop=ip address delete %[1]s/32 dev %[2]s

[Install]
WantedBy=multi-user.target
`

// originals hold the owner's files that a node has replaced.
var originals = []string{"originals", "managed-originals"}

// originalsIndex is the journal, under a name by which no later agent takes it for its own.
const originalsIndex = "originals.json"

// Removal is one run of `hostler-agent uninstall`. Repeating it is harmless.
type Removal struct {
	// KeepNode goes on even if the host is a node, and leaves that running.
	KeepNode bool
	// KeepAddress fixes the cluster's virtual IP to this host.
	KeepAddress bool

	Disk   disk.Disk
	System System
	// Announce tells the neighbours that an address is on this host.
	Announce func(netip.Addr) error
}

// Run takes the agent off the host, and returns what its owner should know.
func (r Removal) Run(ctx context.Context) (notes []string, err error) {
	folder, err := state.Open(r.Disk.Path(state.Path))
	if err != nil {
		return nil, err
	}

	lock, err := folder.Lock("enrol")
	if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }()

	service := Enrolment{Disk: r.Disk, System: r.System}

	if r.Disk.Exists(update.UnitPath) {
		return nil, errors.New("the agent is being updated; try again in a minute")
	}

	// The second look is for a claim that came before the agent had stopped.
	if _, err := r.claim(folder); err != nil {
		return nil, err
	}

	if err := service.stopService(ctx); err != nil {
		return nil, err
	}

	claim, err := r.claim(folder)
	if err == nil {
		notes, err = r.leaveAddress(ctx, service, claim)
	}

	if err != nil {
		return nil, errors.Join(err, service.systemctl(ctx, "start", unitName))
	}

	kept, err := r.remove(ctx, service, r.KeepNode || r.Disk.Exists(state.Path+"/"+originalsIndex))
	if kept {
		notes = append(notes, "The files that Kubernetes and its configuration replaced are kept in "+state.Path+", where "+originalsIndex+" names them.")
	}

	return notes, err
}

// claim returns the journal's, or why the agent has to stay.
func (r Removal) claim(folder state.Folder) (*journal.Claim, error) {
	store, err := journal.Open(folder, func() {})

	switch {
	case err != nil && r.KeepNode && !r.KeepAddress:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot tell whether this host is a node; --keep-node goes on anyway: %w", err)
	}

	claim := store.Read().Claim

	switch {
	case claim != nil && !r.KeepNode:
		return nil, errors.New("this host is a node, and only the agent can undo that. Run `hostler host release` for it first; " +
			"or, after `hostler cluster detach`, pass --keep-node")
	case r.KeepAddress && (claim == nil || claim.Member.VirtualIP == "" || claim.Ending()):
		return nil, errors.New("--keep-virtual-ip is for a control plane host of a cluster with a virtual IP, which this is not")
	default:
		return claim, nil
	}
}

func (r Removal) leaveAddress(ctx context.Context, service Enrolment, claim *journal.Claim) ([]string, error) {
	if claim == nil || claim.Member.VirtualIP == "" {
		return nil, nil
	}

	if !r.KeepAddress {
		return []string{"This host no longer takes the virtual IP " + claim.Member.VirtualIP + ". With the last agent, that address goes."}, nil
	}

	address, addressErr := netip.ParseAddr(claim.Member.VirtualIP)
	links, err := r.System.Links()

	index := slices.IndexFunc(links, func(link system.Link) bool {
		return slices.ContainsFunc(link.Networks, func(network netip.Prefix) bool { return network.Contains(address) })
	})
	if index < 0 {
		return nil, errors.Join(fmt.Errorf("no interface of this host is on the network of %s", claim.Member.VirtualIP), addressErr, err)
	}

	// systemd reads % and $ in a command, and an interface's name may have either.
	device := strings.NewReplacer("%", "%%", "$", "$$").Replace(strconv.Quote(links[index].Name))
	if err := r.Disk.Write(unitFolder+addressUnit, fmt.Appendf(nil, addressUnitText, address, device), 0o644); err != nil {
		return nil, err
	}

	note := fmt.Sprintf("%s keeps %s on this host, with no failover.", addressUnit, address)

	// A router would go on sending to the last holder.
	if err := r.Announce(address); err != nil {
		return nil, err
	}

	return []string{note}, service.systemctl(ctx, "enable", "--now", addressUnit)
}

// remove takes the program last, so that a run that was cut off can be repeated. It reports whether it kept originals.
func (r Removal) remove(ctx context.Context, service Enrolment, keepOriginals bool) (kept bool, err error) {
	for _, path := range []string{unitFolder + "multi-user.target.wants/" + unitName, unitPath} {
		if err := os.Remove(r.Disk.Path(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}

	if err := service.systemctl(ctx, "daemon-reload"); err != nil {
		return false, err
	}

	kept = keepOriginals && slices.ContainsFunc(originals, func(name string) bool { return len(r.Disk.List(state.Path+"/"+name)) > 0 })

	for _, name := range r.Disk.List(state.Path) {
		switch path := r.Disk.Path(filepath.Join(state.Path, name)); {
		case kept && name == journal.FileName:
			err = os.Rename(path, r.Disk.Path(filepath.Join(state.Path, originalsIndex)))
		case !kept || name != originalsIndex && !slices.Contains(originals, name):
			err = os.RemoveAll(path)
		}

		if err != nil {
			return kept, err
		}
	}

	if err := r.Disk.RemoveEmpty(state.Path); err != nil {
		return kept, err
	}

	if err := os.Remove(r.Disk.Path(programPath)); !errors.Is(err, fs.ErrNotExist) {
		return kept, err
	}

	return kept, nil
}
