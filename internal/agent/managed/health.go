package managed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/configplan"
)

// KubeletHealthURL is where a kubelet answers unless it is told otherwise.
const KubeletHealthURL = "http://127.0.0.1:10248/healthz"

const (
	healthTimeout = 2 * time.Second
	maxLogBytes   = 3 << 10
)

// Running implements configure.Host.
func (h *Host) Running(ctx context.Context, unit string) error {
	states, err := h.show(ctx, unit)

	switch state := states[unit]; {
	case err != nil:
		return err
	case state.up() || state.atRest() || state.missing():
		return nil
	case state.failed() || state.crashing():
		return fmt.Errorf("%s has failed", unit)
	default:
		return fmt.Errorf("%s is not up yet", unit)
	}
}

// KubeletHealthy implements configure.Host. A kubelet that crashes in a loop gives the same text at every point of that.
func (h *Host) KubeletHealthy(ctx context.Context) error {
	states, err := h.show(ctx, configplan.ContainerdUnit, configplan.KubeletUnit)

	switch {
	case err != nil:
		return err
	case !states[configplan.ContainerdUnit].up():
		return errors.New("containerd is not running")
	case !states[configplan.KubeletUnit].up() || !h.kubeletAnswers(ctx):
		return errors.New("the kubelet is not healthy")
	default:
		return nil
	}
}

func (h *Host) kubeletAnswers(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, h.KubeletHealth, nil)
	if err != nil {
		return false
	}

	// This transport knows no proxy.
	client := http.Client{Timeout: healthTimeout, Transport: &http.Transport{DisableKeepAlives: true}}

	response, err := client.Do(request)
	if err != nil {
		return false
	}

	_ = response.Body.Close() // The status says it all.

	return response.StatusCode == http.StatusOK
}

// UnitLog implements configure.Host.
func (h *Host) UnitLog(ctx context.Context, unit string) string {
	output, err := h.ask(ctx, "journalctl", "--unit="+unit, "--lines=20", "--output=cat", "--no-pager", "--quiet")
	if err != nil {
		return ""
	}

	return strings.TrimSpace(worklog.Tail(h.Log.Redact(output), maxLogBytes))
}

// withLogs ends an error with what the units logged.
func (h *Host) withLogs(ctx context.Context, cause error, units ...string) error {
	const most = 2

	for _, unit := range units[:min(len(units), most)] {
		if log := h.UnitLog(ctx, unit); log != "" {
			cause = fmt.Errorf("%w\n%s", cause, log)
		}
	}

	return cause
}
