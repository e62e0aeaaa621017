// Package browser drives a real Chromium that can reach nothing but loopback.
package browser

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	patience = time.Minute
	tick     = 50 * time.Millisecond

	width, height = 1360, 860
)

// Page is the one tab of a browser.
type Page struct {
	t   testing.TB
	ctx context.Context

	lock       sync.Mutex
	complaints []string
}

// Open starts a browser with a new profile, which ends with the test. It needs chromium on the PATH, or $CHROMIUM.
func Open(t testing.TB, url string) *Page {
	t.Helper()

	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	require.NoError(t, err, "run `make chromium`, or set CHROMIUM")

	// The defaults turn background networking and sync off. Whatever is left finds no name and no address but loopback's.
	allocator, release := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:],
		[]chromedp.ExecAllocatorOption{
			chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
			chromedp.Flag("disable-domain-reliability", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(patience),
		})...)
	t.Cleanup(release)

	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx))

	page, messages := &Page{t: t, ctx: ctx}, chromedp.Console(ctx)

	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}

			page.lock.Lock()
			page.complaints = append(page.complaints, message.Text)
			page.lock.Unlock()
		}
	}()

	// With no window, the page would never have the focus.
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)

	page.Resize(width, height)
	page.do(chromedp.Navigate(url))

	return page
}

func run[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()

	return chromedp.Run(ctx, action)
}

func (p *Page) do(action chromedp.Action[chromedp.Void]) {
	p.t.Helper()

	_, err := run(p, action)
	require.NoError(p.t, err)
}

// Evaluate returns the value of an expression.
func Evaluate[T any](p *Page, expression string) T {
	p.t.Helper()

	value, err := run(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	require.NoError(p.t, err)

	return value
}

// Go follows a fragment, as a link would.
func (p *Page) Go(fragment string) { Evaluate[string](p, fmt.Sprintf("location.hash = %q", fragment)) }

// Click clicks the first element that a selector finds, once there is one.
func (p *Page) Click(selector string) { p.do(chromedp.Click(chromedp.CSS(selector))) }

// Type presses keys in an element.
func (p *Page) Type(selector, keys string) { p.do(chromedp.SendKeys(chromedp.CSS(selector), keys)) }

// Resize sets the size of the window.
func (p *Page) Resize(width, height int64) { p.do(chromedp.EmulateViewport(width, height)) }

// Prefer sets the system's colour scheme: light or dark.
func (p *Page) Prefer(scheme string) {
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(p.t, err)
}

// Await waits until the texts of the elements that a selector finds pass a check.
func (p *Page) Await(selector string, check func(*assert.CollectT, []string)) {
	p.t.Helper()

	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		texts, err := run(p, chromedp.Evaluate[[]string](fmt.Sprintf("[...document.querySelectorAll(%q)].map((found) => found.textContent)", selector)))
		require.NoError(c, err)
		check(c, texts)
	}, patience, tick, selector)
}

// Shows waits until the first element that a selector finds holds the phrases.
func (p *Page) Shows(selector string, phrases ...string) {
	p.t.Helper()

	p.Await(selector, func(c *assert.CollectT, texts []string) {
		require.NotEmpty(c, texts)

		for _, phrase := range phrases {
			assert.Contains(c, texts[0], phrase)
		}
	})
}

// Has waits until a selector finds so many elements.
func (p *Page) Has(count int, selector string) {
	p.t.Helper()

	p.Await(selector, func(c *assert.CollectT, texts []string) { assert.Equal(c, count, len(texts)) })
}

// Screenshot returns the window as a PNG.
func (p *Page) Screenshot() []byte {
	picture, err := run(p, chromedp.CaptureScreenshot())
	require.NoError(p.t, err)

	return picture
}

// Effort returns the processor time that the page's main thread spends, on script, style, layout and paint, while work runs.
func (p *Page) Effort(work func()) time.Duration {
	_, err := chromedp.Call(p.ctx, performance.Enable, performance.EnableParams{TimeDomain: performance.EnableTimeDomainThreadTicks})
	require.NoError(p.t, err)

	work()
	Evaluate[bool](p, "new Promise((painted) => requestAnimationFrame(() => setTimeout(painted, 0, true)))")

	result, err := chromedp.Call(p.ctx, performance.GetMetrics, cdp.Empty{})
	require.NoError(p.t, err)

	_, err = chromedp.Call(p.ctx, performance.Disable, cdp.Empty{})
	require.NoError(p.t, err)

	index := slices.IndexFunc(result.Metrics, func(metric *performance.Metric) bool { return metric.Name == "TaskDuration" })
	require.NotEqual(p.t, -1, index)

	return time.Duration(result.Metrics[index].Value * float64(time.Second))
}

// Complaints are the console's lines so far: exceptions, failed requests, and what the content security policy refused.
func (p *Page) Complaints() []string {
	p.lock.Lock()
	defer p.lock.Unlock()

	return slices.Clone(p.complaints)
}
