package fleet

import (
	"net/http"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	policyv1client "k8s.io/client-go/kubernetes/typed/policy/v1"
	rbacv1client "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
	restfake "k8s.io/client-go/rest/fake"
)

// Dial is the workload.Dialer. A call that is not modelled panics, which fails the run.
func (f *Fleet) Dial(config *rest.Config) (kubernetes.Interface, error) {
	return clientset{route: route{fleet: f, endpoint: hostOf(config.Host)}}, nil
}

// route leads from the Hostler server to an endpoint.
type route struct {
	fleet    *Fleet
	endpoint string
}

// call makes a request of whichever cluster answers at the endpoint when it arrives.
func call[T any](route route, request func(*Cluster) (T, error)) (none T, err error) {
	loop := route.fleet.loop
	loop.Wait(loop.Between(time.Millisecond, 10*time.Millisecond))

	cluster, err := route.fleet.Reach(route.endpoint)
	if err != nil {
		loop.Wait(loop.Upto(3 * time.Second))

		return none, err
	}

	cluster.AnsweredAt = loop.Elapsed()

	answer, err := request(cluster)
	if loop.Chance(route.fleet.Sluggishness) {
		return none, errLostReply
	}

	return answer, err
}

type clientset struct {
	kubernetes.Interface

	route route
}

func (c clientset) Discovery() discovery.DiscoveryInterface { return probe{route: c.route} }
func (c clientset) CoreV1() corev1client.CoreV1Interface    { return coreGroup{route: c.route} }
func (clientset) AppsV1() appsv1client.AppsV1Interface      { return appsGroup{} }
func (clientset) RbacV1() rbacv1client.RbacV1Interface      { return rbacGroup{} }

func (c clientset) CoordinationV1() coordinationv1client.CoordinationV1Interface {
	return coordinationGroup{route: c.route}
}

func (c clientset) PolicyV1() policyv1client.PolicyV1Interface { return policyGroup{route: c.route} }

// probe answers /readyz.
type probe struct {
	discovery.DiscoveryInterface

	route route
}

func (p probe) RESTClient() rest.Interface {
	return &restfake.RESTClient{NegotiatedSerializer: scheme.Codecs.WithoutConversion(), Client: &http.Client{Transport: p}}
}

func (p probe) RoundTrip(*http.Request) (*http.Response, error) {
	return call(p.route, func(*Cluster) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})
}
