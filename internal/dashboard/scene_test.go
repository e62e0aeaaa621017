package dashboard_test

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

// scene is a made-up fleet.
type scene struct {
	objects []client.Object
	hosts   int
	began   time.Time
}

type stagedCluster struct {
	*scene

	cluster      *clusterv1.Cluster
	site         *v1alpha1.HostCluster
	controlPlane *v1alpha1.ControlPlane
}

type stagedPool struct {
	nodes  []fixture.Node
	config *v1alpha1.NodeConfigPool
}

func newScene() *scene { return &scene{began: time.Now().Add(-4 * time.Minute).Truncate(time.Second)} }

func (s *scene) at(seconds int) metav1.Time {
	return metav1.NewTime(s.began.Add(time.Duration(seconds) * time.Second))
}

// set gives a condition that is true if it has no reason, and that took on its status so many seconds into the scene.
func (s *scene) set(conditions *[]metav1.Condition, conditionType string, seconds int, reason, message string) {
	reconcile.SetCondition(conditions, conditionType, reconcile.Wait{Reason: reason, Message: message}, 0)
	meta.FindStatusCondition(*conditions, conditionType).LastTransitionTime = s.at(seconds)
}

func (s *scene) named(cluster, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: fixture.Namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: cluster}, CreationTimestamp: s.at(0),
	}
}

// host adds a free one.
func (s *scene) host() *v1alpha1.Host {
	rack := 1 + s.hosts/40
	host := fixture.Host(fmt.Sprintf("r%02d-n%02d", rack, 1+s.hosts%40))
	host.CreationTimestamp, host.Status.State = s.at(-40*24*3600), v1alpha1.HostFree
	host.Labels[fixture.ZoneLabel] = fmt.Sprintf("rack-%02d", rack)
	host.Status.Facts = v1alpha1.Facts{
		Hostname: host.Name + ".example.com", Architecture: "amd64", CPUs: 64, Memory: resource.MustParse("256Gi"), AgentVersion: "v0.1.0",
		OS: "Debian GNU/Linux 12 (bookworm)", Kernel: "6.1.0-28-amd64", Addresses: []string{fmt.Sprintf("10.20.%d.%d", rack, 11+s.hosts%40)},
	}

	s.objects, s.hosts = append(s.objects, host), s.hosts+1

	return host
}

// cluster adds one that is ready, with three members.
func (s *scene) cluster(name string) (stagedCluster, stagedPool) {
	c := stagedCluster{scene: s, cluster: fixture.Cluster(), site: fixture.Site(), controlPlane: fixture.ControlPlane()}
	c.cluster.ObjectMeta, c.site.ObjectMeta, c.controlPlane.ObjectMeta = s.named(name, name), s.named(name, name), s.named(name, name+"-control-plane")
	c.cluster.Spec.InfrastructureRef.Name, c.cluster.Spec.ControlPlaneRef.Name = name, c.controlPlane.Name
	c.cluster.Status.Initialization.ControlPlaneInitialized = new(true)
	c.site.Spec.VirtualIP = fmt.Sprintf("10.20.%d.200", 1+s.hosts/40)
	c.cluster.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: c.site.Spec.VirtualIP, Port: 6443}

	members := c.machines(v1alpha1.ControlPlanePool, 3, fixture.Member)
	spec, status := &c.controlPlane.Spec, &c.controlPlane.Status
	spec.Replicas, spec.Init = new(int32(3)), &v1alpha1.InitRecord{Committed: true}
	status.Etcd, status.VirtualIPHolder = &v1alpha1.EtcdStatus{Leader: "1", DatabaseSize: resource.MustParse("96Mi")}, members.nodes[0].Host.Name

	for i, node := range members.nodes {
		fixture.Enlist(c.controlPlane, node.Machine, v1alpha1.MemberVoting)
		spec.Membership.Members[i].Since = s.at(28)
		status.Etcd.Members = append(status.Etcd.Members, v1alpha1.EtcdMember{ID: fmt.Sprint(i + 1), Name: node.Host.Name, Healthy: true})
	}

	s.set(&status.Conditions, v1alpha1.ReadyCondition, 0, "", "")
	s.objects = append(s.objects, c.cluster, c.site, c.controlPlane)

	return c, members
}

// pool adds workers that run.
func (c stagedCluster) pool(name string, size int) stagedPool {
	deployment := &clusterv1.MachineDeployment{ObjectMeta: c.named(c.cluster.Name, c.cluster.Name+"-"+name)}
	deployment.Spec.Replicas, deployment.Spec.Template.Spec.Version = new(int32(size)), fixture.Version
	c.objects = append(c.objects, deployment)

	return c.machines(name, size, fixture.Worker)
}

func (c stagedCluster) machines(name string, size int, build func(string) fixture.Node) stagedPool {
	cluster := c.cluster.Name
	pool := stagedPool{config: &v1alpha1.NodeConfigPool{ObjectMeta: c.named(cluster, cluster+"-"+name)}}
	pool.config.Spec.Rollout.Revision = pool.config.Name + "-4f1c9a27"
	pool.config.Status.Machines, pool.config.Status.Updated = int32(size), int32(size)
	c.set(&pool.config.Status.Conditions, v1alpha1.ReadyCondition, 0, "", "")

	for i := range size {
		node := build(fmt.Sprintf("%s-%03d", pool.config.Name, i+1))
		node.Host = c.host()
		node.At(v1alpha1.WorkBootstrapped)

		for _, object := range []client.Object{node.Machine, node.HostMachine, node.Bootstrap} {
			object.GetLabels()[clusterv1.ClusterNameLabel], object.GetLabels()[v1alpha1.PoolLabel] = cluster, name
			if name != v1alpha1.ControlPlanePool {
				object.GetLabels()[clusterv1.MachineDeploymentNameLabel] = pool.config.Name
			}

			object.SetCreationTimestamp(c.at(0))
			c.objects = append(c.objects, object)
		}

		host, claim := node.Host, node.Host.Spec.Claim
		claim.ClusterName, host.Status.State, node.Machine.Status.NodeRef.Name = cluster, v1alpha1.HostClaimed, host.Name
		host.Status.Config = &v1alpha1.ConfigReport{
			ClaimID: claim.ID, OrderID: claim.Config.Order.ID, State: v1alpha1.ConfigDone, Current: pool.config.Spec.Rollout.Revision,
		}

		c.set(&host.Status.Conditions, v1alpha1.FreeCondition, 1, "Claimed", "The Machine holds it.")
		c.set(&node.Bootstrap.Status.Conditions, v1alpha1.ReadyCondition, 19, "", "")
		c.set(&node.HostMachine.Status.Conditions, v1alpha1.ReadyCondition, 26, "", "")
		c.set(&node.Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, 34, "", "")

		pool.nodes = append(pool.nodes, node)
	}

	c.objects = append(c.objects, pool.config)

	return pool
}

// rewind takes a running machine back to a phase before its join.
func (s *scene) rewind(node fixture.Node, phase v1alpha1.WorkPhase, step, failure string) {
	node.Machine.Status = clusterv1.MachineStatus{}
	node.Host.Status.Work = &v1alpha1.Work{ClaimID: node.Host.Spec.Claim.ID, Phase: phase, Step: step, Failure: failure, FailedAttempts: 2}

	wait := reconcile.Progress(node.Host)
	s.set(&node.HostMachine.Status.Conditions, v1alpha1.ReadyCondition, 1, wait.Reason, wait.Message)

	if phase != v1alpha1.WorkBootstrapping {
		s.set(&node.Bootstrap.Status.Conditions, v1alpha1.ReadyCondition, 1, "WaitingForHost", "The node joins once its host is installed.")
	}
}

func (s *scene) lose(host *v1alpha1.Host) {
	host.Status.Connection, host.Status.State = nil, v1alpha1.HostLost
	s.set(&host.Status.Conditions, v1alpha1.ConnectedCondition, 90, "Lost",
		"The agent is not connected. Check that the host is up, that hostler-agent.service runs, and that it can reach https://10.20.0.5:7443.")
}

func (s *scene) log(host *v1alpha1.Host, lines ...string) {
	s.objects = append(s.objects, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: host.Namespace, Name: host.LogName()}, Data: map[string]string{v1alpha1.LogKey: strings.Join(lines, "\n")},
	})
}

// thousandHosts has three clusters on an ordinary day: a rollout, a pool that grows, a join that fails, and a switch that is down.
func thousandHosts() []client.Object {
	s := newScene()

	analytics, _ := s.cluster("analytics")
	analytics.pool("workers", 140)

	batch, _ := s.cluster("batch")
	growing := batch.pool("workers", 190)

	for _, node := range growing.nodes[178:] {
		s.rewind(node, v1alpha1.WorkInstalling, "importing images", "")
	}

	failure := "kubeadm join: exit status 1\n[ERROR Port-10250]: Port 10250 is in use"
	s.rewind(growing.nodes[177], v1alpha1.WorkBootstrapping, "kubeadm join", failure)
	s.log(growing.nodes[177].Host, "importing images", "starting containerd", "kubeadm join", "[preflight] Running pre-flight checks", failure)

	prod, _ := s.cluster("prod")
	prod.pool("gpu", 48)
	rolling := prod.pool("workers", 470)
	rolling.config.Status.Updated, rolling.config.Spec.Rollout.Revision = 301, "prod-workers-b83e05d1"
	s.set(&rolling.config.Status.Conditions, v1alpha1.ReadyCondition, 0, "Updating", "These are yet to be updated: r18-n19, r18-n20 and others.")

	for _, node := range rolling.nodes[301:309] {
		node.Host.Status.Config.State, node.Host.Status.Config.Step = v1alpha1.ConfigWorking, "restarting chrony.service"
		rolling.config.Spec.Rollout.Updates = append(rolling.config.Spec.Rollout.Updates, v1alpha1.NodeUpdate{
			MachineName: node.Machine.Name, Order: v1alpha1.ConfigOrder{Revision: "prod-workers-b83e05d1"}, Stage: v1alpha1.UpdateOrdered, Since: s.at(230),
		})
	}

	for _, node := range rolling.nodes[92:98] {
		s.lose(node.Host)
	}

	serviced := rolling.nodes[215].Host
	serviced.Status.State = v1alpha1.HostMaintenance
	s.set(&serviced.Status.Conditions, v1alpha1.FreeCondition, 1, "Maintenance",
		"It may be switched off. To put it back, run `hostler host maintenance end "+serviced.Name+"`.")

	for s.hosts < 1000 {
		if host := s.host(); s.hosts%61 == 0 {
			host.Status.State = v1alpha1.HostUnfit
			host.Status.Problems = []v1alpha1.Problem{{Reason: "ClockSkew", Message: "the clock was found 4m12s behind the server's; synchronise both"}}
		}
	}

	return s.objects
}
