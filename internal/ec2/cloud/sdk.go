package cloud

import (
	"cmp"
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// Login is all that a connection is made from.
type Login struct {
	Region string
	// Keys are empty for the SDK's default chain.
	Keys                Keys
	RoleARN, ExternalID string
}

// Keys are static credentials.
type Keys struct{ ID, Secret, SessionToken string }

// Dialer connects to AWS.
type Dialer func(context.Context, Login) (*API, error)

// SDK connects through aws-sdk-go-v2. The zero value is ready for use.
type SDK struct {
	// Endpoint, if set, takes the place of AWS's own and of AWS_ENDPOINT_URL.
	Endpoint string
	// Limits are DefaultLimits if unset.
	Limits Limits

	mutex sync.Mutex
	gates map[place]*gate
}

type place struct{ account, region string }

// Dial is a Dialer. Connections to one account and region share one rate limit, whoever they log in as.
func (s *SDK) Dial(ctx context.Context, login Login) (*API, error) {
	settings, err := s.settings(ctx, login)
	if err != nil {
		return nil, err
	}

	identity, err := bind(s.gateOf(place{region: login.Region}), sts.NewFromConfig(settings).GetCallerIdentity)(ctx, nil)
	if err != nil {
		return nil, err
	}

	account := aws.ToString(identity.Account)
	gate := s.gateOf(place{account, login.Region})

	return &API{
		ID:  account,
		EC2: bindEC2(gate, ec2.NewFromConfig(settings)), ELB: bindELB(gate, elb.NewFromConfig(settings)),
		Classic: bindClassic(gate, classic.NewFromConfig(settings)),
	}, nil
}

func (s *SDK) settings(ctx context.Context, login Login) (aws.Config, error) {
	// The SDK would repeat a request after a lost reply, which makes a second VPC, and after a lack of capacity, which wastes time.
	options := []func(*config.LoadOptions) error{
		config.WithRegion(login.Region), config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }), config.WithAppID("hostler"),
	}

	if keys := login.Keys; keys != (Keys{}) {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(keys.ID, keys.Secret, keys.SessionToken)))
	}

	if s.Endpoint != "" {
		options = append(options, config.WithBaseEndpoint(s.Endpoint))
	}

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err == nil {
		_, err = settings.Credentials.Retrieve(ctx)
	}

	if err != nil {
		return settings, Faultf(NoCredentialsReason, "The server has no AWS credentials of its own. Give it some, or name a Secret. %v", err)
	}

	if login.RoleARN != "" {
		assume := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), login.RoleARN, func(options *stscreds.AssumeRoleOptions) {
			options.RoleSessionName, options.ExternalID = "hostler", Optional(login.ExternalID)
		})
		settings.Credentials = aws.NewCredentialsCache(assume)
	}

	return settings, nil
}

func (s *SDK) gateOf(where place) *gate {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	if s.gates == nil {
		s.gates = map[place]*gate{}
	}

	if s.gates[where] == nil {
		s.gates[where] = newGate(cmp.Or(s.Limits, DefaultLimits))
	}

	return s.gates[where]
}

// Optional returns nil for the zero value, which the SDK then leaves out of a request.
func Optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}

	return &value
}
