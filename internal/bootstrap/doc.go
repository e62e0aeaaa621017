// Package bootstrap is the bootstrap provider: it says when a host may run kubeadm, and with what.
//
// Only the machine that the ControlPlane's init record names is ever offered init, and only until
// that record is committed. A join token is made when its host is ready to use it, lasts minutes,
// and is revoked afterwards. The data Secret holds keys or a token only while kubeadm needs them.
package bootstrap
