package aws_test

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/test/sim/store"
)

// granted returns the actions of these statements of the policy that the manual gives.
func granted(t *testing.T, statements ...string) sets.Set[string] {
	t.Helper()

	var policy struct {
		Statement []struct {
			Sid    string
			Action []string
		}
	}

	require.NoError(t, json.Unmarshal(must(os.ReadFile("../../examples/aws-policy.json")), &policy))

	actions := sets.New[string]()

	for _, statement := range policy.Statement {
		if len(statements) == 0 || slices.Contains(statements, statement.Sid) {
			actions.Insert(statement.Action...)
		}
	}

	return actions
}

var (
	forMachines = []string{"Machines", "EndOwnMachines", "InstanceProfiles"}
	forClusters = slices.Concat(forMachines, []string{"Clusters"})
	forVPCs     = slices.Concat(forClusters, []string{"NewVPCs"})
)

func (r *rig) used() sets.Set[string] {
	used := sets.New[string]()
	for _, call := range r.calls() {
		used.Insert(call.Permissions()...)
	}

	return used
}

func TestThePolicyHasEveryCallThatTheCodeCanMake(t *testing.T) {
	t.Parallel()

	possible := sets.New("iam:PassRole")

	for service, prefix := range map[reflect.Type]string{
		reflect.TypeFor[cloud.EC2](): "ec2:", reflect.TypeFor[cloud.ELB](): "elasticloadbalancing:",
		reflect.TypeFor[cloud.Classic](): "elasticloadbalancing:",
	} {
		for field := range service.Fields() {
			possible.Insert(prefix + field.Name)
		}
	}

	assert.Equal(t, sets.List(possible), sets.List(granted(t, forVPCs...)))

	// AWS itself calls these in Hostler's name.
	assert.Equal(t, []string{"ec2:DescribeAccountAttributes", "ec2:GetSecurityGroupsForVpc", "iam:CreateServiceLinkedRole"},
		sets.List(granted(t).Difference(possible)))
}

func TestAPoolNeedsAllOfItsStatementsAndNoOthers(t *testing.T) {
	t.Parallel()

	r := newRig(t, serverAt("https://10.9.0.5:7443"))
	r.aws.AllowOnly(sets.List(granted(t, forMachines...))...)

	network, settings := r.usersVPC(), r.hybrid()
	settings.SubnetIDs, settings.SecurityGroupIDs = network.SubnetIDs, network.SecurityGroupIDs
	settings.InstanceProfile, settings.Tags = "nodes", v1alpha1.AWSTags{"old": ""}

	before := r.aws.Leftovers()

	r.addMachine("m", settings)
	r.running("m")
	store.Edit(r.api, r.machine("m"), func(own *v1alpha1.EC2Machine) { own.Spec.Tags = nil })
	r.pass(time.Minute)
	r.deleteAll(before...)

	assert.Equal(t, sets.List(granted(t, forMachines...)), sets.List(r.used()))
}

func TestAClusterInAUsersVPCNeedsNoRightToMakeOne(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.aws.AllowOnly(sets.List(granted(t, forClusters...))...)

	network := r.usersVPC()
	network.SecurityGroupIDs = nil
	before := r.aws.Leftovers()

	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) { settings.Network = network })
	r.deleteAll(before...)
}

func TestAClusterNeedsAllOfThePolicyAndNoMore(t *testing.T) {
	t.Parallel()

	r, settings := newRig(t), onSite()
	settings.InstanceProfile = "nodes"

	r.aws.AllowOnly(sets.List(granted(t, forVPCs...))...)
	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) { settings.Tags = v1alpha1.AWSTags{"old": ""} })
	r.addMachine("member", settings, clusterv1.MachineControlPlaneLabel)
	r.serve()

	r.addService("service", clusterName, r.part("subnet/public-"+zoneA))
	r.aws.Unhealthy(r.machine("member").Spec.InstanceID)
	r.setStage("member", v1alpha1.MemberLeaving, true)
	r.editSite(func(settings *v1alpha1.EC2ClusterSettings) { settings.Tags = nil })
	must(r.aws.EC2().DeleteNatGateway(t.Context(), &ec2.DeleteNatGatewayInput{NatGatewayId: new(r.part("nat-gateway/" + zoneA))}))
	r.pass(2 * aLook)
	r.deleteAll()

	assert.Equal(t, sets.List(granted(t, forVPCs...)), sets.List(r.used()))
}
