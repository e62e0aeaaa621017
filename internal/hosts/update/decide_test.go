package update

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/agentbuild"
	"hostler.dev/hostler/test/fixture"
)

func TestAgentsAreUpdatedAFewAtATimeUntilOneFails(t *testing.T) {
	type fleet map[rune]*v1alpha1.Host

	each := func(names string, change func(*v1alpha1.Host)) func(fleet) {
		return func(hosts fleet) {
			for _, name := range names {
				change(hosts[name])
			}
		}
	}
	running := func(names, digest string) func(fleet) {
		return each(names, func(host *v1alpha1.Host) { host.Status.Facts.AgentDigest = digest })
	}
	ordered := func(names, digest string) func(fleet) {
		return each(names, func(host *v1alpha1.Host) { host.Spec.AgentUpdate = &v1alpha1.AgentUpdate{Digest: digest} })
	}
	failed := func(names, digest string) func(fleet) {
		return each(names, func(host *v1alpha1.Host) { host.Status.AgentFailure = &v1alpha1.AgentFailure{Digest: digest} })
	}
	away := func(names string) func(fleet) {
		return each(names, func(host *v1alpha1.Host) { host.Status.Connection = nil })
	}
	claimed := func(names string, phase v1alpha1.WorkPhase) func(fleet) {
		return each(names, func(host *v1alpha1.Host) {
			host.Spec.Claim, host.Status.Work = &v1alpha1.Claim{ID: "a", ClusterName: "demo"}, &v1alpha1.Work{ClaimID: "a", Phase: phase}
			host.Status.Member = &v1alpha1.MemberReport{}
		})
	}

	for name, test := range map[string]struct {
		want    string
		changes []func(fleet)
	}{
		"one goes first":               {"+a", nil},
		"and alone":                    {"", []func(fleet){ordered("a", "new")}},
		"even if it falls silent":      {"", []func(fleet){ordered("a", "new"), away("a")}},
		"then five":                    {"-a +b +c +d +e +f", []func(fleet){ordered("a", "new"), running("a", "new")}},
		"a failure stops all":          {"-b", []func(fleet){running("a", "new"), ordered("b", "new"), failed("b", "new")}},
		"until that host is mended":    {"+b +c +d +e +f", []func(fleet){running("a", "new"), failed("a", "new")}},
		"or there is another build":    {"+a", []func(fleet){failed("a", "bad")}},
		"whose orders replace the old": {"-a +b", []func(fleet){ordered("a", "bad")}},
		"members last, one at a time":  {"+f +a", []func(fleet){running("deg", "new"), claimed("abc", v1alpha1.WorkBootstrapped)}},
		"none that is busy or away":    {"+d", []func(fleet){claimed("a", v1alpha1.WorkBootstrapping), away("b"), running("c", "")}},
		"none that is paused":          {"", []func(fleet){running("abcdefg", "new")}},
	} {
		var (
			hosts  = make([]v1alpha1.Host, 8)
			byName = fleet{}
			got    []string
		)

		for i, name := range "abcdefgh" {
			hosts[i] = *fixture.Host(string(name))
			hosts[i].Status.Facts.AgentDigest, byName[name] = "old", &hosts[i]
		}

		for _, change := range test.changes {
			change(byName)
		}

		decided := decide(hosts, agentbuild.Builds{"amd64": {Digest: "new"}}, func(host *v1alpha1.Host) bool { return host.Name == "h" })

		for _, host := range decided.end {
			got = append(got, "-"+host.Name)
		}

		for _, host := range decided.order {
			got = append(got, "+"+host.Name)
		}

		assert.Equal(t, test.want, strings.Join(got, " "), name)
	}
}
