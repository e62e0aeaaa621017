package site

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
)

const (
	bastionPart        = string(instanceKind) + "/" + bastionRole
	defaultBastionType = "t3.micro"
)

func (p *pass) buildBastion(ctx context.Context, places subnets, groups groups) {
	wanted := p.site.Spec.Bastion
	if wanted == nil || p.err != nil {
		return
	}

	shapes, err := p.aws.InstanceTypes(ctx, []string{cmp.Or(wanted.InstanceType, defaultBastionType)})
	if p.fail(err) {
		return
	}

	image, err := p.aws.Image(ctx, wanted.Image, shapes[0].Architecture)
	if p.fail(err) {
		return
	}

	id := p.ensure(ctx, bastionPart, func(token string, tags cloud.Tags) (*string, error) {
		request := image.Request(token, shapes[0].Name, v1alpha1.EC2Volume{}, tags)
		request.KeyName = &wanted.KeyPair
		cloud.Connect(request, places.bastion, groups.bastion, true)

		made, err := p.aws.RunInstances(ctx, request)
		if err != nil || len(made.Instances) == 0 {
			return nil, err
		}

		return made.Instances[0].InstanceId, nil
	}, append(groups.bastion, places.bastion)...)

	// The settings or the image have changed since a request whose reply was lost. So that made an instance, which will show.
	if cloud.HasCode(p.err, "IdempotentParameterMismatch") {
		p.err = nil
		p.amend(ctx, func(record *v1alpha1.EC2Record) { record.DoubtedAt = &metav1.Time{Time: p.now} })
		p.forget(ctx, bastionPart)
	}

	if p.layout.BastionAddress = aws.ToString(p.instances[id].PublicIpAddress); id != "" && cloud.InstanceOf(p.instances[id]).State == "pending" {
		p.pending = append(p.pending, bastionPart)
	}
}
