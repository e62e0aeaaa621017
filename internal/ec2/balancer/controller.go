// Package balancer keeps an EC2Cluster's load balancer pointed at the members that serve.
//
// A member enters only when its init or join is committed. It carries a mark from before it enters until its connections
// are drained, and the ControlPlane leaves a marked member running. It leaves only when another is healthy in its place.
package balancer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

const settled = 5 * time.Minute

// Controller reconciles the targets of EC2Clusters.
type Controller struct {
	reconcile.Environment

	Accounts *cloud.Accounts
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "ec2-balancer" }

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	siteOf := func(_ context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
		return reconcile.Request(cluster.Namespace, reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.EC2ClusterKind))
	}

	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.EC2Cluster{}, reconcile.ChangesOf(func(site *v1alpha1.EC2Cluster) string { return site.Status.TargetGroupARN })),
		reconcile.On(siteOf, reconcile.SpecChanges()),
		reconcile.On(func(ctx context.Context, controlPlane *v1alpha1.ControlPlane) reconcile.Requests {
			if cluster, _ := reconcile.Find[clusterv1.Cluster](ctx, c.Client, controlPlane.Namespace, reconcile.OwningCluster(controlPlane)); cluster != nil {
				return siteOf(ctx, cluster)
			}

			return nil
		}, reconcile.SpecChanges()),
	}
}

// Reconcile makes one pass. Passes are rare and lead to calls that take no precondition, so it reads past the cache.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	site, err := reconcile.Find[v1alpha1.EC2Cluster](ctx, c.Live, request.Namespace, request.Name)
	if site == nil || site.Status.TargetGroupARN == "" || reconcile.Deleting(site) {
		return reconcile.Finish(0, err)
	}

	cluster, err := reconcile.ClusterOf(ctx, c.Live, site, v1alpha1.EC2ClusterKind)
	if cluster == nil || reconcile.Deleting(cluster) || reconcile.Paused(cluster, site) {
		return reconcile.Finish(settled, err)
	}

	wait, err := c.balance(ctx, site, cluster)
	if reconcile.IsStale(err) {
		return reconcile.Finish(0, err)
	}

	wait = cmp.Or(cloud.WaitOf(err), wait)
	reportErr := reconcile.InsistOnStatus(ctx, c.Environment, site, func(site *v1alpha1.EC2Cluster) {
		reconcile.SetCondition(&site.Status.Conditions, v1alpha1.BalancedCondition, wait, 0)
	})

	again := settled
	if condition := meta.FindStatusCondition(site.Status.Conditions, v1alpha1.BalancedCondition); condition != nil && !wait.Done() {
		again = cloud.Patience(c.Clock.Now().Sub(condition.LastTransitionTime.Time))
	}

	return cloud.Finish(again, err, reportErr)
}

func (c *Controller) balance(ctx context.Context, site *v1alpha1.EC2Cluster, cluster *clusterv1.Cluster) (waiting reconcile.Wait, err error) {
	members, err := c.observe(ctx, cluster)
	if err != nil || len(members) == 0 {
		return waiting, err
	}

	account, err := c.Accounts.Open(ctx, c.Live, placement.AccessOf(site))
	if err != nil {
		return waiting, err
	}

	group := &site.Status.TargetGroupARN

	health, err := account.ELB.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: group})
	if err != nil {
		return waiting, err
	}

	for _, target := range health.TargetHealthDescriptions {
		for _, member := range members {
			if target.Target != nil && aws.ToString(target.Target.Id) == member.InstanceID && target.TargetHealth != nil &&
				target.TargetHealth.Reason != types.TargetHealthReasonEnumNotRegistered {
				member.State = target.TargetHealth.State
			}
		}
	}

	// One member's failure must not keep a dead one in the balancer, or a new one out.
	for _, member := range members {
		action, wait := Decide(member, members)

		var failure error
		if action == Mark {
			failure = c.apply(ctx, account, group, member, action)
			action, wait = Decide(member, members)
		}

		if failure == nil && action != None {
			failure = c.apply(ctx, account, group, member, action)
		}

		waiting, err = cmp.Or(waiting, wait), errors.Join(err, failure)
	}

	return waiting, err
}

func (c *Controller) observe(ctx context.Context, cluster *clusterv1.Cluster) (members []*Member, err error) {
	controlPlane, err := reconcile.ControlPlaneOf(ctx, c.Live, cluster)
	if controlPlane == nil || !controlPlane.Initialised() {
		return nil, err
	}

	var machines clusterv1.MachineList

	err = c.Live.List(ctx, &machines,
		append(reconcile.InCluster(cluster.Namespace, cluster.Name), client.HasLabels{clusterv1.MachineControlPlaneLabel})...)
	slices.SortFunc(machines.Items, func(a, b clusterv1.Machine) int { return strings.Compare(a.Name, b.Name) })

	for i := range machines.Items {
		machine := &machines.Items[i]
		if id := providerid.InstanceOf(machine.Spec.ProviderID); id != "" {
			members = append(members, &Member{Machine: machine, InstanceID: id, Serves: controlPlane.StageOf(machine) == v1alpha1.MemberVoting})
		}
	}

	return members, err
}

func (c *Controller) apply(ctx context.Context, account *cloud.Account, group *string, member *Member, action Action) (err error) {
	log.FromContext(ctx).Info(string(action), "machine", member.Machine.Name, "instance", member.InstanceID)

	targets := []types.TargetDescription{{Id: &member.InstanceID}}

	switch action {
	case Mark:
		return reconcile.Patch(ctx, c.Client, member.Machine, func(machine *clusterv1.Machine) {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, v1alpha1.BalancedAnnotation, "")
		})
	case Register:
		// An instance that is not running is refused. Its machine says why, and it is tried again.
		_, err = account.ELB.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: group, Targets: targets})

		return cloud.Ignore(err, cloud.Missing)
	}

	// This comes before the mark goes too, in case the balancer has yet to show a registration.
	_, err = account.ELB.DeregisterTargets(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: group, Targets: targets})
	if err = cloud.Ignore(err, cloud.Missing); err != nil || action == Deregister {
		return err
	}

	return reconcile.Patch(ctx, c.Client, member.Machine, func(machine *clusterv1.Machine) { delete(machine.Annotations, v1alpha1.BalancedAnnotation) })
}
