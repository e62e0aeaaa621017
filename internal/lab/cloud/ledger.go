package cloud

import (
	"slices"
	"time"

	"hostler.dev/hostler/internal/lab/cloud/moto"
	"hostler.dev/hostler/internal/lab/cloud/query"
)

// listedFor is how long an instance or a NAT gateway is still described after its end.
const listedFor = time.Hour

type state string

const (
	pending      state = "pending"
	running      state = "running"
	stopping     state = "stopping"
	stopped      state = "stopped"
	shuttingDown state = "shutting-down"
	terminated   state = "terminated"
	available    state = "available"
	failed       state = "failed"
	deleting     state = "deleting"
	deleted      state = "deleted"
	provisioning state = "provisioning"
	active       state = "active"
)

// resource is an entry in the ledger.
type resource struct {
	kind      *kind
	id, name  string
	vpc, zone string
	created   time.Time
	// given says that it came with the account or with its VPC.
	given bool
	// uses holds what cannot be deleted before this.
	uses []string
	// public says that it holds a public address, so its VPC needs its internet gateway.
	public bool
	// owner is what an interface was made for, while that exists.
	owner *resource

	state state
	// next is the change that happens at the time due.
	next func() error
	due  time.Time
}

func (r *resource) ended() bool {
	return r.state == terminated || r.state == deleted || r.state == failed
}

// region is the ledger of one region of one account.
type region struct {
	Options

	account, name string
	moto          *moto.Client
	// now is the time of the call, or of the change that is being caught up on.
	now time.Time

	resources map[string]*resource
	tokens    map[tokenKey]*tokenUse

	// These hold more about some of the resources, by ID.
	instances    map[string]*instance
	natFailures  map[string]*query.Error
	managed      map[string]string
	rules        map[string][]rule
	balancers    map[string]*balancer
	targetGroups map[string]*targetGroup

	launched      []*instance
	architectures map[string][]string
}

func newRegion(options Options, account, name string, client *moto.Client) *region {
	return &region{
		Options: options, account: account, name: name, moto: client,
		resources: map[string]*resource{}, tokens: map[tokenKey]*tokenUse{}, instances: map[string]*instance{},
		natFailures: map[string]*query.Error{}, managed: map[string]string{}, rules: map[string][]rule{},
		balancers: map[string]*balancer{}, targetGroups: map[string]*targetGroup{}, architectures: map[string][]string{},
	}
}

func (r *region) add(added *resource) *resource {
	added.created = r.now
	r.resources[added.id] = added

	return added
}

// find returns a resource, or nil. It enters one that was given in the ledger when it is first named.
func (r *region) find(kind *kind, id string) (*resource, error) {
	if found := r.resources[id]; found != nil || !kind.given {
		return found, nil
	}

	reply, err := r.moto.Ask(query.EC2, kind.action, query.Form{})
	if err != nil {
		return nil, err
	}

	for _, item := range reply.FindElements(kind.set + "/item") {
		if query.Text(item, kind.id) == id {
			r.resources[id] = &resource{kind: kind, id: id, given: true, vpc: query.Text(item, "vpcId"), zone: query.Text(item, "availabilityZone")}
		}
	}

	return r.resources[id], nil
}

// first returns a resource that has not ended and passes a test, or nil.
func (r *region) first(kind *kind, test func(*resource) bool) *resource {
	for _, candidate := range r.resources {
		if (kind == nil || candidate.kind == kind) && !candidate.ended() && test(candidate) {
			return candidate
		}
	}

	return nil
}

func (r *region) userOf(id string) *resource {
	return r.first(nil, func(candidate *resource) bool { return slices.Contains(candidate.uses, id) })
}

// after schedules a resource's next change, in place of any other.
func (r *region) after(delay time.Duration, changing *resource, change func() error) {
	changing.next, changing.due = change, r.now.Add(delay)
}

// pass takes a resource through one state into another.
func (r *region) pass(changing *resource, through state, delay time.Duration, into state) {
	changing.state = through

	r.after(delay, changing, func() error {
		changing.state = into

		return nil
	})
}

// end puts a resource in its last state, and lets go of its interfaces.
func (r *region) end(ending *resource, last state) {
	ending.state = last

	r.after(listedFor, ending, func() error {
		delete(r.resources, ending.id)
		delete(r.instances, ending.id)

		return nil
	})

	r.releaseInterfaces(ending, 0)
}

// settle makes the changes that are due, in order and each at its own time, so that a clock may jump.
func (r *region) settle() error {
	now := r.Clock.Now()

	for {
		var earliest *resource

		for _, candidate := range r.resources {
			if candidate.next != nil && !candidate.due.After(now) && (earliest == nil || candidate.due.Before(earliest.due)) {
				earliest = candidate
			}
		}

		if earliest == nil {
			break
		}

		change := earliest.next
		r.now, earliest.next = earliest.due, nil

		if err := change(); err != nil {
			return err
		}
	}

	r.now = now
	r.followHosts()
	r.dropTargets()

	return nil
}
