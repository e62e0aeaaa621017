package dashboard_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/browser"
)

var screenshots = flag.String("screenshots", "", "a folder in which to leave a picture of each page")

// look checks that a page fits its window and follows the colour scheme.
func look(t *testing.T, page *browser.Page, name string) {
	t.Helper()

	assert.Zero(t, browser.Evaluate[int](page, "Math.max(0, document.documentElement.scrollWidth - innerWidth)"), "%s is too wide", name)

	colours := map[string]bool{}

	for _, scheme := range []string{"light", "dark"} {
		page.Prefer(scheme)
		colours[browser.Evaluate[string](page, "getComputedStyle(document.documentElement).backgroundColor")] = true

		if *screenshots != "" {
			require.NoError(t, os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), page.Screenshot(), 0o644))
		}
	}

	assert.Len(t, colours, 2, name)
}

func TestAThousandHostsCanBeSearchedAndFollowedInABrowser(t *testing.T) {
	r := newRig(t, thousandHosts()...)
	page := browser.Open(t, r.url)

	page.Has(1000, ".grid a")
	page.Has(6, ".grid a[data-state=Lost]")
	page.Shows(".waits", "Port 10250 is in use", "6 hosts", "hostler host maintenance end")
	look(t, page, "fleet")

	page.Click("button[value=Lost]")
	page.Has(6, ".grid a")
	page.Click("button[value=Lost]")
	page.Type("input", "zone=rack-25")
	page.Has(40, ".grid a")

	// An update leaves the search as it is, with the focus.
	change(r, "r25-n40", func(host *v1alpha1.Host) { host.Status.State = v1alpha1.HostMaintenance })
	page.Shows(".grid a[data-state=Maintenance]", "r25-n40")
	assert.Equal(t, "zone=rack-25", browser.Evaluate[string](page, "document.activeElement.value"))

	page.Go("#/default/clusters/prod")
	page.Shows("main", "301 / 470", "b83e05d1", "leader", "96 MiB", "held by r09-n17")
	page.Has(50, "button[name=open]")
	page.Click("button[name=open]")
	page.Shows(".timeline", "Become ready", "Configure as b83e05d1", "restarting chrony.service")
	look(t, page, "cluster")

	page.Click("button[name=all]")
	page.Has(521, "button[name=open]")

	page.Go("#/")
	page.Click(".grid a[data-state=Ailing]")
	page.Shows(".timeline .bad", "Join", "Port 10250 is in use")
	page.Shows(".log", "Running pre-flight checks")
	look(t, page, "host")

	assert.Empty(t, page.Complaints())
}

func TestMarkupAndEscapesStayTextOnEveryPage(t *testing.T) {
	// The API would refuse this as a name or a label, and the page does not count on that.
	const (
		text  = "<img src=x onerror=alert(1)>\"'`<b>`\x1b[31m\x07\u202e"
		shown = "<b>`␛[31m␇\ufffd"
		start = "<img src=x onerror=alert(1)>"
	)

	s := newScene()
	cluster, members := s.cluster("demo")
	node := cluster.pool("workers", 2).nodes[0]
	s.rewind(node, v1alpha1.WorkBootstrapping, text, text)
	s.log(node.Host, text)
	node.Host.Labels["note"], node.Host.Status.Facts.Hostname, node.Host.Status.Facts.OS = text, text, text
	cluster.controlPlane.Status.Etcd.Members[0].Name, s.host().Name = text, text
	s.lose(members.nodes[1].Host)

	page := browser.Open(t, newRig(t, s.objects...).url)

	for _, visit := range []struct {
		name, fragment string
		places         []string
	}{
		{"small-fleet", "#/", []string{".spares", ".waits"}},
		{"small-cluster", "#/default/clusters/demo", []string{"aside table", ".waits"}},
		{"small-host", "#/default/hosts/" + node.Host.Name, []string{".log", ".labels", "dl", ".timeline"}},
	} {
		page.Go(visit.fragment)

		for _, place := range visit.places {
			page.Shows(place, start, shown)
		}

		page.Has(0, "img")
		look(t, page, visit.name)
		page.Resize(400, 800)
		look(t, page, visit.name+"-narrow")
		page.Resize(1360, 860)
	}

	assert.Empty(t, page.Complaints())

	assert.Equal(t, "TypeError", browser.Evaluate[string](page, "try { document.body.innerHTML = '<b>'; 'parsed' } catch (error) { error.name }"),
		"the policy refuses markup even from the page's own script")
}

func TestAPageLetsGoWhenItIsHiddenAndEmptiesWhenItIsRefused(t *testing.T) {
	r := twoTeams(t)
	page := browser.Open(t, r.url)
	page.Has(2, ".grid a")

	page.Click(".chooser")
	look(t, page, "namespaces")
	page.Click("#namespaces a[href='#/other']")
	page.Has(1, ".grid a")
	page.Shows(".grid a", "r01-n02")
	page.Has(0, ":popover-open")

	// A browser with no window hides no tab.
	hide := func(hidden string) {
		browser.Evaluate[bool](page, "Object.defineProperty(document, 'hidden', {configurable: true, value: "+hidden+"})"+
			".dispatchEvent(new Event('visibilitychange'))")
	}

	hide("true")
	require.Eventually(t, func() bool { return r.handlers.Load() == 0 }, patience, tick)
	hide("false")
	require.Eventually(t, func() bool { return r.handlers.Load() > 0 }, patience, tick)

	r.allowOnlyIn("default")
	page.Await("main", func(c *assert.CollectT, texts []string) {
		r.clock.Step(time.Minute)
		assert.Contains(c, texts[0], "alex may not list the hosts and clusters of the namespace other")
	})
	page.Has(0, ".grid a")
	look(t, page, "refused")

	page.Go("#/default/hosts/absent")
	page.Shows("main", "The namespace default has no host absent.")
}

func TestAPageSaysThatItIsOutOfDateWhileTheServerIsAwayAndThenCatchesUp(t *testing.T) {
	r := twoTeams(t)
	page := browser.Open(t, r.url)
	page.Has(2, ".grid a[data-state=Free]")

	r.down.Store(true)
	r.server.CloseClientConnections()
	page.Shows(".banner", "The server does not answer.", "out of date")
	page.Shows("#status", "Reconnecting")
	page.Has(2, ".grid a[data-state=Free]")

	browser.Evaluate[bool](page, "document.querySelector('.grid a').focus() ?? true")
	page.Shows("#tip", "r01-n01 · Free · 10.20.1.11")
	look(t, page, "away")

	change(r, "r01-n01", func(host *v1alpha1.Host) { host.Status.State = v1alpha1.HostUnfit })
	r.down.Store(false)
	page.Has(1, ".grid a[data-state=Unfit]")
	page.Has(0, ".banner")
}

func TestAClusterWithAnotherProvidersControlPlaneIsShownToo(t *testing.T) {
	s := newScene()
	cluster, _ := s.cluster("stock")
	cluster.cluster.Spec.ControlPlaneRef.APIGroup, cluster.cluster.Spec.ControlPlaneRef.Kind = "controlplane.cluster.x-k8s.io", "KubeadmControlPlane"
	cluster.pool("workers", 1)

	page := browser.Open(t, newRig(t, s.objects...).url)
	page.Has(4, ".grid a[data-state=Running]")
	page.Shows(".pools", "control-plane", "workers")

	page.Click("h2 a")
	page.Shows("main", "stock-control-plane-001", "Its control plane reports no members.")
	assert.Empty(t, page.Complaints())
}
