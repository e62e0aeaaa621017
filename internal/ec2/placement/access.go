package placement

import (
	"cmp"
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
)

// SiteOf returns a Cluster's EC2Cluster, or nil.
func SiteOf(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster) (*v1alpha1.EC2Cluster, error) {
	if cluster == nil {
		return nil, nil
	}

	name := reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.EC2ClusterKind)

	return reconcile.Find[v1alpha1.EC2Cluster](ctx, reader, cluster.Namespace, name)
}

// OfTemplate returns a template's request. Until its Cluster exists, its EC2Cluster is the one of that name.
func OfTemplate(ctx context.Context, reader client.Reader, template *v1alpha1.EC2MachineTemplate) (request Request, err error) {
	name := reconcile.OwningCluster(template)
	request = Request{
		Namespace: template.Namespace, Settings: template.Spec.Template.Spec,
		ControlPlane: template.Labels[v1alpha1.PoolLabel] == v1alpha1.ControlPlanePool,
	}

	switch request.Cluster, err = reconcile.Find[clusterv1.Cluster](ctx, reader, template.Namespace, name); {
	case err != nil:
	case request.Cluster == nil:
		request.Site, err = reconcile.Find[v1alpha1.EC2Cluster](ctx, reader, template.Namespace, name)
	default:
		request.Site, err = SiteOf(ctx, reader, request.Cluster)
	}

	return request, err
}

// AccessOf returns as whom an EC2Cluster calls AWS.
func AccessOf(site *v1alpha1.EC2Cluster) cloud.Access {
	access := cloud.Access{Namespace: site.Namespace, Region: site.Spec.Region, Credentials: site.Spec.Credentials}
	if record := site.Spec.Record; record != nil {
		access.Account = record.Account
	}

	return access
}

// AccessOfLaunch returns as whom AWS is asked about a machine's launch. The site may be nil.
func AccessOfLaunch(machine *v1alpha1.EC2Machine, site *v1alpha1.EC2Cluster) cloud.Access {
	launch, access := machine.Spec.Launch, Request{Namespace: machine.Namespace, Settings: machine.Spec.EC2MachineSettings, Site: site}.Access()
	if access.Region, access.Account = launch.Region, launch.Account; site == nil && machine.Spec.Region == "" {
		access.Credentials = cmp.Or(access.Credentials, launch.Credentials)
	}

	return access
}

// Access returns as whom AWS is called. Its region is empty if nothing names one.
func (r Request) Access() cloud.Access {
	access := cloud.Access{Namespace: r.Namespace, Region: r.Settings.Region, Credentials: r.Settings.Credentials}
	if r.Site != nil {
		access.Region, access.Credentials = cmp.Or(access.Region, r.Site.Spec.Region), cmp.Or(access.Credentials, r.Site.Spec.Credentials)
	}

	return access
}

// Open connects to the request's account.
func (r Request) Open(ctx context.Context, accounts *cloud.Accounts, live client.Reader) (*cloud.Account, error) {
	if r.Site == nil && (r.Settings.Region == "" || len(r.Settings.SubnetIDs) == 0) {
		return nil, cloud.Faultf("NoSubnet", "The cluster has no EC2Cluster, so its EC2 machines need a region and a subnet: "+
			"--aws-region and --aws-subnet, or region and subnetIDs.")
	}

	return accounts.Open(ctx, live, r.Access())
}
