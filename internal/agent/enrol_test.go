package agent_test

import (
	"crypto/x509"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/enrol"
	"hostler.dev/hostler/internal/agent/state"
)

const stopAgent = "systemctl stop hostler-agent.service"

func enrolment(m *machine, g *gateway) enrol.Enrolment {
	m.write("/tmp/agent", "the agent")

	return enrol.Enrolment{
		Server: g.URL, CA: toPEM(g.authority), Token: enrolToken, Executable: m.disk.Path("/tmp/agent"),
		Disk: m.disk, System: m,
	}
}

func mustEnrol(t *testing.T, enrolment enrol.Enrolment) enrol.Result {
	t.Helper()

	result, err := enrolment.Run(t.Context())
	require.NoError(t, err)

	return result
}

func TestEnrolmentInstallsTheServiceAndKeepsNoToken(t *testing.T) {
	m, g := newMachine(t), newGateway(t)

	require.Equal(t, enrol.Result{Namespace: "default", Name: "rack-1"}, mustEnrol(t, enrolment(m, g)))
	require.Contains(t, m.list("unit "), "hostler-agent.service")

	files := m.files("/")
	require.Equal(t, "-rwxr-xr-x the agent", files["/usr/local/bin/hostler-agent"])
	require.Equal(t, "drwx------ ", files[state.Path])
	require.Contains(t, files[state.Path+"/key.pem"], "-rw------- ")

	for name, content := range files {
		require.NotContains(t, content, enrolToken, name)
	}
}

func TestEnrollingTwiceSpendsNoTokenAndRestartsNothing(t *testing.T) {
	m, g := newMachine(t), newGateway(t)
	again := enrolment(m, g)
	mustEnrol(t, again)

	m.write("/proc/sys/kernel/hostname", "renamed")
	before := m.snapshot()
	again.Token = "one that has expired"

	require.Equal(t, enrol.Result{Namespace: "default", Name: "rack-1", Already: true}, mustEnrol(t, again))
	require.Len(t, g.traffic().enrolments, 1)
	require.Zero(t, m.count(stopAgent))
	require.Equal(t, before, m.snapshot())
}

func TestEnrollingWithANewerAgentReplacesAndRestartsIt(t *testing.T) {
	m, g := newMachine(t), newGateway(t)
	again := enrolment(m, g)
	mustEnrol(t, again)

	m.write("/tmp/agent", "a newer agent")
	mustEnrol(t, again)

	require.Equal(t, "a newer agent", m.disk.Text("/usr/local/bin/hostler-agent"))
	require.Equal(t, 1, m.count(stopAgent))
	require.Contains(t, m.list("unit "), "hostler-agent.service")
}

func TestEnrolmentWhoseReplyIsLostIsRepeatedWithTheSameKey(t *testing.T) {
	m, g := newMachine(t), newGateway(t)
	g.loseReplies = 1

	mustEnrol(t, enrolment(m, g))

	var keys []string

	for _, request := range g.traffic().enrolments {
		proof, err := x509.ParseCertificateRequest(request.GetCertificateRequest())
		require.NoError(t, err)

		keys = append(keys, string(proof.RawSubjectPublicKeyInfo))
	}

	require.Len(t, keys, 2)
	require.Equal(t, keys[0], keys[1])
}

func TestRemovedHostEnrolsAgainUnderItsNameUnlessGivenAnother(t *testing.T) {
	r, g := newRig(t), newGateway(t)
	again := enrolment(r.machine, g)
	mustEnrol(t, again)

	g.revoke()
	r.write("/proc/sys/kernel/hostname", "renamed")
	require.Equal(t, enrol.Result{Namespace: "default", Name: "rack-1"}, mustEnrol(t, again))
	require.Equal(t, 1, r.count(stopAgent), "the running agent holds the old identity")

	g.revoke()
	again.Name = "rack-2"
	require.Equal(t, "rack-2", mustEnrol(t, again).Name)

	r.give(joinOrder(1, "a"))
	g.revoke()
	again.Name = "rack-3"
	require.Equal(t, "rack-2", mustEnrol(t, again).Name, "a node keeps its name")
}

func TestEnrolmentThatCannotWorkSaysWhyAndInstallsNothing(t *testing.T) {
	g, other := newGateway(t), newGateway(t)

	for cause, spoil := range map[string]func(*enrol.Enrolment, *machine){
		"the token has expired": func(e *enrol.Enrolment, _ *machine) { e.Token = "old" },
		"no token":              func(e *enrol.Enrolment, _ *machine) { e.Token = "" },
		"is not trusted":        func(e *enrol.Enrolment, _ *machine) { e.CA = toPEM(other.authority) },
		"no PEM certificate":    func(e *enrol.Enrolment, _ *machine) { e.CA = []byte("<html>") },
		"is not a URL":          func(e *enrol.Enrolment, _ *machine) { e.Server = g.Listener.Addr().String() },
		"does not run systemd":  func(_ *enrol.Enrolment, m *machine) { m.remove("/run/systemd") },
	} {
		t.Run(cause, func(t *testing.T) {
			m := newMachine(t)
			spoilt := enrolment(m, g)
			spoil(&spoilt, m)
			before := m.snapshot()

			_, err := spoilt.Run(t.Context())
			require.ErrorContains(t, err, cause)
			require.Equal(t, before, m.snapshot())
		})
	}
}

func TestHostOfAnotherServerIsNotTakenOver(t *testing.T) {
	m, first, second := newMachine(t), newGateway(t), newGateway(t)
	mustEnrol(t, enrolment(m, first))

	_, err := enrolment(m, second).Run(t.Context())
	require.ErrorContains(t, err, "with another Hostler server")
	require.Empty(t, second.traffic().enrolments)
}
