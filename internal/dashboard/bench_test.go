package dashboard_test

import (
	"encoding/json"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/dashboard/view"
	"hostler.dev/hostler/test/browser"
)

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage

	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))

	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func report(b *testing.B, spent time.Duration) {
	b.ReportMetric(spent.Seconds()*1000/float64(b.N), "cpu-ms/op")
}

// Each is what one change costs the server for one open page, but for compression.
func BenchmarkAViewOfAThousandHosts(b *testing.B) {
	ctx, cache := b.Context(), newRig(b, thousandHosts()...).cache

	measure := func(name string, read func(*view.View) error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()

			var line []byte

			before := processorTime(b)

			for b.Loop() {
				namespaces, err := view.Namespaces(ctx, cache)
				require.NoError(b, err)

				seen := &view.View{Namespaces: sets.List(namespaces)}
				require.NoError(b, read(seen))

				line, err = json.Marshal(seen)
				require.NoError(b, err)
			}

			report(b, processorTime(b)-before)
			b.ReportMetric(float64(len(line)), "B/view")
		})
	}

	measure("fleet", func(seen *view.View) (err error) {
		seen.Fleet, err = view.ReadFleet(ctx, cache, seen.Namespaces)

		return err
	})
	measure("cluster", func(seen *view.View) (err error) {
		seen.Cluster, err = view.ReadCluster(ctx, cache, key("prod"))

		return err
	})
	measure("host", func(seen *view.View) (err error) {
		seen.Host, err = view.ReadHost(ctx, cache, key("r18-n01"))

		return err
	})
}

// await does not poll, since that would count as the page's work.
func await(page *browser.Page, selector string) {
	browser.Evaluate[bool](page, fmt.Sprintf(`new Promise((found) => {
		const check = () => document.querySelector(%q) && (observer.disconnect(), found(true));
		const observer = new MutationObserver(check);

		observer.observe(document, { subtree: true, childList: true, attributes: true });
		check();
	})`, selector))
}

// Each is what the browser spends. The time by the clock is mostly that between two views, and is left out.
func BenchmarkThePageOfAThousandHosts(b *testing.B) {
	r := newRig(b, thousandHosts()...)

	measure := func(name string, prepare, work func(*browser.Page)) {
		b.Run(name, func(b *testing.B) {
			page, spent := browser.Open(b, r.url), time.Duration(0)
			page.Has(1, ".legend")

			for b.Loop() {
				prepare(page)
				spent += page.Effort(func() { work(page) })
			}

			report(b, spent)
			b.ReportMetric(0, "ns/op")
		})
	}

	leave := func(page *browser.Page) {
		page.Go("#/default/hosts/absent")
		page.Shows("main", "Not found")
	}
	put := func(state v1alpha1.HostState) func(*browser.Page) {
		return func(page *browser.Page) {
			change(r, "r25-n40", func(host *v1alpha1.Host) { host.Status.State = state })
			await(page, ".grid a[href$=r25-n40][data-state="+string(state)+"]")
		}
	}

	measure("open the fleet", leave, func(page *browser.Page) {
		page.Go("#/")
		await(page, ".legend")
	})
	measure("open a cluster", leave, func(page *browser.Page) {
		page.Go("#/default/clusters/prod")
		await(page, "button[name=all]")
	})
	measure("change a host", put(v1alpha1.HostFree), put(v1alpha1.HostMaintenance))
}
