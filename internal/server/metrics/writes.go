package metrics

import (
	"net/http"
	"path"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	writes = promauto.With(runtimemetrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "hostler_api_writes_total", Help: "Requests to change the management API, whether they succeeded or not.",
	}, []string{"client", "resource"})

	requestParser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
)

// CountWrites is for a rest.Config's Wrap.
func CountWrites(next http.RoundTripper) http.RoundTripper { return counting{next} }

type counting struct{ next http.RoundTripper }

func (c counting) RoundTrip(asked *http.Request) (*http.Response, error) {
	if asked.Method != http.MethodGet {
		if info, err := requestParser.NewRequestInfo(asked); err == nil {
			writes.WithLabelValues(asked.UserAgent(), path.Join(info.Resource, info.Subresource)).Inc()
		}
	}

	return c.next.RoundTrip(asked)
}

// WrappedRoundTripper lets client-go reach the transport.
func (c counting) WrappedRoundTripper() http.RoundTripper { return c.next }
