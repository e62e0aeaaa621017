package cloud

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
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
	secret, err := reconcile.Find[corev1.Secret](ctx, live, key.Namespace, key.Name)
	if err != nil {
		return Keys{}, err
	}

	if secret == nil {
		return Keys{}, Faultf(NoCredentialsReason, "The Secret %s does not exist in the namespace %s.", key.Name, key.Namespace)
	}

	// Values that come from files often have a line end, or a byte-order mark.
	value := func(name string) string { return strings.Trim(string(secret.Data[name]), "\ufeff \t\r\n") }
	keys := Keys{ID: value("AWS_ACCESS_KEY_ID"), Secret: value("AWS_SECRET_ACCESS_KEY"), SessionToken: value("AWS_SESSION_TOKEN")}

	if keys.ID == "" || keys.Secret == "" {
		return Keys{}, Faultf(NoCredentialsReason, "The Secret %s needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.", key.Name)
	}

	if strings.ContainsFunc(keys.ID+keys.Secret+keys.SessionToken, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }) {
		return Keys{}, Faultf(NoCredentialsReason, "A value in the Secret %s has quotes, spaces or other characters that no AWS key has.", key.Name)
	}

	return keys, nil
}
