// Package aws_test runs the real controllers for AWS, through the real SDK, against moto behind the strict front. The API is the
// simulator's, on its virtual clock, so that a wait of five minutes costs none. Cluster API and the gateway are stand-ins.
package aws_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/internal/ec2"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/lab/cloud/query"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/emulator"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/sim/manager"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

const (
	ourInstallation = "this-installation"
	keysName        = "aws"
	zoneA, zoneB    = "us-east-1a", "us-east-1b"
)

func TestMain(m *testing.M) {
	// With these the SDK's default chain has dummy keys, and tries nothing else.
	for _, variable := range query.Credentials() {
		name, value, _ := strings.Cut(variable, "=")
		if os.Setenv(name, value) != nil {
			os.Exit(1)
		}
	}

	os.Exit(m.Run())
}

// rig is one test's server and AWS account.
type rig struct {
	*timeline.Loop

	t       testing.TB
	aws     *emulator.Emulator
	api     store.Writer
	options cloud.Options

	server *timeline.Process
	// dying is set by a call to AWS, from another goroutine, to kill the server.
	dying atomic.Bool
	// writes counts the controllers' to the API.
	writes int

	standIns
}

func newRig(t testing.TB, change ...func(*cloud.Options)) *rig {
	t.Helper()

	var trace bytes.Buffer

	loop := timeline.New(1, &trace)
	r := &rig{Loop: loop, t: t, aws: emulator.New(t, loop), api: store.Writer{Store: store.New(loop), Actor: "test"}}
	r.options = cloud.Options{Installation: ourInstallation, Epoch: 1, Gateway: installation.Address{URL: "https://hostler.test:7443", Pin: "sha256//x"}}

	for _, change := range change {
		change(&r.options)
	}

	t.Cleanup(func() {
		if loop.Close(); t.Failed() {
			lines := strings.Split(trace.String(), "\n")
			t.Log("\n" + strings.Join(lines[max(0, len(lines)-60):], "\n"))
		}
	})

	store.Create(r.api, fixture.Bundle())
	store.Create(r.api, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: store.Namespace, Name: keysName},
		Data:       map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("AKIAFROMTHESECRET000"), "AWS_SECRET_ACCESS_KEY": []byte("dummy")},
	})

	r.api.Observe(func(change store.Change) {
		if strings.HasPrefix(change.Actor, "ec2-") {
			r.writes++
		}
	})

	loop.AfterStep = func() {
		if r.dying.Load() {
			r.restart()
		}
	}

	r.startStandIns()
	r.restart()

	return r
}

// restart kills the server, if one runs, and starts another that remembers nothing.
func (r *rig) restart() {
	if r.server != nil {
		r.Logf("test", "the server dies")
		r.server.Kill()
	}

	r.dying.Store(false)
	r.server = r.NewProcess()

	sdk := &cloud.SDK{Endpoint: r.aws.URL, Limits: cloud.Limits{Calls: rate.Inf, Launches: rate.Inf, Pause: time.Microsecond}}
	accounts := &cloud.Accounts{Options: r.options, Clock: r.Loop}
	accounts.Dial = sdk.Dial

	cache := store.NewCache(r.api.Store, r.server)
	controllers := &manager.Manager{
		Loop: r.Loop, Process: r.server, Cache: cache, Pace: &manager.Pace{Delay: 50 * time.Millisecond}, Logged: func(string) {},
	}

	for index := range ec2.Controllers(reconcile.Environment{}, nil) {
		link := &store.Link{Store: r.api.Store, Fate: func(store.Request) store.Fate { return store.Succeeds }}
		environment := reconcile.Environment{Client: store.Client{Cache: cache, Link: link}, Live: store.Live{Link: link}, Clock: r.Loop, Random: r.Dice}
		controller := ec2.Controllers(environment, accounts)[index]

		link.Actor = controller.Name()
		controllers.Add(controller)
	}

	cache.Start(func(string) time.Duration { return 0 })
}

// dieAfter kills the server when AWS has carried out a call that it picks, before the reply arrives.
func (r *rig) dieAfter(picks func(emulator.Call) bool) {
	r.aws.Intercept(func(call emulator.Call) emulator.Fate {
		switch {
		case r.dying.Load():
			return emulator.Fail("InternalError")
		case picks(call):
			r.server.Kill()
			r.dying.Store(true)

			return emulator.LoseReply
		default:
			return emulator.Pass
		}
	})
}

// once picks the first call of an action.
func once(action string) func(emulator.Call) bool {
	var done atomic.Bool

	return func(call emulator.Call) bool { return call.Action == action && !done.Swap(true) }
}

func (r *rig) until(what string, limit time.Duration, done func() bool) {
	r.t.Helper()

	reached := r.Run(limit, done)
	require.NoError(r.t, r.Err())
	require.True(r.t, reached, "not within %s: %s", limit, what)
}

func (r *rig) pass(duration time.Duration) {
	r.t.Helper()

	r.Run(duration, nil)
	require.NoError(r.t, r.Err())
}

// calls returns those of these actions, or else all.
func (r *rig) calls(actions ...string) []emulator.Call {
	return slices.DeleteFunc(r.aws.Calls(), func(call emulator.Call) bool { return len(actions) > 0 && !slices.Contains(actions, call.Action) })
}

// awsWrites returns the actions of the calls that could change something.
func (r *rig) awsWrites() (actions []string) {
	for _, call := range r.aws.Calls() {
		if call.Writes() {
			actions = append(actions, call.Action)
		}
	}

	return actions
}

// living returns the instances that have not been told to terminate.
func (r *rig) living() []emulator.Instance {
	return slices.DeleteFunc(r.aws.Launched(), func(instance emulator.Instance) bool {
		return instance.State == "terminated" || instance.State == "shutting-down"
	})
}

// must fails the test unless a call of its own to AWS succeeded.
func must[T any](output T, err error) T {
	if err != nil {
		panic(err)
	}

	return output
}
