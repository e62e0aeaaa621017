// Package emulator gives each test an empty AWS of its own, on loopback, that records calls and fails on request.
package emulator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/clock"

	"hostler.dev/hostler/internal/lab/cloud"
	"hostler.dev/hostler/internal/lab/cloud/moto"
	"hostler.dev/hostler/internal/lab/cloud/query"
)

// Where a test acts, unless it assumes a role or chooses another region.
const (
	Account = cloud.Account
	Region  = cloud.Region
)

// The images that tests launch.
const (
	UbuntuImage    = moto.UbuntuImage
	ArmUbuntuImage = moto.ArmUbuntuImage
	DebianImage    = moto.DebianImage
	ArmDebianImage = moto.ArmDebianImage
)

type (
	// Durations says how long changes of state take.
	Durations = cloud.Durations
	// Instance is an instance that was launched.
	Instance = cloud.Instance
)

// Usual returns the durations that New uses.
func Usual() Durations {
	return Durations{
		Boot: 10 * time.Second, Shutdown: 10 * time.Second, Healthy: 10 * time.Second,
		NATGateway: 30 * time.Second, Balancer: 30 * time.Second,
	}
}

// shared is the moto of this test binary, and ends with it.
var shared = sync.OnceValues(func() (*moto.Server, error) {
	installation, err := moto.Find()
	if errors.Is(err, moto.ErrMissing) {
		return nil, fmt.Errorf("%w; run `make moto`", err)
	} else if err != nil {
		return nil, err
	}

	scratch, err := os.MkdirTemp("", "moto-")
	if err != nil {
		return nil, err
	}

	// Moto has read its files once it runs, and there is no later moment to clean up at.
	if os.Getenv("HOSTLER_KEEP_MOTO_LOG") == "" {
		defer func() { _ = os.RemoveAll(scratch) }()
	}

	return installation.Start(context.Background(), scratch)
})

// Emulator is one test's AWS.
type Emulator struct {
	// URL is the endpoint for the code under test. Calls to it are recorded, and meet the faults.
	URL string

	t      testing.TB
	clock  clock.PassiveClock
	front  *cloud.Front
	direct string

	mutex  sync.Mutex
	calls  []Call
	faults faults
}

// New returns an AWS whose changes of state take the usual time on a clock.
func New(t testing.TB, clock clock.PassiveClock) *Emulator {
	t.Helper()

	return NewWith(t, clock, Usual())
}

// NewWith is New with other durations.
func NewWith(t testing.TB, clock clock.PassiveClock, durations Durations) *Emulator {
	t.Helper()

	server, err := shared()
	require.NoError(t, err)

	e := &Emulator{t: t, clock: clock, front: cloud.New(cloud.Options{Moto: server, Clock: clock, Durations: durations})}

	faulty, direct := httptest.NewServer(http.HandlerFunc(e.serve)), httptest.NewServer(e.front)
	t.Cleanup(faulty.Close)
	t.Cleanup(direct.Close)

	e.URL, e.direct = faulty.URL, direct.URL

	return e
}

// S3 returns the URL of moto's own S3, whose buckets all tests share.
func S3(t testing.TB) string {
	t.Helper()

	server, err := shared()
	require.NoError(t, err)

	return server.URL()
}

// Config is for the test's own setup and checks: its calls are not recorded, meet no faults and are not retried.
func (e *Emulator) Config() aws.Config { return configFor(e.direct) }

// ProductConfig is like Config, but leads to URL.
func (e *Emulator) ProductConfig() aws.Config { return configFor(e.URL) }

func configFor(url string) aws.Config {
	return aws.Config{
		Region:       Region,
		BaseEndpoint: &url,
		Credentials:  credentials.NewStaticCredentialsProvider("AKIAEMULATORDUMMY000", "dummy", ""),
		Retryer:      func() aws.Retryer { return aws.NopRetryer{} },
	}
}

// Environment returns the variables, as KEY=VALUE, that lead the SDK's default chain to URL and nowhere else.
func (e *Emulator) Environment() []string {
	return append(query.Credentials(), "AWS_ENDPOINT_URL="+e.URL)
}

// EC2 returns a client made from Config.
func (e *Emulator) EC2() *ec2.Client { return ec2.NewFromConfig(e.Config()) }

// ELB returns a client made from Config.
func (e *Emulator) ELB() *elasticloadbalancingv2.Client {
	return elasticloadbalancingv2.NewFromConfig(e.Config())
}

// ClassicELB returns a client made from Config.
func (e *Emulator) ClassicELB() *elasticloadbalancing.Client {
	return elasticloadbalancing.NewFromConfig(e.Config())
}

// DefaultSubnet returns a subnet of the default VPC.
func (e *Emulator) DefaultSubnet() string {
	e.t.Helper()

	subnet, err := e.front.DefaultSubnet()
	require.NoError(e.t, err)

	return subnet
}

// Calls returns the calls to URL that have ended, in that order.
func (e *Emulator) Calls() []Call {
	e.mutex.Lock()
	defer e.mutex.Unlock()

	return slices.Clone(e.calls)
}

// ForgetCalls empties the record.
func (e *Emulator) ForgetCalls() {
	e.mutex.Lock()
	defer e.mutex.Unlock()

	e.calls = nil
}

// Leftovers lists all that was made and is not terminated or deleted, in any account and region, as "KIND ID [STATE]".
func (e *Emulator) Leftovers() []string {
	e.t.Helper()

	var leftovers []string
	for _, resource := range e.inventory().Resources {
		leftovers = append(leftovers, resource.String())
	}

	return leftovers
}

// Launched returns every instance ever made, with its present state and tags.
func (e *Emulator) Launched() []Instance {
	e.t.Helper()

	return e.inventory().Instances
}

func (e *Emulator) inventory() cloud.Inventory {
	e.t.Helper()

	inventory, err := e.front.Inventory()
	require.NoError(e.t, err)

	return inventory
}
