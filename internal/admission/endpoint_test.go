package admission

import (
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

const virtualIP = "192.0.2.200"

func at(host string, port int32) clusterv1.APIEndpoint {
	return clusterv1.APIEndpoint{Host: host, Port: port}
}

func TestSeveralReplicasNeedAStableAddressWhicheverObjectComesLast(t *testing.T) {
	for name, test := range map[string]struct {
		change func(reach)
		cause  string
	}{
		"none":                       {func(reach) {}, "virtualIP or a controlPlaneEndpoint"},
		"one replica":                {func(r reach) { r.controlPlane.Spec.Replicas = nil }, ""},
		"a virtual IP":               {func(r reach) { r.site.Spec.VirtualIP = virtualIP }, ""},
		"the site's endpoint":        {func(r reach) { r.site.Spec.ControlPlaneEndpoint = at("api.test", 443) }, ""},
		"the Cluster's endpoint":     {func(r reach) { r.cluster.Spec.ControlPlaneEndpoint = at("api.test", 443) }, ""},
		"another provider's to give": {func(r reach) { r.cluster.Spec.InfrastructureRef.Kind = "Other" }, ""},
	} {
		all := reach{fixture.Cluster(), fixture.Site(), fixture.ControlPlane()}
		all.controlPlane.Spec.Replicas = new(int32(3))
		test.change(all)

		rules := rules{live: fixture.API(fixture.Bundle(), all.cluster, all.site, all.controlPlane)}

		assertCause(t, test.cause, rules.cluster(t.Context(), nil, all.cluster), name)
		assertCause(t, test.cause, rules.hostCluster(t.Context(), nil, all.site), name)
		assertCause(t, test.cause, rules.controlPlane(t.Context(), nil, all.controlPlane), name)
	}
}

func TestSeveralReplicasPassWhileThereIsNothingToTellBy(t *testing.T) {
	controlPlane := fixture.ControlPlane()
	controlPlane.Spec.Replicas = new(int32(3))

	assertCause(t, "", rules{live: fixture.API(fixture.Bundle(), fixture.Site())}.controlPlane(t.Context(), nil, controlPlane), "no Cluster")
	assertCause(t, "", rules{live: fixture.API(controlPlane)}.cluster(t.Context(), nil, fixture.Cluster()), "no HostCluster")
}

func TestAVirtualIPHasToGoWithItsClusterWhicheverComesLast(t *testing.T) {
	for name, test := range map[string]struct {
		change func(reach)
		cause  string
	}{
		"a name for it":         {func(r reach) { r.site.Spec.ControlPlaneEndpoint = at("api.test", 6443) }, ""},
		"itself":                {func(r reach) { r.site.Spec.ControlPlaneEndpoint = at(virtualIP, 6443) }, ""},
		"another address":       {func(r reach) { r.site.Spec.ControlPlaneEndpoint = at("192.0.2.7", 6443) }, "give that address or a DNS name"},
		"on the Cluster":        {func(r reach) { r.cluster.Spec.ControlPlaneEndpoint = at("192.0.2.7", 6443) }, "give that address or a DNS name"},
		"another port":          {func(r reach) { r.site.Spec.ControlPlaneEndpoint = at("api.test", 443) }, "listen on 6443"},
		"in the pod subnet":     {func(r reach) { r.site.Spec.VirtualIP = "10.244.0.9" }, "inside 10.244.0.0/16"},
		"in the Service subnet": {func(r reach) { r.site.Spec.VirtualIP = "10.96.0.9" }, "inside 10.96.0.0/12"},
		"the API servers' port": {func(r reach) {
			r.site.Spec.ControlPlaneEndpoint, r.cluster.Spec.ClusterNetwork.APIServerPort = at("api.test", 443), 443
		}, ""},
	} {
		all := reach{cluster: fixture.Cluster(), site: siteAt("demo", virtualIP)}
		test.change(all)

		rules := rules{live: fixture.API(all.cluster, all.site)}

		assertCause(t, test.cause, rules.cluster(t.Context(), nil, all.cluster), name)
		assertCause(t, test.cause, rules.hostCluster(t.Context(), nil, all.site), name)
	}
}

func TestARunningClustersEndpointIsFilledInOnceAndNeverChanges(t *testing.T) {
	controlPlane := fixture.StartedBy(fixture.Member("member").At(v1alpha1.WorkBootstrapped).Machine)
	rules, started := rules{live: fixture.API(fixture.Site(), controlPlane)}, controlPlane.Spec.Init.Endpoint

	for name, test := range map[string]struct {
		before, after clusterv1.APIEndpoint
		port          int32
		cause         string
	}{
		"filled in":              {after: started},
		"kept":                   {before: started, after: started},
		"filled in with another": {after: at("api.test", 6443), cause: "was started at " + started.String()},
		"another host":           {before: started, after: at("api.test", 6443), cause: "controlPlaneEndpoint: Forbidden: cannot change"},
		"another port":           {before: started, after: at(started.Host, 443), cause: "controlPlaneEndpoint: Forbidden: cannot change"},
		"removed":                {before: started, cause: "controlPlaneEndpoint: Forbidden: cannot change"},
		"the API servers' port":  {before: started, after: started, port: 443, cause: "apiServerPort: Forbidden: cannot change"},
	} {
		before, after := fixture.Cluster(), fixture.Cluster()
		before.Spec.ControlPlaneEndpoint, after.Spec.ControlPlaneEndpoint = test.before, test.after
		after.Spec.ClusterNetwork.APIServerPort = test.port

		assertCause(t, test.cause, rules.cluster(t.Context(), before, after), name)
	}
}
