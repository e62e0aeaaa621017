package cloud

import (
	"time"
)

// shortageLife is how long an offer is passed over after AWS had no capacity for it.
const shortageLife = 3 * time.Minute

// Offer is one way to launch.
type Offer struct {
	InstanceType, SubnetID string
	Spot                   bool
}

// refusalKey is an offer, of which what is empty stands for any, or else a pool's settings.
type refusalKey struct {
	Offer

	settings string
}

// NoteRefusal keeps other machines from repeating a launch that AWS has refused. Settings stands for all that the request was made from.
func (a *Account) NoteRefusal(offer Offer, settings string, err error) {
	key, life := refusalKey{Offer: offer}, shortageLife

	switch {
	case FaultOf(err).Done():
		return
	case !Is(err, NoCapacity):
		key, life = refusalKey{settings: settings}, FaultPause
	case HasCode(err, subnetFull):
		key.Offer = Offer{SubnetID: offer.SubnetID}
	case UsedUp(err):
		key.SubnetID = ""
	}

	now := a.clock.Now()
	a.refusals.put(key, remembered[struct{}]{err: err, until: now.Add(life)}, now)
}

// Shortage returns AWS's recent word that it has no capacity for an offer, or nil.
func (a *Account) Shortage(offer Offer) error {
	for _, scope := range []Offer{offer, {SubnetID: offer.SubnetID}, {InstanceType: offer.InstanceType, Spot: offer.Spot}} {
		if entry, known := a.refusals.peek(refusalKey{Offer: scope}, a.clock.Now()); known {
			return entry.err
		}
	}

	return nil
}

// Refusal returns AWS's recent refusal of a launch from these settings, or nil.
func (a *Account) Refusal(settings string) error {
	if entry, known := a.refusals.peek(refusalKey{settings: settings}, a.clock.Now()); known {
		return entry.err
	}

	return nil
}
