package lab

import (
	"context"

	"hostler.dev/hostler/internal/lab/control"
)

// AWS describes the lab's emulated AWS, and what its callers have made in it.
func (l *Lab) AWS(ctx context.Context) (control.AWS, error) { return l.client.AWS(ctx) }

// addAWS needs moto to be installed.
func (l *Lab) addAWS(ctx context.Context) error {
	aws, err := l.client.AddAWS(ctx)
	if err == nil {
		l.say("AWS is emulated at %s, with the region %s and the subnet %s", aws.Endpoint, aws.Region, aws.Subnet)
	}

	return err
}
