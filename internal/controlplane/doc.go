// Package controlplane is the control plane provider. It runs one member.
//
// Init happens once. The ControlPlane stores which machine may init before that Machine exists, and
// commits the record when its host reports success. Until then another machine can take its place,
// and a machine that the record no longer names never counts. After it, the record is fixed and no
// machine is ever made to init again.
//
// The member's etcd data is the cluster. A hook holds its Machine until the Cluster is deleted or
// its host is gone. Every action is decided twice: from the cache, and then from the API server.
package controlplane
