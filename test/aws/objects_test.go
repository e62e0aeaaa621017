package aws_test

import (
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/emulator"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/sim/store"
)

const clusterName = fixture.ClusterName

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: store.Namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: clusterName}}
}

// addCluster asks for a cluster on AWS, in one zone unless a change says otherwise.
func (r *rig) addCluster(changes ...func(*v1alpha1.EC2ClusterSettings)) {
	site := &v1alpha1.EC2Cluster{ObjectMeta: named(clusterName)}
	site.Spec.EC2ClusterSettings = v1alpha1.EC2ClusterSettings{
		Region: emulator.Region, Credentials: v1alpha1.AWSCredentials{SecretName: keysName}, Network: v1alpha1.EC2Network{Zones: []string{zoneA}},
	}

	for _, change := range changes {
		change(&site.Spec.EC2ClusterSettings)
	}

	cluster := fixture.Cluster()
	cluster.Spec.InfrastructureRef = reconcile.Reference(v1alpha1.EC2ClusterKind, clusterName)

	store.Create(r.api, site)
	store.Create(r.api, cluster)
	store.Create(r.api, fixture.ControlPlane())
}

func (r *rig) provisioned(changes ...func(*v1alpha1.EC2ClusterSettings)) {
	r.t.Helper()

	r.addCluster(changes...)
	r.until("the network is made", 30*time.Minute, func() bool { return r.site().Status.Initialization.Provisioned })
}

// hybrid makes a cluster on own hosts, and returns the settings of a pool for it.
func (r *rig) hybrid() v1alpha1.EC2MachineSettings {
	store.Create(r.api, fixture.Cluster())

	settings := onSite()
	settings.Region, settings.Credentials.SecretName, settings.SubnetIDs = emulator.Region, keysName, []string{r.aws.DefaultSubnet()}

	return settings
}

// onSite returns settings that leave the rest to the EC2Cluster.
func onSite() v1alpha1.EC2MachineSettings {
	return v1alpha1.EC2MachineSettings{InstanceTypes: []string{"m5.large"}}
}

func (r *rig) addMachine(name string, settings v1alpha1.EC2MachineSettings, labels ...string) {
	own := &v1alpha1.EC2Machine{ObjectMeta: named(name), Spec: v1alpha1.EC2MachineSpec{EC2MachineSettings: settings}}
	machine := &clusterv1.Machine{ObjectMeta: named(name), Spec: clusterv1.MachineSpec{
		ClusterName: clusterName, Version: fixture.Version, InfrastructureRef: reconcile.Reference(v1alpha1.EC2MachineKind, name),
	}}
	machine.Finalizers = []string{clusterv1.MachineFinalizer}

	for _, label := range labels {
		own.Labels[label], machine.Labels[label] = "", ""
	}

	store.Create(r.api, own)
	store.Create(r.api, machine)
}

func (r *rig) addTemplate(settings v1alpha1.EC2MachineSettings) {
	template := &v1alpha1.EC2MachineTemplate{ObjectMeta: named("pool")}
	template.Spec.Template.Spec = settings
	store.Create(r.api, template)
}

func (r *rig) site() *v1alpha1.EC2Cluster {
	return store.Get[v1alpha1.EC2Cluster](r.api.Store, clusterName)
}

func (r *rig) cluster() *clusterv1.Cluster {
	return store.Get[clusterv1.Cluster](r.api.Store, clusterName)
}

func (r *rig) machine(name string) *v1alpha1.EC2Machine {
	return store.Get[v1alpha1.EC2Machine](r.api.Store, name)
}

func (r *rig) owner(name string) *clusterv1.Machine {
	return store.Get[clusterv1.Machine](r.api.Store, name)
}

func (r *rig) host(name string) *v1alpha1.Host { return store.Get[v1alpha1.Host](r.api.Store, name) }

func (r *rig) template() *v1alpha1.EC2MachineTemplate {
	return store.Get[v1alpha1.EC2MachineTemplate](r.api.Store, "pool")
}

func (r *rig) part(name string) string { return r.site().Spec.Record.Part(name).ID }

func (r *rig) editSite(change func(*v1alpha1.EC2ClusterSettings)) {
	store.Edit(r.api, r.site(), func(site *v1alpha1.EC2Cluster) { change(&site.Spec.EC2ClusterSettings) })
}

func (r *rig) siteWait() reconcile.Wait {
	return reconcile.WaitOf(r.site().Status.Conditions, v1alpha1.ReadyCondition)
}

func (r *rig) waitOf(name string) reconcile.Wait {
	return reconcile.WaitOf(r.machine(name).Status.Conditions, v1alpha1.ReadyCondition)
}

// running waits until machines are nodes.
func (r *rig) running(names ...string) {
	r.t.Helper()

	for _, name := range names {
		r.until(name+" is a node", 30*time.Minute, func() bool {
			return meta.IsStatusConditionTrue(r.machine(name).Status.Conditions, v1alpha1.ReadyCondition) && r.owner(name).Spec.ProviderID != ""
		})
	}
}

func (r *rig) gone(name string, limit time.Duration) {
	r.t.Helper()

	r.until(name+" is gone", limit, func() bool { return r.owner(name) == nil && r.machine(name) == nil })
}

// deleteAll deletes the cluster, and finds only these things left at the moment that it has gone.
func (r *rig) deleteAll(kept ...string) {
	r.t.Helper()

	r.api.Delete(r.cluster())
	r.until("the cluster is gone", time.Hour, func() bool { return r.cluster() == nil })

	assert.ElementsMatch(r.t, kept, r.aws.Leftovers())
	assert.Empty(r.t, store.All[v1alpha1.Host](r.api.Store))
	assert.Len(r.t, store.All[corev1.Secret](r.api.Store), 1, "only the keys are left")
}

// setStage makes a machine a member of a control plane that has started.
func (r *rig) setStage(name string, stage v1alpha1.MemberStage, committed bool) {
	store.Edit(r.api, fixture.ControlPlane(), func(controlPlane *v1alpha1.ControlPlane) {
		controlPlane.Spec.Init = &v1alpha1.InitRecord{Committed: committed}
		members := &controlPlane.Spec.Membership.Members

		for i := range *members {
			if (*members)[i].MachineName == name {
				(*members)[i].Stage = stage

				return
			}
		}

		*members = append(*members, v1alpha1.Member{MachineName: name, Stage: stage})
	})
}
