package clustercmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/detach"
	"hostler.dev/hostler/internal/reconcile"
)

type detachment struct {
	export  export
	waiting session.Waiting
}

func newDetach() *cobra.Command {
	var detachment detachment

	command := &cobra.Command{
		Use: "detach NAME", Short: "Export a cluster, forget it and its hosts, and leave it running as a plain kubeadm cluster",
		Args: console.Exactly(1), RunE: session.Run(detachment.run),
	}
	detachment.export.addTo(command)
	detachment.waiting.AddTo(command)

	return command
}

func (d *detachment) run(ctx context.Context, api *session.Session, arguments []string) error {
	cluster, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", arguments[0])
	if err != nil {
		return err
	}

	obstacle, err := detach.Obstacle(ctx, api, cluster)
	if err == nil && !obstacle.Done() {
		err = fmt.Errorf("the cluster %s cannot be detached now. %s", cluster.Name, obstacle.Message)
	}

	site, siteErr := reconcile.SiteOf(ctx, reconcile.Environment{Client: api, Live: api}, cluster)
	if err = cmp.Or(err, siteErr, d.export.check(cluster.Name)); err != nil {
		return err
	}

	losses, afterwards := consequences(site)
	if err := console.Say(api.Command, "These stop with Hostler:\n%s", console.Indent(strings.Join(losses, "\n"))); err != nil {
		return err
	}

	if err := console.Confirm(api.Command, "Detach the cluster %s? Hostler cannot take it back.", cluster.Name); err != nil {
		return err
	}

	if err := d.export.write(ctx, api, cluster); err != nil {
		return err
	}

	err = session.Update(ctx, api, cluster, func(cluster *clusterv1.Cluster) {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.DetachAnnotation, "true")
	})
	if err != nil {
		return err
	}

	return api.Await(ctx, d.waiting, forgotten(cluster, afterwards))
}

// consequences says what a cluster loses, and what its owner does next.
func consequences(site *v1alpha1.HostCluster) (losses []string, afterwards string) {
	losses = []string{
		"Repair. A dead host stays in the cluster, and in etcd, until you remove it.",
		"Renewal. Certificates last a year: see `kubeadm certs check-expiration` on each control plane host.",
		"Snapshots and defragmentation of etcd.",
		"Scaling, autoscaling and node configuration. What is on the hosts stays there.",
		"Setting nodes up. A new one needs the programs, /etc/containerd and /opt/cni/bin of an old one before `kubeadm join`.",
	}
	afterwards = "On each of its hosts, run `hostler-agent uninstall --keep-node`."

	if site != nil && site.Spec.VirtualIP != "" {
		losses = append(losses, "The virtual IP "+site.Spec.VirtualIP+", once the last agent is gone. Every node reaches the API there.")
		afterwards += " On the last control plane host add --keep-virtual-ip, unless keepalived or kube-vip is ready to take that address."
	}

	return losses, afterwards
}

func forgotten(cluster *clusterv1.Cluster, afterwards string) session.Goal {
	return session.Goal{
		Begun:   fmt.Sprintf("Cluster %s is being detached. When `hostler cluster list` no longer shows it: %s", cluster.Name, afterwards),
		Reached: fmt.Sprintf("Cluster %s is detached. %s", cluster.Name, afterwards),
		Kinds:   []client.Object{&clusterv1.Cluster{}},
		Look: func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
			current, err := reconcile.Find[clusterv1.Cluster](ctx, reader, cluster.Namespace, cluster.Name)
			if current == nil || current.UID != cluster.UID {
				return nil, err == nil, err
			}

			wait := reconcile.WaitOf(current.Status.Conditions, v1alpha1.DetachedCondition)

			return []console.Line{{Subject: cluster.Name, Text: cmp.Or(wait.Message, "Detaching")}}, false, nil
		},
	}
}
