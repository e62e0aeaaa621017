package journal

import (
	"slices"
	"time"
)

// UpgradeStage is how far an order has come.
type UpgradeStage string

// The stages, in order.
const (
	// UpgradeOrdered has changed nothing on the host.
	UpgradeOrdered UpgradeStage = "Ordered"
	UpgradeBegun   UpgradeStage = "Begun"
	UpgradeEnded   UpgradeStage = "Ended"
)

// Upgrade is a node's way to another version. From the order on, the claim's Install is that of the new one.
type Upgrade struct {
	// Fetched is the last version whose files are all on the host.
	Fetched      string  `json:"fetched,omitempty"`
	FetchFailure Failure `json:"fetchFailure,omitzero"`

	// Order is the last that was taken up.
	Order   string       `json:"order,omitempty"`
	Ordered time.Time    `json:"ordered,omitzero"`
	AddOns  bool         `json:"addOns,omitempty"`
	Stage   UpgradeStage `json:"stage,omitempty"`
	Failure string       `json:"failure,omitempty"`

	// From is the version that the node had, and Spent the images that it needs no longer. Both stay until an order succeeds.
	From  string   `json:"from,omitempty"`
	Spent []string `json:"spent,omitempty"`
}

// Pending reports whether the order has neither succeeded nor failed.
func (u Upgrade) Pending() bool { return u.Stage == UpgradeOrdered || u.Stage == UpgradeBegun }

// Upgrading reports whether the node's own programs are about to restart, or have.
func (c *Claim) Upgrading() bool { return c.Upgrade.Pending() && !c.Upgrade.AddOns }

// InWorkshop reports whether an upgrade or a rebuild has the host, so that nothing else may work on it.
func (c *Claim) InWorkshop() bool { return c.Upgrade.Pending() || c.Member.Rebuild.Pending() }

// Lacking returns those of the images whose references the installation does not have.
func (i *Install) Lacking(images []Artifact) []Artifact {
	return slices.DeleteFunc(slices.Clone(images), func(image Artifact) bool {
		return slices.ContainsFunc(i.Images, func(own Artifact) bool { return own.Name == image.Name })
	})
}
