package fleet

import (
	"context"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

// renewalInterval is that of a kubelet's Lease.
const renewalInterval = 10 * time.Second

type coordinationGroup struct {
	coordinationv1client.CoordinationV1Interface
	route route
}

func (g coordinationGroup) Leases(string) coordinationv1client.LeaseInterface {
	return nodeLeases{route: g.route}
}

type nodeLeases struct {
	coordinationv1client.LeaseInterface
	route route
}

// Get works the renewals out when it is asked, since they would be most of a run's steps.
func (l nodeLeases) Get(_ context.Context, name string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	return call(l.route, func(cluster *Cluster) (*coordinationv1.Lease, error) {
		node := cluster.Node(name)
		if node == nil {
			return nil, notFound(name)
		}

		if cluster.hears(node.Host) {
			node.renewals = int(cluster.fleet.loop.Elapsed() / renewalInterval)
		}

		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: strconv.Itoa(node.renewals)}}, nil
	})
}
