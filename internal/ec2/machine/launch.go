package machine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
)

// intend stores a launch. Its Secrets come first, so that a stored launch always has them. Any that are left over go with the machine.
func (c *Controller) intend(ctx context.Context, s *Snapshot) (err error) {
	request := s.request()

	if s.account, err = request.Open(ctx, c.Accounts, c.Live); err != nil {
		return err
	}

	if err := s.account.Refusal(s.settingsKey()); err != nil {
		return err
	}

	found, err := request.Resolve(ctx, s.account, c.Accounts.Options)
	if err != nil {
		return err
	}

	launch, err := c.choose(ctx, s, found)
	if err != nil {
		return err
	}

	id := cmp.Or(s.Own.Spec.ID, c.NewID())
	launch.ID, launch.At, launch.Object = c.NewID(), metav1.NewTime(s.Now), client.ObjectKeyFromObject(s.Own).String()
	launch.Account, launch.Region, launch.Credentials = s.account.ID, s.account.Region, request.Access().Credentials
	launch.TagKeys = s.extraTags().Keys()

	secrets, err := c.secretsOf(s, id, launch, found)
	for _, secret := range secrets {
		if err == nil {
			err = c.Client.Create(ctx, secret)
		}
	}

	if err == nil {
		err = c.edit(ctx, s, func(own *v1alpha1.EC2Machine) { own.Spec.ID, own.Spec.Launch = id, launch })
	}

	if err == nil {
		s.note = c.noteOf(client.ObjectKeyFromObject(s.Own), launch.ID)
		s.note.unsent = true
	}

	return err
}

// send sends the stored request, for the first time or again.
func (c *Controller) send(ctx context.Context, s *Snapshot) error {
	launch, first := s.Own.Spec.Launch, s.note.unsent

	if err := s.account.Refusal(s.settingsKey()); err != nil && s.note.refusal != nil {
		return err
	}

	request, err := c.frozen(ctx, s.Own)
	if err != nil {
		s.noteReplay(err)

		return err
	}

	s.note.unsent = false

	reply, err := s.account.RunInstances(ctx, request)
	if err == nil && len(reply.Instances) != 1 {
		err = fmt.Errorf("AWS answered a launch with %d instances", len(reply.Instances))
	}

	if err == nil {
		instance := cloud.InstanceOf(reply.Instances[0])
		log.FromContext(ctx).Info(string(Send), "instance", instance.ID, "type", launch.InstanceType.Name, "zone", launch.Zone, "spot", launch.Spot)

		return c.record(ctx, s, instance)
	}

	s.account.NoteRefusal(offerOf(launch), s.settingsKey(), err)

	switch {
	case cloud.Is(err, cloud.NoCapacity) && (first || !cloud.UsedUp(err)):
		// AWS looks for capacity only if the token has no instance. A quota may be checked sooner, and be used up by that very one.
		log.FromContext(ctx).Info("AWS has no capacity", "type", launch.InstanceType.Name, "zone", launch.Zone, "spot", launch.Spot, "cause", err.Error())

		return c.forget(ctx, s)
	case cloud.Is(err, cloud.Throttled):
		s.note.unsent = first
	case cloud.Refused(err) && first:
		return cmp.Or(c.forget(ctx, s), err)
	default:
		// AWS may refuse a replay before it looks at the token, so this says nothing of the first request.
		s.noteReplay(err)
	}

	return err
}

func (s *Snapshot) noteReplay(err error) {
	if cloud.FaultOf(err).Done() {
		s.note.refusal = nil

		return
	}

	if s.note.refusal == nil {
		s.note.refusedSince = s.Now
	}

	s.note.refusal = err
}

func (c *Controller) frozen(ctx context.Context, own *v1alpha1.EC2Machine) (*ec2.RunInstancesInput, error) {
	name := own.Spec.Launch.SecretName()

	secret, err := reconcile.Confirm[corev1.Secret](ctx, c.Client, c.Live, own.Namespace, name)
	if err != nil {
		return nil, err
	}

	var request ec2.RunInstancesInput

	if secret == nil || string(secret.Data[v1alpha1.FormatKey]) != requestFormat || json.Unmarshal(secret.Data[v1alpha1.ValueKey], &request) != nil {
		return nil, cloud.Faultf("RequestLost", "The Secret %s is gone or damaged. Another instance is launched if none has shown up in %s.", name,
			cloud.Lag)
	}

	return &request, nil
}

// forget drops a launch that made no instance. With its token gone, one that turns up after all cannot enrol, and is swept.
func (c *Controller) forget(ctx context.Context, s *Snapshot) error {
	launch := s.Own.Spec.Launch

	if err := c.edit(ctx, s, func(own *v1alpha1.EC2Machine) { own.Spec.Launch = nil }); err != nil {
		return err
	}

	s.note, s.Listing = &note{}, nil

	remove := func(name string) error {
		return client.IgnoreNotFound(c.Client.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Own.Namespace, Name: name}}))
	}

	return errors.Join(remove(token.SecretName(launch.ID)), remove(launch.SecretName()))
}

// settingsKey is the same for machines whose launches AWS would refuse alike.
func (s *Snapshot) settingsKey() string {
	encoded, _ := json.Marshal(s.Own.Spec.EC2MachineSettings) // It has nothing that does not encode.

	return fmt.Sprint(s.Own.Namespace, "/", reconcile.ClusterName(s.Own), string(encoded))
}

func offerOf(launch *v1alpha1.Launch) cloud.Offer {
	return cloud.Offer{InstanceType: launch.InstanceType.Name, SubnetID: launch.SubnetID, Spot: launch.Spot}
}
