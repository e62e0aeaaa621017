package cloud

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

// Resource is something that a caller has made.
type Resource struct {
	// Kind is AWS's word for it, such as "instance" or "security-group".
	Kind    string `json:"kind"`
	ID      string `json:"id"`
	State   string `json:"state,omitempty"`
	Account string `json:"account"`
	Region  string `json:"region"`
}

func (r Resource) String() string { return strings.TrimSpace(r.Kind + " " + r.ID + " " + r.State) }

// Instance is an instance as it was launched, with its present state and tags.
type Instance struct {
	ID       string            `json:"id"`
	State    string            `json:"state"`
	Type     string            `json:"type"`
	Image    string            `json:"image"`
	Zone     string            `json:"zone"`
	Subnet   string            `json:"subnet"`
	Address  string            `json:"address"`
	Spot     bool              `json:"spot,omitempty"`
	Launched time.Time         `json:"launched"`
	Tags     map[string]string `json:"tags,omitempty"`
	Account  string            `json:"account"`
	Region   string            `json:"region"`

	ClientToken string `json:"-"`
	UserData    []byte `json:"-"`
}

// Inventory is what callers have made, in every account and region.
type Inventory struct {
	// Resources holds all that has not been terminated or deleted, except for what goes with something else that is listed.
	Resources []Resource `json:"resources"`
	// Instances holds every instance ever launched.
	Instances []Instance `json:"instances"`
}

// Settle makes the changes that are due, as every call does.
func (f *Front) Settle() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	return f.settle()
}

func (f *Front) settle() error {
	defer f.publishBalancers()

	for _, region := range f.regions {
		if err := region.settle(); err != nil {
			return err
		}
	}

	return nil
}

// Inventory takes stock.
func (f *Front) Inventory() (Inventory, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	inventory := Inventory{Resources: []Resource{}, Instances: []Instance{}}
	if err := f.settle(); err != nil {
		return inventory, err
	}

	for _, region := range f.regions {
		for _, held := range region.resources {
			if !held.given && !held.ended() && held.owner == nil && held.kind != listeners {
				inventory.Resources = append(inventory.Resources,
					Resource{Kind: held.kind.name, ID: held.id, State: string(held.state), Account: region.account, Region: region.name})
			}
		}

		for _, instance := range region.launched {
			record := instance.record
			record.State, record.Tags = string(instance.state), maps.Clone(record.Tags)
			inventory.Instances = append(inventory.Instances, record)
		}
	}

	slices.SortFunc(inventory.Resources, func(a, b Resource) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)) })

	return inventory, nil
}

// DefaultSubnet returns the default VPC's subnet in the first zone of Region, or "" if that has been deleted.
func (f *Front) DefaultSubnet() (string, error) {
	reply, err := f.Answer(query.Call{Service: query.EC2, Action: "DescribeSubnets", Region: Region, Form: query.Form{}}, Conditions{})
	if err != nil {
		return "", err
	}

	return query.Text(reply, "subnetSet/item[defaultForAz='true'][availabilityZone='"+Region+"a']/subnetId"), nil
}
