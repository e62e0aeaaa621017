package integration_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/token"
)

// listedToken is a row of `token list`.
type listedToken struct {
	ID      string `json:"id"`
	Uses    int    `json:"uses"`
	MaxUses int    `json:"maxUses"`
}

func secretPart(token string) string { return token[strings.LastIndex(token, ".")+1:] }

func TestTheJoinLineFetchesTheScriptOnlyFromThePinnedKey(t *testing.T) {
	t.Parallel()

	const pinMismatch = 90

	tenant := newTenant(t)
	line := tenant.must("token", "create")

	match := regexp.MustCompile(`^HOSTLER_TOKEN=\S+ sh -c "\$\(curl (.* (sha256//\S+) .*) \|\| echo exit 1\)"\n$`).FindStringSubmatch(line)
	require.NotNil(t, match, line)
	require.True(t, strings.HasSuffix(match[1], " "+tenant.gateway+"/join"), line)

	// The script is only fetched. With -q and no environment, no setting sends curl elsewhere.
	curl := func(arguments string) result {
		command := exec.CommandContext(bounded(t), "curl", strings.Fields("-q "+arguments)...)
		command.Env = []string{}

		return outcome(t, command)
	}

	fetched := curl(match[1])
	require.Zero(t, fetched.code, fetched.stderr)
	assert.Contains(t, fetched.stdout, "server="+tenant.gateway+"\n")
	assert.Contains(t, fetched.stdout, "--pinnedpubkey "+match[2], "the agent's download is pinned too")
	assert.NotContains(t, fetched.stdout, "PRIVATE KEY")

	other := sha256.Sum256([]byte("another key"))
	refused := curl(strings.Replace(match[1], match[2], "sha256//"+base64.StdEncoding.EncodeToString(other[:]), 1))
	assert.Equal(t, pinMismatch, refused.code, refused.stderr)
	assert.Empty(t, refused.stdout)
}

func TestATokenIsStoredHashed(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	made := tenant.tokenIn(tenant.must("token", "create"))
	require.NoError(t, tenant.newMachine("host").enrol(made.String()))

	var secret corev1.Secret

	require.NoError(t, tenant.api.Get(t.Context(), tenant.key(token.SecretName(made.ID)), &secret))

	stored := fmt.Sprintf("%v %s", secret.ObjectMeta, secret.Data)
	assert.Contains(t, stored, fmt.Sprintf("%x", sha256.Sum256([]byte(made.String()))))
	assert.NotContains(t, stored, secretPart(made.String()))
	assert.NotContains(t, tenant.must("token", "list", "-o", "yaml"), secretPart(made.String()))
}

func TestATokenFixesTheNamespaceAndTheLabels(t *testing.T) {
	t.Parallel()

	tenant, other := newTenant(t), newTenant(t)
	made := tenant.tokenIn(tenant.must("token", "create", "--uses", "2", "--label", "rack=a", "--label", "example.com/gpu="))

	host := tenant.newMachine("host")
	require.NoError(t, host.enrol(made.String()))
	assert.Equal(t, tenant.namespace, host.identity.GetNamespace())

	host.attach()
	assert.Equal(t, map[string]string{"rack": "a", "example.com/gpu": ""}, host.awaitState(v1alpha1.HostFree).Labels)

	made.Namespace = other.namespace
	other.refused(other.newMachine("host").enrol(made.String()), connect.CodePermissionDenied, "unknown")
	assert.Empty(t, other.hosts())
}

func TestATokenThatIsNotGoodIsRefused(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	spent, good := tenant.token(1, time.Hour), tenant.token(1, time.Hour)
	require.NoError(t, tenant.newMachine("first").enrol(spent))

	revoked := tenant.tokenIn(tenant.must("token", "create"))
	tenant.must("token", "delete", revoked.ID, "--yes")

	for _, test := range []struct{ name, token, cause string }{
		{"spent", spent, "spent"},
		{"expired", tenant.tokenIn(tenant.must("token", "create", "--ttl", "1ns")).String(), "has expired"},
		{"revoked", revoked.String(), "unknown"},
		{"wrong", strings.TrimSuffix(good, secretPart(good)) + secretPart(spent), "unknown"},
		{"cut short", good[:len(good)/4], "not an enrolment token"},
		{"empty", "", "not an enrolment token"},
	} {
		t.Run(test.name, func(t *testing.T) {
			tenant := tenant.in(t)
			err := tenant.newMachine("second").enrol(test.token)

			tenant.refused(err, connect.CodePermissionDenied, test.cause)
			assert.ErrorContains(t, err, "hostler token create")
		})
	}

	assert.Len(t, tenant.hosts(), 1)
	assert.NoError(t, tenant.newMachine("second").enrol(good), "a wrong guess spends nothing")
}

func TestHostsThatRaceForATokenGetExactlyItsUses(t *testing.T) {
	t.Parallel()

	const uses, racers = 3, 20

	tenant := newTenant(t)
	token := tenant.token(uses, time.Hour)

	var (
		racing sync.WaitGroup
		start  = make(chan struct{})
		errs   = make([]error, racers)
	)

	for i := range errs {
		racer := tenant.newMachine(fmt.Sprint("host-", i))

		racing.Go(func() {
			<-start

			errs[i] = racer.enrol(token)
		})
	}

	close(start)
	racing.Wait()

	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	for _, err := range errs {
		tenant.refused(err, connect.CodePermissionDenied, "spent")
	}

	assert.Len(t, errs, racers-uses)
	assert.Len(t, tenant.hosts(), uses)
}

func TestEnrollingAgainWithTheSameKeySpendsNothing(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host, used, fresh := tenant.newMachine("host"), tenant.token(1, time.Hour), tenant.token(2, time.Hour)

	require.NoError(t, host.enrol(used))
	id := host.identity.GetHostId()

	for _, token := range []string{used, fresh} {
		require.NoError(t, host.enrol(token))
		assert.Equal(t, id, host.identity.GetHostId())
	}

	assert.Len(t, tenant.hosts(), 1)
	assert.ElementsMatch(t, []listedToken{{tenant.tokenIn(used).ID, 1, 1}, {tenant.tokenIn(fresh).ID, 0, 2}},
		printed[[]listedToken](tenant, "token", "list"))
}

func TestATakenNameIsRefusedAndSpendsNothing(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	first, second, token := tenant.enrolled("host"), tenant.newMachine("HOST"), tenant.token(1, time.Hour)

	tenant.refused(second.enrol(token), connect.CodeAlreadyExists, "HOSTLER_NAME")
	require.NoError(t, first.renew())
	assert.NoError(t, tenant.newMachine("other").enrol(token))
}
