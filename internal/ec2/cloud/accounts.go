package cloud

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/awskeys"
	"hostler.dev/hostler/internal/installation"
)

const (
	// secretLife is how long a change to a Secret can go unnoticed.
	secretLife = 5 * time.Second
	// accountLife is how long a connection is kept after its last use.
	accountLife = time.Hour
)

// Options are the server's settings for AWS.
type Options struct {
	Dial Dialer
	// Namespaces may use the server's own credentials. "*" stands for all.
	Namespaces []string
	// SkipRouteCheck takes it on trust that instances reach the server and the clusters.
	SkipRouteCheck bool

	// Installation and Epoch are in the tags of what is made.
	Installation string
	Epoch        int64
	// Gateway is where instances enrol.
	Gateway installation.Address
}

// Accounts hands out connections.
type Accounts struct {
	Options

	Clock clock.PassiveClock

	keys     memo[client.ObjectKey, Keys]
	accounts memo[Login, *Account]
}

// Access says as whom, and where, an object calls AWS.
type Access struct {
	Namespace   string
	Region      v1alpha1.AWSRegion
	Credentials v1alpha1.AWSCredentials
	// Account, if set, is the only one that will do.
	Account string
}

// Account is a connection to one account and region, and what it has learned there.
type Account struct {
	*API

	Region v1alpha1.AWSRegion

	installation string
	clock        clock.PassiveClock

	zones    memo[string, []string]
	subnets  memo[string, []types.Subnet]
	groups   memo[string, []types.SecurityGroup]
	routes   memo[string, []types.RouteTable]
	shapes   memo[string, []v1alpha1.InstanceType]
	images   memo[imageKey, Image]
	refusals memo[refusalKey, struct{}]

	mutex sync.Mutex
	fleet fleet
}

// Open returns the connection for an access. The reader must see users' Secrets.
func (a *Accounts) Open(ctx context.Context, live client.Reader, access Access) (_ *Account, err error) {
	credentials := access.Credentials
	login := Login{Region: string(access.Region), RoleARN: credentials.RoleARN, ExternalID: credentials.ExternalID}

	switch key := (client.ObjectKey{Namespace: access.Namespace, Name: credentials.SecretName}); {
	case key.Name != "":
		if login.Keys, err = a.keysIn(ctx, live, key); err != nil {
			return nil, err
		}
	case !slices.Contains(a.Namespaces, access.Namespace) && !slices.Contains(a.Namespaces, "*"):
		return nil, Faultf(NoCredentialsReason, "The namespace %[1]s may not use the server's own AWS credentials. Name a Secret with "+
			"--aws-secret or credentials.secretName, or start the server with --aws-namespaces %[1]s.", access.Namespace)
	}

	account, err := a.accounts.get(a.Clock, login, accountLife, func() (*Account, error) {
		api, err := a.Dial(ctx, login)

		return &Account{API: api, Region: access.Region, installation: a.Installation, clock: a.Clock}, err
	})
	if err != nil {
		return nil, err
	}

	now := a.Clock.Now()
	a.accounts.put(login, remembered[*Account]{value: account, until: now.Add(accountLife)}, now)

	if access.Account != "" && access.Account != account.ID {
		return nil, Faultf("WrongAccount", "This was made in the AWS account %s, and the credentials are for %s.", access.Account, account.ID)
	}

	return account, nil
}

// keysIn remembers no fault: a user who is told that a Secret is missing makes it, and tries again at once.
func (a *Accounts) keysIn(ctx context.Context, live client.Reader, key client.ObjectKey) (Keys, error) {
	now := a.Clock.Now()
	if entry, known := a.keys.peek(key, now); known {
		return entry.value, nil
	}

	keys, err := readKeys(ctx, live, key)
	if err == nil {
		a.keys.put(key, remembered[Keys]{value: keys, until: now.Add(secretLife)}, now)
	}

	return keys, err
}

func readKeys(ctx context.Context, live client.Reader, key client.ObjectKey) (Keys, error) {
	keys, err := awskeys.Read(ctx, live, key)
	if unusable, found := errors.AsType[*awskeys.UnusableError](err); found {
		return Keys{}, Faultf(NoCredentialsReason, "%s", unusable.Text)
	}

	return Keys(keys), err
}
