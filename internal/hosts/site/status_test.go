package site_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/hosts/site"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

func report(cluster *clusterv1.Cluster, hosts []*v1alpha1.Host, waiting ...fixture.Node) v1alpha1.HostClusterStatus {
	snapshot := site.Snapshot{
		Cluster: cluster,
		Setting: fit.Setting{Bundles: []v1alpha1.Bundle{*fixture.Bundle()}, Gateways: sets.New(fixture.Gateway)},
	}

	for _, host := range hosts {
		snapshot.Hosts = append(snapshot.Hosts, *host)
	}

	for _, node := range waiting {
		snapshot.Waiting = append(snapshot.Waiting, site.Waiting{HostMachine: node.HostMachine, Machine: node.Machine})
	}

	object := fixture.Site()
	snapshot.Report(object)

	return object.Status
}

func inZones(zones ...string) []*v1alpha1.Host {
	hosts := make([]*v1alpha1.Host, len(zones))
	for i, zone := range zones {
		hosts[i] = fixture.Host(fmt.Sprint("h", i))
		hosts[i].Labels[fixture.ZoneLabel] = zone
	}

	return hosts
}

func TestAShortageSaysHowManyHostsAreMissingAndWhyTheOthersDoNotFit(t *testing.T) {
	const advice = " Enrol more with `hostler token create`, and the cluster goes on by itself.\n"

	free, lost, taken := fixture.Host("free"), fixture.Host("lost"), fixture.Worker("old").Landed().Host
	lost.Status.Connection = nil
	member, first, second := fixture.Member("m"), fixture.Worker("a"), fixture.Worker("b")

	for name, test := range map[string]struct {
		hosts   []*v1alpha1.Host
		waiting []fixture.Node
		want    string
	}{
		"no machine waits":     {[]*v1alpha1.Host{lost}, nil, ""},
		"a host has just come": {[]*v1alpha1.Host{free}, []fixture.Node{first}, ""},
		"no hosts at all": {nil, []fixture.Node{second, member, first}, "3 hosts are missing." + advice +
			"* control-plane needs 1: no host is enrolled in the namespace default\n" +
			"* workers needs 2: no host is enrolled in the namespace default"},
		"one of three fits": {[]*v1alpha1.Host{free, lost, taken}, []fixture.Node{first, second}, "1 host is missing." + advice +
			"* workers needs 1: old-host is already claimed; lost is not connected"},
		"all fit, and are too few": {[]*v1alpha1.Host{free}, []fixture.Node{first, second}, "1 host is missing." + advice +
			"* workers needs 1: there are no other hosts"},
	} {
		t.Run(name, func(t *testing.T) {
			status := report(fixture.Cluster(), test.hosts, test.waiting...)

			assert.Equal(t, test.want, reconcile.WaitOf(status.Conditions, v1alpha1.HostsClaimedCondition).Message)
			assert.True(t, status.Initialization.Provisioned, "a shortage must not hold up the machines that have a host")
		})
	}
}

func TestFailureDomainsAreTheLabelsValuesInOrder(t *testing.T) {
	assert.Equal(t,
		[]clusterv1.FailureDomain{{Name: "north", ControlPlane: new(true)}, {Name: "south", ControlPlane: new(true)}},
		report(fixture.Cluster(), inZones("south", "", "north", "south")).FailureDomains)
}

func TestThereAreNoMoreFailureDomainsThanClusterAPITakes(t *testing.T) {
	zones := make([]string, 150)
	for i := range zones {
		zones[i] = fmt.Sprint(i)
	}

	assert.Len(t, report(fixture.Cluster(), inZones(zones...)).FailureDomains, 100)
}

func TestNothingIsProvisionedForAClusterThatIsMissingOrPaused(t *testing.T) {
	paused := fixture.Cluster()
	paused.Spec.Paused = new(true)

	for _, cluster := range []*clusterv1.Cluster{nil, paused} {
		status := report(cluster, inZones("north"))

		assert.False(t, status.Initialization.Provisioned)
		assert.Empty(t, status.FailureDomains)
	}
}
