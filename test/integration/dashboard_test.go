package integration_test

import (
	"bufio"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/dashboard"
	"hostler.dev/hostler/internal/server/roles"
	"hostler.dev/hostler/test/browser"
)

// dashboard runs the command until the test ends, and returns its link.
func (n tenant) dashboard(flags ...string) (string, *exec.Cmd) {
	n.t.Helper()

	command := n.command(n.t.Context(), append([]string{"dashboard"}, flags...)...)

	var complaints strings.Builder

	command.Stderr = &complaints

	output, err := command.StdoutPipe()
	require.NoError(n.t, err)
	require.NoError(n.t, command.Start())
	n.t.Cleanup(func() { _ = command.Wait() })

	link, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		require.FailNow(n.t, "the command printed no link", "%v: %s", command.Wait(), &complaints)
	}

	return strings.TrimSpace(link), command
}

func TestTheDashboardFollowsAViewersOwnNamespaceInABrowser(t *testing.T) {
	t.Parallel()

	const text = "<script>alert(1)</script>\x1b[2J"

	ours, theirs := newTenant(t), newTenant(t)
	theirs.connected("theirs").awaitState(v1alpha1.HostFree)

	link, command := ours.colleague(roles.Viewer).dashboard()
	page := browser.Open(t, link)
	page.Shows("main", "No hosts yet")
	page.Shows(".bar", "colleague", "Live")

	code, _ := get(ours, http.DefaultClient, link)
	assert.Equal(t, http.StatusForbidden, code, "the link works once")

	worker := ours.withWorker()

	page.Shows("main", "demo", "Starting", "1 host is missing", "no free host fits")
	page.Has(1, ".grid a")
	page.Has(2, "#namespaces a")
	page.Click(".grid a[data-state=Changing]")
	page.Shows(".timeline .busy", "Wait to join", "The node joins once the control plane is up.")
	page.Has(2, ".timeline .good time")

	worker.report.Facts.Hostname = text
	worker.sendLog(text)
	page.Shows(".log", "<script>alert(1)</script>␛[2J")
	page.Shows("dl", "<script>alert(1)</script>␛[2J")
	assert.Empty(t, page.Complaints())

	page.Go("#/" + theirs.namespace + "/hosts/theirs")
	page.Shows("main", "colleague may not list")

	page.Go("#/" + ours.namespace + "/clusters/demo")
	page.Shows("main", "control-plane", "WaitingForHost", "The cluster has not started.")

	require.NoError(t, command.Process.Signal(os.Interrupt))
	require.NoError(t, command.Wait())
	page.Shows(".banner", "hostler dashboard has stopped", "out of date")
}

func TestTheDashboardTakesATokenAndNoHostsCertificate(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.enrolled("host")

	code, _ := host.download(dashboard.Path)
	assert.Equal(t, http.StatusUnauthorized, code)

	code, _ = tenant.newMachine("stranger").download(dashboard.Path + "views")
	assert.Equal(t, http.StatusUnauthorized, code)

	tenant.must("kubectl", "create", "serviceaccount", "wall")

	config, err := clientcmd.LoadFromFile(tenant.dir.Kubeconfig())
	require.NoError(t, err)

	token := strings.TrimSpace(tenant.must("kubectl", "create", "token", "wall"))
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token}

	content, err := clientcmd.Write(*config)
	require.NoError(t, err)

	path := filepath.Join(string(tenant.dir), tenant.namespace+".kubeconfig")
	require.NoError(t, os.WriteFile(path, content, 0o644))

	cookies, err := cookiejar.New(nil)
	require.NoError(t, err)

	link, _ := tenant.dashboard("--kubeconfig", path)
	caller := &http.Client{Jar: cookies}

	entered, err := caller.Get(link)
	require.NoError(t, err)
	require.NoError(t, entered.Body.Close())
	require.Equal(t, http.StatusOK, entered.StatusCode)

	code, refusal := get(tenant, caller, entered.Request.URL.String()+"views?namespace="+tenant.namespace)
	assert.Equal(t, http.StatusForbidden, code)
	assert.Contains(t, refusal, "system:serviceaccount:"+tenant.namespace+":wall may not list")

	tenant.refuses("is not a URL", "dashboard", "--gateway", "127.0.0.1:7443")
	tenant.refuses("its key is not that of this Hostler", "dashboard", "--gateway", tenant.config.Host)
}
