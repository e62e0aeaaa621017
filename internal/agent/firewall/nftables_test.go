package firewall

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ruleset edits the real nftables of the tests' own network namespace.
type ruleset struct {
	t          *testing.T
	connection *nftables.Conn
}

func newRuleset(t *testing.T) ruleset {
	t.Helper()

	connection := &nftables.Conn{}

	t.Cleanup(func() {
		connection.FlushRuleset()
		assert.NoError(t, connection.Flush())
	})

	return ruleset{t: t, connection: connection}
}

// add makes a chain, with a rule for each target. An empty target accepts.
func (r ruleset) add(tableName, name string, targets ...string) *nftables.Chain {
	table := r.connection.AddTable(&nftables.Table{Name: tableName, Family: nftables.TableFamilyIPv4})
	chain := &nftables.Chain{Table: table, Name: name}

	if name == "FORWARD" {
		chain.Type, chain.Hooknum = nftables.ChainTypeFilter, nftables.ChainHookForward
		chain.Priority = nftables.ChainPriorityFilter
	}

	r.connection.AddChain(chain)

	for _, target := range targets {
		verdict := &expr.Verdict{Kind: expr.VerdictJump, Chain: target}
		if target == "" {
			verdict.Kind = expr.VerdictAccept
		}

		r.connection.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: []expr.Any{&expr.Counter{}, verdict}})
	}

	require.NoError(r.t, r.connection.Flush())

	return chain
}

func (r ruleset) survey() Baseline {
	baseline, err := Survey()
	require.NoError(r.t, err)

	return baseline
}

// describe lists the tables, chains and rules.
func (r ruleset) describe() []string {
	tables, chains, err := list(r.connection)
	require.NoError(r.t, err)

	var lines []string

	for _, table := range tables {
		lines = append(lines, table.Name)
	}

	for _, chain := range chains {
		rules, err := r.connection.GetRules(chain.Table, chain)
		require.NoError(r.t, err)

		line := chain.Table.Name + " " + chain.Name + ":"

		for _, rule := range rules {
			verdict, _ := rule.Exprs[1].(*expr.Verdict)
			line += fmt.Sprintf(" %q", verdict.Chain)
		}

		lines = append(lines, line)
	}

	slices.Sort(lines)

	return lines
}

// runKubernetes adds more chains than fit in one batch.
func (r ruleset) runKubernetes() {
	r.add("filter", "KUBE-SERVICES")

	for index := range batchSize + 1 {
		name := fmt.Sprint("KUBE-SVC-", index)
		r.add("filter", name, "")
		r.add("filter", "KUBE-SERVICES", name)
	}

	r.add("filter", "FLANNEL-FWD", "")
	r.add("filter", "FORWARD", "KUBE-SERVICES", "FLANNEL-FWD")
	r.add("nat", "CNI-HOSTPORT-DNAT")
	r.add("kube-proxy", "services", "")
}

func TestFirewallThatWasEmptyIsEmptyAgain(t *testing.T) {
	rules := newRuleset(t)
	baseline := rules.survey()
	rules.runKubernetes()

	for range 2 {
		require.NoError(t, Clean(baseline))
		require.Empty(t, rules.describe())
	}
}

func TestOwnersRulesStayWhetherOlderOrNewerThanTheNode(t *testing.T) {
	rules := newRuleset(t)
	rules.add("filter", "KUBE-MINE", "")
	rules.add("filter", "FORWARD", "KUBE-MINE")
	rules.add("mangle", "FORWARD")
	baseline := rules.survey()

	rules.runKubernetes()
	rules.add("filter", "fail2ban", "")
	rules.add("filter", "FORWARD", "fail2ban", "")
	rules.add("office", "KUBE-LIKE")

	require.NoError(t, Clean(baseline))
	require.Equal(t, []string{
		"filter", `filter FORWARD: "KUBE-MINE" "fail2ban" ""`, `filter KUBE-MINE: ""`, `filter fail2ban: ""`,
		"mangle", "mangle FORWARD:",
		"office", "office KUBE-LIKE:",
	}, rules.describe())
}

func TestChainWhosePolicyTheOwnerSetToDropStays(t *testing.T) {
	rules := newRuleset(t)
	baseline := rules.survey()
	rules.runKubernetes()

	forward := rules.add("filter", "FORWARD")
	forward.Policy = new(nftables.ChainPolicyDrop)
	rules.connection.AddChain(forward)
	require.NoError(t, rules.connection.Flush())

	require.NoError(t, Clean(baseline))
	require.Equal(t, []string{"filter", "filter FORWARD:"}, rules.describe())
}
