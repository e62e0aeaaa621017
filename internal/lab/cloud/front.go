// Package cloud is an emulated AWS: a strict front before moto, which adds the documented behaviour that moto lacks.
//
// Every write passes through the front, which keeps a ledger of what exists and what uses what. From that it refuses
// what AWS would, makes changes of state take time, and filters and pages what moto lists. Instances, ingress rules and
// targets are described from the ledger alone: moto is too slow at the first, and wrong about the others.
//
// One call is served at a time, and first brings the ledger up to the clock. Nothing happens in the background.
package cloud

import (
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/beevik/etree"
	"k8s.io/utils/clock"

	"hostler.dev/hostler/internal/lab/cloud/moto"
	"hostler.dev/hostler/internal/lab/cloud/query"
)

const (
	// Account is where every access key acts, except those that AssumeRole gave out.
	Account = "123456789012"
	// Region is the region that the lab suggests. Every other works too.
	Region = "us-east-1"
)

// Durations says how long changes of state take. With zero, the next call sees the change.
type Durations struct {
	// Boot is an instance's time as pending, and Shutdown its time as stopping or shutting-down.
	Boot, Shutdown time.Duration
	// NATGateway is a NAT gateway's time as pending, and as deleting.
	NATGateway time.Duration
	// Balancer is a balancer's time as provisioning, and how long its interfaces outlast it.
	Balancer time.Duration
	// Healthy is a target's time as initial, unless a Site checks its health.
	Healthy time.Duration
	// MaxDraining, unless it is zero, caps the deregistration delay of every target group.
	MaxDraining time.Duration
}

// Options configures a Front.
type Options struct {
	Moto      *moto.Server
	Clock     clock.PassiveClock
	Durations Durations
	// Site, if there is one, gives instances and balancers a body.
	Site Site
}

// Conditions is how AWS is doing during one call. With the zero value, all is well.
type Conditions struct {
	// Lag is how long a new resource is missing from descriptions, and unknown to calls that name it.
	Lag time.Duration
	// Hidden holds the IDs or ARNs of resources that descriptions leave out.
	Hidden []string
	// Unhealthy holds the instances that fail their health checks.
	Unhealthy []string
	// EmptyFirstPage begins a paged description with a page that has only a token.
	EmptyFirstPage bool
	// NoCapacity, if set, reports whether a launch must be refused.
	NoCapacity func(instanceType, zone string, spot bool) bool
}

// Front is an AWS of its own, empty at first, however many others share its moto.
type Front struct {
	options Options

	mutex    sync.Mutex
	regions  []*region
	accounts map[string]moto.Account
	// assumed maps the access keys of assumed roles to their accounts.
	assumed map[string]string
}

// New returns a front.
func New(options Options) *Front {
	return &Front{options: options, accounts: map[string]moto.Account{}, assumed: map[string]string{}}
}

func (f *Front) ServeHTTP(writer http.ResponseWriter, request *http.Request) {
	var reply *etree.Element

	call, err := query.Read(request)
	if err == nil {
		reply, err = f.Answer(call, Conditions{})
	}

	query.Write(writer, call.Service, reply, err)
}

// Answer carries out a call. It takes no context: a call that was given up halfway would part the ledger from moto.
func (f *Front) Answer(call query.Call, conditions Conditions) (*etree.Element, error) {
	if !slices.Contains(f.options.Moto.Regions(), call.Region) {
		return nil, unknownRegion(call.Service)
	}

	f.mutex.Lock()
	defer f.mutex.Unlock()

	if call.Action == "AssumeRole" {
		return f.assumeRole(call)
	}

	account, assumed := f.assumed[call.AccessKey]
	if !assumed {
		account = Account
	}

	region := f.region(account, call.Region)
	if err := region.settle(); err != nil {
		return nil, err
	}

	defer f.publishBalancers()

	return (&request{region: region, Call: call, Conditions: conditions}).answer()
}

func unknownRegion(service query.Service) error {
	if service == query.EC2 {
		return &query.Error{Status: http.StatusUnauthorized, Code: "AuthFailure", Message: "AWS was not able to validate the provided access credentials"}
	}

	return &query.Error{Status: http.StatusForbidden, Code: "SignatureDoesNotMatch", Message: "Credential should be scoped to a valid region."}
}

var rolePattern = regexp.MustCompile(`^arn:[a-z-]+:iam::(\d{12}):role/.+`)

// assumeRole lets anybody assume any role.
func (f *Front) assumeRole(call query.Call) (*etree.Element, error) {
	role := rolePattern.FindStringSubmatch(call.Form["RoleArn"])
	if role == nil {
		return nil, query.Refuse("ValidationError", call.Form["RoleArn"]+" is invalid")
	}

	reply, err := f.region(role[1], call.Region).moto.Send(call)
	if err == nil {
		f.assumed[query.Text(reply, "AssumeRoleResult/Credentials/AccessKeyId")] = role[1]
	}

	return reply, err
}

func (f *Front) region(account, name string) *region {
	for _, known := range f.regions {
		if known.account == account && known.name == name {
			return known
		}
	}

	if _, known := f.accounts[account]; !known {
		f.accounts[account] = f.options.Moto.NewAccount(account)
	}

	added := newRegion(f.options, account, name, f.accounts[account].In(name))
	f.regions = append(f.regions, added)

	return added
}
