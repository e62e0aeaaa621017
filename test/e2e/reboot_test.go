//go:build e2e

package e2e_test

import (
	"bufio"
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

const countBoots = `
cat > /etc/systemd/system/count.service <<UNIT
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'cat /proc/sys/kernel/random/boot_id >> /srv/boots'
[Install]
WantedBy=multi-user.target
UNIT
systemctl enable --quiet --now count.service
`

// web keeps serving for a moment after it is told to end, as a server behind a Service has to.
const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 5
      containers:
        - name: web
          image: lab.test/busybox
          command: [sh, -c, 'mkdir /www; echo ok > /www/index.html; exec httpd -f -p 8080 -h /www']
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}
          lifecycle: {preStop: {sleep: {seconds: 4}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}
`

func (l lab) boots(host string) int {
	l.t.Helper()

	return len(strings.Fields(l.on(host, "cat /srv/boots")))
}

// nodeWatch follows every change of the demo's Nodes.
type nodeWatch struct {
	end   context.CancelFunc
	ended chan struct{}

	// cordons counts those of each Node, and most is how many there were at once.
	cordons map[string]int
	most    int
	// uncordoned lists the Nodes that showed a new boot without a cordon.
	uncordoned []string
}

func watchNodes(lab lab) *nodeWatch {
	ctx, end := context.WithCancel(lab.t.Context())
	watch := &nodeWatch{end: end, ended: make(chan struct{}), cordons: map[string]int{}}
	command := lab.Command(ctx, "cluster", "kubectl", "demo", "get", "nodes", "--watch", "-o",
		`jsonpath={.metadata.name} {.status.nodeInfo.bootID} {.spec.unschedulable}{"\n"}`)

	output, err := command.StdoutPipe()
	require.NoError(lab.t, err)
	require.NoError(lab.t, command.Start())

	lines := bufio.NewScanner(output)
	require.True(lab.t, lines.Scan(), "the watch has begun")

	go func() {
		defer close(watch.ended)

		watch.follow(lines)
		assert.Error(lab.t, ctx.Err(), "the watch ended early")

		_ = command.Wait()
	}()

	return watch
}

func (w *nodeWatch) follow(lines *bufio.Scanner) {
	boots, cordoned := map[string]string{}, map[string]bool{}

	for more := true; more; more = lines.Scan() {
		fields := append(strings.Fields(lines.Text()), "", "")
		name, boot, cordon := fields[0], fields[1], fields[2] == "true"

		if boots[name] != "" && boots[name] != boot && !cordon {
			w.uncordoned = append(w.uncordoned, name)
		}

		if boots[name] = boot; !cordon {
			delete(cordoned, name)
		} else if !cordoned[name] {
			cordoned[name] = true
			w.cordons[name]++
		}

		w.most = max(w.most, len(cordoned))
	}
}

func (w *nodeWatch) stop() *nodeWatch {
	w.end()
	<-w.ended

	return w
}

func (s *configuring) rebootForChange(t *testing.T, lab lab) {
	change := `files: [{path: /etc/site/boot, content: "x"}]` + "\n  onChange: {reboot: true}"

	_, err := lab.Feed(t.Context(), web, "cluster", "kubectl", "demo", "apply", "-f", "-")
	require.NoError(t, err)
	lab.kubectl("demo", "rollout", "status", "deployment/web")

	service := "http://" + lab.kubectl("demo", "get", "service", "web", "-o", "jsonpath={.spec.clusterIP}")
	lab.until("ok", "lab", "exec", s.controlPlane, "--", "curl", "-sf", "--max-time", "1", service)
	lab.on(s.controlPlane,
		"systemd-run --quiet --unit probe sh -c 'while sleep 0.2; do curl -sf --max-time 5 "+service+" || echo failed; done > /srv/probe'")

	preview, err := lab.Feed(t.Context(), fragment("70-boot", change), "config", "diff", "-f", "-")
	require.NoError(t, err)
	assert.Contains(t, preview, "drain and reboot")

	// The pool would allow two at once. The cluster's budget allows one.
	nodes := watchNodes(lab)
	lab.setPool(`{"maxUnavailable": 2, "drainTimeoutSeconds": 2}`)
	lab.configure("70-boot", change)

	lab.until("DrainBlocked", "kubectl", "get", "nodeconfigpool", "demo-workers")
	lab.until("The disruption budget web needs", "config", "status", "demo")
	assert.Contains(t, lab.must("config", "status", "demo"), "default/web-")

	lab.setPool(`{"drainTimeoutSeconds": null}`)
	lab.kubectl("demo", "patch", "poddisruptionbudget", "web", "--patch", `{"spec": {"minAvailable": 1}}`)
	lab.settle()

	answers := lab.on(s.controlPlane, "systemctl stop probe; cat /srv/probe")
	assert.Zero(t, strings.Count(answers, "failed"), "of "+strconv.Itoa(len(strings.Fields(answers))))
	assert.Greater(t, strings.Count(answers, "ok"), 50)

	nodes.stop()
	assert.Equal(t, 1, nodes.most)
	assert.Empty(t, nodes.uncordoned)

	for _, host := range s.workers {
		assert.Equal(t, 1, nodes.cordons[host], host)
		assert.Equal(t, 2, lab.boots(host), host)
		assertSite(lab, host)
	}

	for _, pod := range read[corev1.PodList](lab, "cluster", "kubectl", "demo", "get", "pods").Items {
		for _, container := range pod.Status.ContainerStatuses {
			assert.Zero(t, container.RestartCount, "%s sat through a reboot", pod.Name)
		}
	}

	assert.Equal(t, 1, lab.boots(s.controlPlane))
	assert.NotContains(t, lab.kubectl("demo", "get", "nodes"), "SchedulingDisabled")
}

func (s *configuring) rebootControlPlane(t *testing.T, lab lab) {
	lab.kubectl("demo", "cordon", s.controlPlane)
	lab.must("pool", "reboot", "demo", "control-plane", "--yes")

	assert.Equal(t, 2, lab.boots(s.controlPlane))
	assert.Contains(t, lab.kubectl("demo", "get", "node", s.controlPlane), "Ready,SchedulingDisabled", "the cordon is the user's")
}
