package aws_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
	"hostler.dev/hostler/test/emulator"
	"hostler.dev/hostler/test/sim/store"
)

func TestALaunchHasAllThatTheSettingsSay(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	must(r.aws.EC2().CreateKeyPair(t.Context(), &ec2.CreateKeyPairInput{KeyName: new("ops")}))

	settings := r.hybrid()
	settings.Market, settings.KeyPair, settings.InstanceProfile, settings.Tags = v1alpha1.SpotFirst, "ops", "nodes", v1alpha1.AWSTags{"team": "a b"}
	settings.RootVolume = v1alpha1.EC2Volume{SizeGiB: 50, KMSKeyID: "alias/disks"}
	settings.Volumes = []v1alpha1.EC2ExtraVolume{{Device: "/dev/sdf", EC2Volume: v1alpha1.EC2Volume{SizeGiB: 100}}}

	r.addMachine("m", settings)
	r.running("m")

	own, form := r.machine("m"), r.calls("RunInstances")[0].Form

	for field, value := range map[string]string{
		"ClientToken": own.Spec.Launch.ID, "ImageId": emulator.UbuntuImage, "MetadataOptions.HttpTokens": "required", "KeyName": "ops",
		"IamInstanceProfile.Name": "nodes", "InstanceMarketOptions.MarketType": "spot", "InstanceMarketOptions.SpotOptions.SpotInstanceType": "one-time",
		"BlockDeviceMapping.1.Ebs.VolumeSize": "50", "BlockDeviceMapping.1.Ebs.Encrypted": "true", "BlockDeviceMapping.1.Ebs.KmsKeyId": "alias/disks",
		"BlockDeviceMapping.2.DeviceName": "/dev/sdf", "BlockDeviceMapping.2.Ebs.Encrypted": "true", "BlockDeviceMapping.2.Ebs.DeleteOnTermination": "true",
	} {
		assert.Equal(t, value, form[field], field)
	}

	instance := r.aws.Launched()[0]
	assert.Equal(t, "aws:///"+instance.Zone+"/"+instance.ID, r.owner("m").Spec.ProviderID)
	assert.Equal(t, "a b", instance.Tags["team"])
	assert.Equal(t, map[string]string{
		corev1.LabelTopologyRegion: emulator.Region, corev1.LabelTopologyZone: instance.Zone, corev1.LabelInstanceTypeStable: "m5.large",
		v1alpha1.MarketLabel: "spot",
	}, r.host("m").Labels)
	assert.Equal(t, "AKIAFROMTHESECRET000", r.calls("RunInstances")[0].AccessKey)
}

func TestARootVolumeWithoutASizeStaysAsTheImageHasIt(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	form := r.calls("RunInstances")[0].Form
	assert.Equal(t, "true", form["BlockDeviceMapping.1.Ebs.Encrypted"])
	assert.NotContains(t, form, "BlockDeviceMapping.1.Ebs.VolumeSize")
	assert.NotContains(t, form, "BlockDeviceMapping.1.Ebs.VolumeType")
}

func TestUserDataHoldsOnlyATokenHoweverLargeTheBootstrapData(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	store.Create(r.api, &corev1.Secret{ObjectMeta: named("data"), Data: map[string][]byte{v1alpha1.ValueKey: make([]byte, 100<<10)}})
	store.Edit(r.api, r.owner("m"), func(machine *clusterv1.Machine) { machine.Spec.Bootstrap.DataSecretName = new("data") })
	r.running("m")

	script := must(base64.StdEncoding.DecodeString(r.calls("RunInstances")[0].Form["UserData"]))
	assert.Less(t, len(script), 512)

	presented := must(token.Parse(regexp.MustCompile(`hostler1[.\w]+`).FindString(string(script))))
	record := must(token.Read(store.Get[corev1.Secret](r.api.Store, token.SecretName(presented.ID))))

	assert.True(t, record.Matches(presented))
	assert.Equal(t, 1, record.MaxUses)
	assert.Equal(t, r.machine("m").Spec.ID, record.Claim.Holder.ID)
}

func TestALaunchIsReplayedWithItsTokenWhenTheServerDiesBeforeDescribeShowsIt(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	settings := r.hybrid()

	r.pass(cloud.Lag)
	r.aws.Lag(4 * time.Minute)
	r.dieAfter(once("RunInstances"))
	r.addMachine("m", settings)
	r.until("it has its instance", time.Minute, func() bool { return r.machine("m").Spec.InstanceID != "" })

	calls := r.calls("RunInstances")
	require.Len(t, calls, 2)
	assert.Equal(t, calls[0].Form, calls[1].Form)

	r.pass(3 * cloud.Lag)
	require.Len(t, r.aws.Launched(), 1)
	assert.Equal(t, r.aws.Launched()[0].ID, r.machine("m").Spec.InstanceID)
}

func TestARefusedReplayDoesNotLeadToASecondInstance(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	settings := r.hybrid()

	r.pass(cloud.Lag)
	r.aws.Lag(4 * time.Minute)
	r.dieAfter(once("RunInstances"))
	r.addMachine("m", settings)
	r.until("it is sent", time.Minute, func() bool { return len(r.calls("RunInstances")) > 0 })

	r.aws.Deny("RunInstances")
	r.pass(2 * time.Minute)
	assert.Contains(t, r.waitOf("m").Message, "ec2:RunInstances")

	r.aws.Deny()
	r.running("m")
	assert.Len(t, r.aws.Launched(), 1)
}

func TestAnInstanceIsLostOnlyWhenItsAbsenceLasts(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	id := r.machine("m").Spec.InstanceID

	// Two absences that together are longer than one that counts.
	for range 2 {
		r.aws.Hide(id)
		r.pass(cloud.Lag - time.Minute)
		r.aws.Unhide(id)
		r.pass(time.Minute)
	}

	assert.False(t, reconcile.Deleting(r.owner("m")))
	assert.Equal(t, []string{"RunInstances"}, r.awsWrites())

	r.aws.Hide(id)
	r.gone("m", cloud.Lag+2*time.Minute)
	assert.Len(t, r.aws.Launched(), 1)
	assert.Empty(t, r.living(), "it is told to terminate all the same")
}

func TestAnInstanceThatLosesItsTagsIsStillKnown(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	must(r.aws.EC2().DeleteTags(t.Context(), &ec2.DeleteTagsInput{
		Resources: []string{r.machine("m").Spec.InstanceID}, Tags: cloud.Tags{cloud.InstallationTag: ourInstallation}.List(),
	}))
	r.pass(3 * cloud.Lag)

	assert.False(t, reconcile.Deleting(r.owner("m")))
	assert.Equal(t, ourInstallation, r.aws.Launched()[0].Tags[cloud.InstallationTag], "it gets them back")
	r.deleteAll()
}

func TestAWorkerThatIsStoppedOrTerminatedFromOutsideIsReplaced(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	settings := r.hybrid()

	r.addMachine("stopped", settings)
	r.addMachine("terminated", settings)
	r.addMachine("other", settings)
	r.running("stopped", "terminated", "other")

	must(r.aws.EC2().StopInstances(t.Context(), &ec2.StopInstancesInput{InstanceIds: []string{r.machine("stopped").Spec.InstanceID}}))
	must(r.aws.EC2().TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{r.machine("terminated").Spec.InstanceID}}))

	r.gone("stopped", time.Minute)
	r.gone("terminated", time.Minute)

	require.Len(t, r.living(), 1)
	assert.Equal(t, r.machine("other").Spec.InstanceID, r.living()[0].ID)
	assert.Len(t, store.All[v1alpha1.Host](r.api.Store), 1, "their Hosts went with them")
}

func TestAStoppedMemberIsLeftToTheControlPlane(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid(), clusterv1.MachineControlPlaneLabel)
	r.running("m")

	ids := []string{r.machine("m").Spec.InstanceID}

	must(r.aws.EC2().StopInstances(t.Context(), &ec2.StopInstancesInput{InstanceIds: ids}))
	r.pass(time.Hour)
	assert.Contains(t, r.owner("m").Annotations, clusterv1.RemediateMachineAnnotation)
	assert.False(t, reconcile.Deleting(r.owner("m")), "its disk may hold the only copy of the cluster's data")

	must(r.aws.EC2().StartInstances(t.Context(), &ec2.StartInstancesInput{InstanceIds: ids}))
	r.pass(time.Minute)
	assert.NotContains(t, r.owner("m").Annotations, clusterv1.RemediateMachineAnnotation)

	must(r.aws.EC2().TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: ids}))
	r.pass(time.Minute)
	assert.Nil(t, r.host("m"), "by this the ControlPlane knows that it will not come back")
	assert.False(t, reconcile.Deleting(r.owner("m")))
}

func TestAnInstanceThatNeverEnrolsIsTerminatedAtItsDeadline(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.silent = true

	r.addMachine("m", r.hybrid())
	r.pass(19 * time.Minute)
	assert.Len(t, r.living(), 1)

	r.gone("m", 3*time.Minute)
	assert.Empty(t, r.aws.Leftovers())
}

func TestANodeWhoseAgentHasNotReportedSinceAMoveIsKept(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	store.Edit(r.api, r.host("m"), func(host *v1alpha1.Host) { host.Status = v1alpha1.HostStatus{} })
	r.pass(time.Hour)

	assert.Len(t, r.living(), 1)
}

func TestAnInstanceIsTerminatedOnlyAfterItsMachinesHooks(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	r.held = true
	r.api.Delete(r.machine("m"))
	r.pass(time.Hour)

	assert.True(t, reconcile.Deleting(r.owner("m")))
	assert.Len(t, r.living(), 1)

	r.held = false
	r.deleteAll()
}

func TestACopyOfAMachinesYAMLTouchesNothing(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	copied := &v1alpha1.EC2Machine{ObjectMeta: named("copy"), Spec: r.machine("m").Spec}
	copied.Finalizers = r.machine("m").Finalizers
	store.Create(r.api, copied)
	r.pass(time.Minute)
	assert.Contains(t, r.waitOf("copy").Message, "copy of default/m")

	r.api.Delete(copied)
	r.gone("copy", time.Minute)
	assert.Len(t, r.living(), 1)
}

func TestAPausedClusterGetsNoCall(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()
	r.addMachine("m", onSite())
	r.running("m")

	store.Edit(r.api, r.cluster(), func(cluster *clusterv1.Cluster) { cluster.Spec.Paused = new(true) })
	r.pass(time.Second)
	r.aws.ForgetCalls()

	r.addMachine("new", onSite())
	r.editSite(func(settings *v1alpha1.EC2ClusterSettings) { settings.Tags = v1alpha1.AWSTags{"new": "tag"} })
	store.Edit(r.api, r.machine("m"), func(own *v1alpha1.EC2Machine) { own.Finalizers = nil })
	r.api.Delete(r.machine("m"))
	r.pass(20 * time.Minute)

	assert.Empty(t, r.awsWrites())
}

func TestMembersSpreadOverZonesAndASuccessorTakesThatOfTheOldest(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) {
		settings.Network = v1alpha1.EC2Network{SingleNATGateway: true}
	})

	zones := map[string]bool{}

	for i := range 3 {
		r.addMachine(fmt.Sprint("m", i), onSite(), clusterv1.MachineControlPlaneLabel)
	}

	for i := range 3 {
		r.running(fmt.Sprint("m", i))
		zones[r.machine(fmt.Sprint("m", i)).Status.FailureDomain] = true
	}

	assert.Len(t, zones, 3)
	assert.Len(t, r.site().Status.FailureDomains, 3)
	assert.Len(t, r.leftovers("natgateway"), 1)

	// A rollout: each successor comes first, and then the older member in its zone goes.
	for i := 3; i < 6; i++ {
		name := fmt.Sprint("m", i)
		r.addMachine(name, onSite(), clusterv1.MachineControlPlaneLabel)
		r.running(name)

		neighbours := store.All(r.api.Store, func(own *v1alpha1.EC2Machine) bool {
			return own.Name < "m3" && own.Status.FailureDomain == r.machine(name).Status.FailureDomain
		})
		require.Len(t, neighbours, 1)

		r.api.Delete(r.owner(neighbours[0].Name))
		r.gone(neighbours[0].Name, time.Minute)
	}
}

func TestAMachineGoesThoughAWSHasForgottenItsInstanceAndSoDeniesTheCall(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	r.held = true
	must(r.aws.EC2().TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{r.machine("m").Spec.InstanceID}}))
	r.pass(2 * time.Hour)

	r.aws.Deny("TerminateInstances")
	r.held = false
	r.deleteAll()
}

func TestAQuotaThatRefusesAReplayDoesNotLeadToASecondInstance(t *testing.T) {
	t.Parallel()

	r, first := newRig(t), once("RunInstances")
	settings := r.hybrid()
	settings.InstanceTypes = []string{"m5.large", "c5.large"}

	r.pass(cloud.Lag)
	r.aws.Lag(2 * time.Minute)
	r.aws.Intercept(func(call emulator.Call) emulator.Fate {
		switch {
		case first(call):
			return emulator.LoseReply
		case call.Form["InstanceType"] == "m5.large":
			return emulator.Fail("VcpuLimitExceeded")
		default:
			return emulator.Pass
		}
	})

	r.addMachine("m", settings)
	r.running("m")
	assert.Len(t, r.aws.Launched(), 1)
}
