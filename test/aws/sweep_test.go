package aws_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/emulator"
	"hostler.dev/hostler/test/sim/store"
)

// plant launches an instance behind Hostler's back.
func (r *rig) plant(tags cloud.Tags) string {
	request := cloud.Image{ID: emulator.UbuntuImage, RootDevice: "/dev/sda1"}.Request(reconcile.NewID(), "m5.large", v1alpha1.EC2Volume{}, tags)
	request.TagSpecifications = tags.On(types.ResourceTypeInstance)

	return *must(r.aws.EC2().RunInstances(r.t.Context(), request)).Instances[0].InstanceId
}

func (r *rig) livingIDs() (ids []string) {
	for _, instance := range r.living() {
		ids = append(ids, instance.ID)
	}

	return ids
}

func TestTheSweepEndsOnlyOurOwnStraysAndOnlyAfterSeeingThemTwice(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	ours := cloud.Tags(r.aws.Launched()[0].Tags)
	unknown := cloud.Merge(ours, cloud.Tags{cloud.MachineIDTag: "gone", cloud.LaunchTag: "gone"})

	kept := []string{
		r.machine("m").Spec.InstanceID,
		r.plant(cloud.Merge(unknown, cloud.Tags{cloud.InstallationTag: "another"})),
		r.plant(cloud.Merge(unknown, cloud.Tags{cloud.EpochTag: "0"})),
		r.plant(cloud.Tags{cloud.NameTag: "m"}),
	}
	strays := []string{r.plant(unknown), r.plant(cloud.Merge(ours, cloud.Tags{cloud.LaunchTag: "given-up"}))}

	r.pass(time.Minute)
	assert.ElementsMatch(t, append(strays, kept...), r.livingIDs())

	r.pass(3 * time.Minute)
	assert.ElementsMatch(t, kept, r.livingIDs())

	r.pass(time.Hour)
	assert.ElementsMatch(t, kept, r.livingIDs())
}

func TestAnInstanceIsSweptAfterItsLastObjectWasRemovedByForce(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	store.Edit(r.api, r.machine("m"), func(own *v1alpha1.EC2Machine) { own.Finalizers = nil })
	r.api.Delete(r.machine("m"))
	r.pass(4 * time.Minute)

	assert.Empty(t, r.aws.Leftovers())
	assert.Nil(t, r.host("m"))

	r.pass(time.Hour)
	r.aws.ForgetCalls()
	r.pass(time.Hour)
	assert.Empty(t, r.calls(), "an account that nothing names is let be")
}

func TestAServerThatHasASuccessorSparesTheInstancesThatWereMovedThere(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.addMachine("m", r.hybrid())
	r.running("m")

	store.Create(r.api, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: string(installation.SuccessorNote)},
		Data:       map[string]string{v1alpha1.ValueKey: `{"url": "https://192.0.2.9:7443"}`},
	})
	moved := r.plant(cloud.Merge(cloud.Tags(r.aws.Launched()[0].Tags), cloud.Tags{cloud.MachineIDTag: "moved", cloud.LaunchTag: "moved"}))

	r.pass(time.Hour)
	assert.Contains(t, r.livingIDs(), moved)
}
