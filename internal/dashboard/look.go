package dashboard

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/dashboard/access"
	"hostler.dev/hostler/internal/dashboard/view"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

// look returns what a request asks for, as far as its sender may see it: the fleet, a namespace, or a cluster or a host in one.
func (d *dashboard) look(request *http.Request) (*view.View, error) {
	ctx, query := request.Context(), request.URL.Query()
	namespace := query.Get("namespace")

	if len(query) > 0 && len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, refusal{http.StatusBadRequest, fmt.Sprintf("%q is not the name of a namespace.", namespace)}
	}

	viewer, err := d.guard.Identify(request)
	if err != nil {
		return nil, err
	}

	seen := &view.View{User: viewer.Name()}
	if seen.Namespaces, err = d.namespaces(ctx, viewer, namespace); err != nil {
		return nil, err
	}

	if err := d.read(ctx, seen, namespace, query.Get("cluster"), query.Get("host")); err != nil || seen.Host == nil {
		return seen, err
	}

	return seen, d.readLog(ctx, viewer, seen.Host)
}

// namespaces returns those that hold something and that the viewer may see, with the one that is asked for.
func (d *dashboard) namespaces(ctx context.Context, viewer access.Viewer, asked string) ([]string, error) {
	used, err := view.Namespaces(ctx, d.Cache)
	if err != nil {
		return nil, err
	}

	if asked != "" {
		used.Insert(asked)
	}

	visible, err := viewer.Listable(ctx, overview.Kinds(), used)
	if err == nil && asked != "" && !slices.Contains(visible, asked) {
		err = refusal{http.StatusForbidden, fmt.Sprintf("%s may not list the hosts and clusters of the namespace %s. "+
			"Ask for the role `hostler-viewer` there.", viewer.Name(), asked)}
	}

	return visible, err
}

func (d *dashboard) read(ctx context.Context, seen *view.View, namespace, cluster, host string) (err error) {
	if err := d.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.reading.Release(1)

	switch {
	case host != "":
		seen.Host, err = view.ReadHost(ctx, d.Cache, client.ObjectKey{Namespace: namespace, Name: host})
	case cluster != "":
		seen.Cluster, err = view.ReadCluster(ctx, d.Cache, client.ObjectKey{Namespace: namespace, Name: cluster})
	case namespace != "":
		seen.Fleet, err = view.ReadFleet(ctx, d.Cache, []string{namespace})
	default:
		seen.Fleet, err = view.ReadFleet(ctx, d.Cache, seen.Namespaces)
	}

	return err
}

func (d *dashboard) readLog(ctx context.Context, viewer access.Viewer, host *view.Host) error {
	allowed, err := viewer.MayGet(ctx, &corev1.ConfigMap{}, host.LogKey)
	if host.LogForbidden = !allowed; !allowed {
		return err
	}

	stored, err := reconcile.Find[corev1.ConfigMap](ctx, d.Live, host.LogKey.Namespace, host.LogKey.Name)
	if stored != nil {
		host.Log = stored.Data[v1alpha1.LogKey]
	}

	return err
}
