package machine

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/token"
)

const (
	requestFormat = "1"
	// tokenLife outlasts the longest deadline for enrolment.
	tokenLife = time.Hour + startGrace
)

// userData tries for as long as the token lives, since the server may be down or a NAT gateway not ready when the instance boots.
const userData = `#!/bin/sh
tries=%d
until %s; do
	tries=$((tries - 1))
	[ "$tries" -gt 0 ] || exit 1
	sleep 5
done
`

// secretsOf returns a launch's enrolment token and its frozen request.
func (c *Controller) secretsOf(s *Snapshot, id string, launch *v1alpha1.Launch, found *placement.Placement) ([]*corev1.Secret, error) {
	own := s.Own
	enrolment := token.ForClaim(c.Environment, own.Namespace, launch.ID)

	terms, termsErr := enrolment.Secret(token.Record{
		Expires: s.Now.Add(tokenLife), MaxUses: 1, Labels: launch.Labels(),
		Claim: &v1alpha1.Claim{
			ID: launch.ID, Holder: v1alpha1.ClaimHolder{Kind: v1alpha1.EC2MachineKind, Name: own.Name, ID: id},
			ClusterName: s.Cluster.Name, MachineName: s.Machine.Name,
		},
	})

	tags := cloud.Merge(s.wantedTags(), s.Ownership, cloud.Tags{
		cloud.ClusterTag: own.Namespace + "/" + s.Cluster.Name, cloud.MachineIDTag: id, cloud.LaunchTag: launch.ID,
	})

	if s.Site != nil && s.Site.Spec.Record != nil {
		tags[cloud.ClusterIDTag], tags[cloud.KubernetesTag+s.Site.Spec.Record.ClusterTag] = s.Site.Spec.Record.ID, cloud.Owned
	}

	request := requestOf(own.Spec.EC2MachineSettings, launch, found, tags)
	script := fmt.Appendf(nil, userData, tokenLife/(5*time.Second), c.Accounts.Gateway.JoinLine(enrolment.String()))
	request.UserData = aws.String(base64.StdEncoding.EncodeToString(script))

	encoded, err := json.Marshal(request)
	frozen := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: own.Namespace, Name: launch.SecretName(), Labels: map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeLaunch},
		},
		Immutable: new(true), Data: map[string][]byte{v1alpha1.FormatKey: []byte(requestFormat), v1alpha1.ValueKey: encoded},
	}

	owners := []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.EC2MachineKind, Name: own.Name, UID: own.UID}}
	terms.OwnerReferences, frozen.OwnerReferences = owners, owners

	return []*corev1.Secret{terms, frozen}, errors.Join(termsErr, err)
}

func requestOf(settings v1alpha1.EC2MachineSettings, launch *v1alpha1.Launch, found *placement.Placement, tags cloud.Tags) *ec2.RunInstancesInput {
	request := found.Images[launch.InstanceType.Architecture].Request(launch.ID, launch.InstanceType.Name, settings.RootVolume, tags)
	request.KeyName = cloud.Optional(settings.KeyPair)
	cloud.Connect(request, launch.SubnetID, found.GroupIDs, settings.PublicIP)

	for _, volume := range settings.Volumes {
		volume.Type = cmp.Or(volume.Type, string(types.VolumeTypeGp3))
		request.BlockDeviceMappings = append(request.BlockDeviceMappings, cloud.Volume(volume.Device, volume.EC2Volume))
	}

	if profile := settings.InstanceProfile; strings.HasPrefix(profile, "arn:") {
		request.IamInstanceProfile = &types.IamInstanceProfileSpecification{Arn: &profile}
	} else if profile != "" {
		request.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: &profile}
	}

	// A persistent request would launch again by itself, behind Hostler's back.
	if launch.Spot {
		request.InstanceMarketOptions = &types.InstanceMarketOptionsRequest{MarketType: types.MarketTypeSpot, SpotOptions: &types.SpotMarketOptions{
			SpotInstanceType: types.SpotInstanceTypeOneTime, InstanceInterruptionBehavior: types.InstanceInterruptionBehaviorTerminate,
		}}
	}

	return request
}
