package agents

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/gateway"
	"hostler.dev/hostler/internal/token"
	"hostler.dev/hostler/test/sim/store"
)

// enrolFor is how long the user data keeps trying.
const enrolFor = time.Hour

var joinLine = regexp.MustCompile(`HOSTLER_TOKEN=(\S+)`)

// RunUserData enrols with the token in an instance's user data, and then starts the service. cloud-init does that in the first boot only.
func (a *Agent) RunUserData(encoded string) {
	script, _ := base64.StdEncoding.DecodeString(encoded)

	match := joinLine.FindSubmatch(script)
	if match == nil {
		a.Loop.Fail(fmt.Errorf("the user data of %s has no join line: %q", a.Host.Name, script))

		return
	}

	presented, err := token.Parse(string(match[1]))
	a.Loop.Fail(err)

	// The address stands for the key that the agent makes.
	began, key := a.Loop.Elapsed(), a.Host.Address

	a.Loop.NewProcess().Routine(func() {
		for a.Host.Up() && a.Host.Boot == 1 && a.Loop.Elapsed()-began < enrolFor {
			if listening := a.Gateway(); listening != nil && listening.admit(a, presented, key) {
				a.Start()

				return
			}

			a.Loop.Wait(max(5*time.Second, (a.Loop.Elapsed()-began)/8))
		}
	}).Wake(a.Loop.Between(5*time.Second, 30*time.Second))
}

// admit makes the writes of the real gateway, and may stop between any two. It reports whether the agent has got its identity.
func (g *Gateway) admit(agent *Agent, presented token.Token, key string) bool {
	goesOn := func() bool {
		g.Loop.Wait(g.Loop.Between(time.Millisecond, 50*time.Millisecond))

		return g.Process.Alive() && agent.Host.ReachesServer() && g.Fate(store.Request{Actor: g.API.Actor}) == store.Succeeds
	}

	if !goesOn() {
		return false
	}

	secret := store.Get[corev1.Secret](g.API.Store, token.SecretName(presented.ID))
	if secret == nil {
		return false
	}

	record, err := token.Read(secret)
	g.Loop.Fail(err)

	name := gateway.NodeName(record.Claim.MachineName)
	host := store.Get[v1alpha1.Host](g.API.Store, name)
	spent := len(record.Uses) > 0 && (record.Uses[0].KeyFingerprint != key || record.Uses[0].Done && host == nil)

	if !record.Matches(presented) || !g.Loop.Now().Before(record.Expires) || spent || host != nil && host.Spec.KeyFingerprint != key {
		g.Loop.Logf(g.API.Actor, "refuses to enrol %s as %s", agent.Host.Name, name)

		return false
	}

	if agent.HostID = "id-" + presented.ID; host == nil {
		record.Uses = []token.Use{{KeyFingerprint: key, HostID: agent.HostID, HostName: name}}
		if !g.storeToken(secret, record) || !goesOn() || store.Get[v1alpha1.Host](g.API.Store, name) != nil {
			return false
		}

		agent.Host.Rename(name)
		store.Create(g.API, &v1alpha1.Host{
			ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: name, Labels: record.Labels, OwnerReferences: secret.OwnerReferences},
			Spec:       v1alpha1.HostSpec{ID: agent.HostID, KeyFingerprint: key, Claim: record.Claim},
		})
	}

	record.Uses[0].Done = true

	return goesOn() && g.storeToken(secret, record) && goesOn()
}

// storeToken is false if the token has been deleted meanwhile.
func (g *Gateway) storeToken(secret *corev1.Secret, record token.Record) bool {
	data, err := record.Data()
	g.Loop.Fail(err)

	return store.Edit(g.API, secret, func(secret *corev1.Secret) { secret.Data = data }) != nil
}
