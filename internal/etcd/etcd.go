// Package etcd looks after the clusters' etcd: it takes snapshots, schedules and prunes them, and has members defragmented.
package etcd

import (
	"hostler.dev/hostler/internal/etcd/defrag"
	"hostler.dev/hostler/internal/etcd/schedule"
	"hostler.dev/hostler/internal/etcd/snapshot"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/vault"
)

// Controllers returns those of this feature.
func Controllers(environment reconcile.Environment, keeper *vault.Vault) []reconcile.Controller {
	return []reconcile.Controller{
		&snapshot.Controller{Environment: environment, Vault: keeper},
		&schedule.Controller{Environment: environment},
		&defrag.Controller{Environment: environment},
	}
}
