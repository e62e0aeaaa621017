package firewall

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/nftables"
	"golang.org/x/sys/unix"
)

// batchSize keeps the kernel's replies to one transaction within a socket's default buffer.
const batchSize = 32

var (
	// kubernetesTables are made whole by the components that use nftables directly.
	kubernetesTables = []string{"kube-proxy", "flannel-ipv4", "flannel-ipv6", "cni_hostport", "cni_plugins_masquerade"}
	// iptablesTables and iptablesChains are made by iptables-nft on first use, and shared by all its users.
	iptablesTables = []string{"filter", "nat", "mangle", "raw"}
	iptablesChains = []string{"PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING"}
)

func surveyNftables() (Baseline, error) {
	tables, chains, err := list(&nftables.Conn{})

	var baseline Baseline
	for _, table := range tables {
		baseline = append(baseline, tableKey(table))
	}

	for _, chain := range chains {
		baseline = append(baseline, tableKey(chain.Table)+"/"+chain.Name)
	}

	return baseline, err
}

func cleanNftables(baseline Baseline) error {
	connection := &nftables.Conn{}

	tables, chains, err := list(connection)
	if err != nil {
		return err
	}

	for _, table := range tables {
		own := slices.DeleteFunc(slices.Clone(chains), func(chain *nftables.Chain) bool {
			return tableKey(chain.Table) != tableKey(table)
		})

		switch {
		case slices.Contains(kubernetesTables, table.Name) && !slices.Contains(baseline, tableKey(table)):
			connection.DelTable(table)
			err = connection.Flush()
		case slices.Contains(iptablesTables, table.Name) &&
			(table.Family == nftables.TableFamilyIPv4 || table.Family == nftables.TableFamilyIPv6):
			err = cleanSharedTable(connection, table, own, baseline)
		}

		if err != nil {
			return fmt.Errorf("clean the nftables table %s: %w", table.Name, err)
		}
	}

	return nil
}

func cleanSharedTable(connection *nftables.Conn, table *nftables.Table, chains []*nftables.Chain, baseline Baseline) error {
	key := tableKey(table)

	rules, err := listRules(table)
	if err != nil {
		return err
	}

	var jumps []rule

	occupied := map[string]bool{}

	for _, rule := range rules {
		switch {
		case baseline.added(key, rule.chain):
		case baseline.added(key, rule.target):
			jumps = append(jumps, rule)
		default:
			occupied[rule.chain] = true
		}
	}

	doomed := slices.DeleteFunc(slices.Clone(chains), func(chain *nftables.Chain) bool {
		idle := slices.Contains(iptablesChains, chain.Name) && !slices.Contains(baseline, key+"/"+chain.Name) &&
			!occupied[chain.Name] && (chain.Policy == nil || *chain.Policy == nftables.ChainPolicyAccept)

		return !idle && !baseline.added(key, chain.Name)
	})

	if err := removeChains(connection, table, jumps, doomed, baseline); err != nil {
		return err
	}

	if len(doomed) < len(chains) || slices.Contains(baseline, key) {
		return nil
	}

	if sets, err := connection.GetSets(table); err != nil || len(sets) > 0 {
		return err
	}

	connection.DelTable(table)

	return connection.Flush()
}

// removeChains takes away every reference first, since the kernel keeps a chain that is still jumped to.
func removeChains(
	connection *nftables.Conn, table *nftables.Table, jumps []rule, chains []*nftables.Chain, baseline Baseline,
) error {
	err := inBatches(connection, jumps, func(jump rule) error {
		return connection.DelRule(&nftables.Rule{Table: table, Chain: &nftables.Chain{Name: jump.chain}, Handle: jump.handle})
	})
	if err != nil {
		return err
	}

	err = inBatches(connection, chains, func(chain *nftables.Chain) error {
		if baseline.added(tableKey(table), chain.Name) {
			connection.FlushChain(chain)
		}

		return nil
	})
	if err != nil {
		return err
	}

	return inBatches(connection, chains, func(chain *nftables.Chain) error {
		connection.DelChain(chain)

		return nil
	})
}

func inBatches[Item any](connection *nftables.Conn, items []Item, queue func(Item) error) error {
	for batch := range slices.Chunk(items, batchSize) {
		for _, item := range batch {
			if err := queue(item); err != nil {
				return err
			}
		}

		if err := connection.Flush(); err != nil {
			return err
		}
	}

	return nil
}

func list(connection *nftables.Conn) ([]*nftables.Table, []*nftables.Chain, error) {
	tables, err := connection.ListTables()
	if errors.Is(err, unix.EPROTONOSUPPORT) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EINVAL) {
		return nil, nil, nil // The kernel has no nftables.
	}

	if err != nil {
		return nil, nil, fmt.Errorf("list nftables tables: %w", err)
	}

	chains, err := connection.ListChains()
	if err != nil {
		return nil, nil, fmt.Errorf("list nftables chains: %w", err)
	}

	return tables, chains, nil
}

func tableKey(table *nftables.Table) string {
	return fmt.Sprintf("nftables/%d/%s", table.Family, table.Name)
}
