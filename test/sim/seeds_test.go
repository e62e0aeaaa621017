package sim_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hostler.dev/hostler/test/sim"
)

const fixedSeeds = 500

var (
	seeds       = flag.Uint64("seeds", fixedSeeds, "how many seeds to run")
	from        = flag.Uint64("from", 1, "the first seed")
	replay      = flag.Uint64("seed", 0, "run only this seed, and print its whole trace")
	maxFailures = flag.Int("failures", 3, "stop after this many failing seeds")
	progress    = flag.Bool("progress", false, "print progress")
	traceTail   = flag.Int("tail", 120, "how many lines of a failing run's trace to print")
)

func TestMain(m *testing.M) {
	// A run keeps little, so the collector's default would have it run all the time.
	debug.SetGCPercent(1000)
	m.Run()
}

func TestSeeds(t *testing.T) {
	if *replay != 0 {
		if result := sim.Run(*replay, os.Stdout); result.Err != nil {
			t.Fatal(result.Err)
		}

		return
	}

	var (
		began    = time.Now()
		reaching = sim.Tally{}
		failed   []sim.Result
		done     uint64
		virtual  time.Duration
	)

	runSeeds(func(result sim.Result) bool {
		for name := range result.Reached {
			reaching[name]++
		}

		if result.Err != nil {
			failed = append(failed, result)
			t.Errorf("seed %d: %v\nReplay it with: make soak SEED=%[1]d", result.Seed, result.Err)
		}

		if done, virtual = done+1, virtual+result.Elapsed; *progress && (done%fixedSeeds == 0 || done == *seeds) {
			fmt.Printf("%d of %d seeds, %d failed, %.0f virtual hours, in %s\n",
				done, *seeds, len(failed), virtual.Hours(), time.Since(began).Round(time.Second))
		}

		return len(failed) < *maxFailures
	})

	if len(failed) > 0 {
		t.Logf("The end of the trace of seed %d:\n%s", failed[0].Seed, tail(traceOf(failed[0].Seed)))
	}

	for _, milestone := range sim.Milestones() {
		if *progress {
			fmt.Printf("%7d seeds: %s\n", reaching[milestone], milestone)
		}

		if reaching[milestone] == 0 && done >= fixedSeeds {
			t.Errorf("No seed gets as far as this: %s", milestone)
		}
	}
}

// runSeeds runs the seeds on all cores, for as long as take wants more. It calls that for one result at a time.
func runSeeds(take func(sim.Result) bool) {
	var (
		workers sync.WaitGroup
		mutex   sync.Mutex
		next    atomic.Uint64
	)

	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for index := next.Add(1) - 1; index < *seeds; index = next.Add(1) - 1 {
				result := sim.Run(*from+index, nil)

				mutex.Lock()
				if !take(result) {
					next.Store(*seeds)
				}
				mutex.Unlock()
			}
		})
	}

	workers.Wait()
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()

	for seed := uint64(1); seed <= 5; seed++ {
		var first bytes.Buffer

		traced, plain := sim.Run(seed, &first), sim.Run(seed, nil)
		if traced.Steps != plain.Steps || traced.Elapsed != plain.Elapsed {
			t.Errorf("seed %d takes %d steps with a trace and %d without", seed, traced.Steps, plain.Steps)
		}

		if difference := cmp.Diff(first.String(), traceOf(seed)); difference != "" {
			t.Errorf("seed %d has two traces:\n%s", seed, difference)
		}
	}
}

func traceOf(seed uint64) string {
	var trace strings.Builder

	sim.Run(seed, &trace)

	return trace.String()
}

func tail(trace string) string {
	lines := strings.Split(trace, "\n")

	return strings.Join(lines[max(len(lines)-*traceTail, 0):], "\n")
}
