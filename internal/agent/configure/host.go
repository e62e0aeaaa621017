package configure

import (
	"context"

	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

// Host is what revisions are put on. A nil revision is an empty one.
type Host interface {
	// Apply makes the host equal the revision, puts back the originals of all that it lacks, and then takes the actions,
	// but for the drain and the reboot. It writes only what differs, and can be repeated after it was cut off at any point.
	// When it returns nil, what it wrote survives a power cut.
	Apply(ctx context.Context, revision *wire.Revision, actions configplan.Actions) error
	// Undo is Apply of nothing, for a release. A unit that fails to restart does not fail it.
	Undo(ctx context.Context, actions configplan.Actions) error
	// Inspect returns how the real state differs from the revision. It is called every few seconds, and logs nothing.
	Inspect(ctx context.Context, revision *wire.Revision) []Drift

	// Running returns why a unit has failed or is not up yet. One that is missing, or at rest without a fault, passes.
	Running(ctx context.Context, unit string) error
	// KubeletHealthy returns why the kubelet or containerd does not work.
	KubeletHealthy(ctx context.Context) error
	// UnitLog returns the last lines that a unit logged, if any can be had.
	UnitLog(ctx context.Context, unit string) string
	// Check runs a user's check. Its error ends with the last lines of the output.
	Check(ctx context.Context, command []string) error

	Loaded(module string) bool
	// Reboot asks for one, and may return before it happens.
	Reboot(ctx context.Context) error
}

// Drift is one item that is not as its revision says.
type Drift struct {
	Item *wire.Item
	// How follows the item's key in a sentence: "is missing". It never quotes a file, and stays the same while the cause does.
	How string
}

// String names the item and says how it differs.
func (d Drift) String() string { return configplan.Key(d.Item) + " " + d.How }

// Shelf keeps revisions across restarts, where only root can read them.
type Shelf interface {
	// Put is atomic and durable.
	Put(name string, revision *wire.Revision) error
	Get(name string) (*wire.Revision, error)
	// Keep removes all others.
	Keep(names ...string) error
}
