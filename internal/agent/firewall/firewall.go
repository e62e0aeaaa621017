// Package firewall takes Kubernetes' rules out of a host's firewall and leaves everyone else's.
//
// It speaks to the kernel, since kube-proxy and flannel bring their own iptables and the host may have none.
// A chain is Kubernetes' if it is new and has one of their names. A rule is if it lies in or jumps to such a chain.
package firewall

import (
	"errors"
	"slices"
	"strings"
)

// Baseline names the tables and chains that existed at one time, as "backend/family/table[/chain]".
type Baseline []string

// Survey lists the present tables and chains of nftables and of legacy iptables.
func Survey() (Baseline, error) {
	modern, err := surveyNftables()
	if err != nil {
		return nil, err
	}

	legacy, err := surveyLegacy()

	return slices.Concat(modern, legacy), err
}

// Clean removes what kubelet, kube-proxy, flannel and CNI plugins have added since the baseline.
func Clean(baseline Baseline) error {
	return errors.Join(cleanNftables(baseline), cleanLegacy(baseline))
}

// added reports whether a chain is one that Kubernetes made after the baseline.
func (b Baseline) added(table, chain string) bool {
	named := slices.ContainsFunc([]string{"KUBE-", "FLANNEL-", "CNI-"}, func(prefix string) bool {
		return strings.HasPrefix(chain, prefix)
	})

	return named && !slices.Contains(b, table+"/"+chain)
}
