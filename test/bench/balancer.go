package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync/atomic"
)

// balancerAddress is on the lab's gateway.
const balancerAddress = "10.77.0.1:6443"

// balance is the endpoint of every contender's cluster, until the listener is closed. It keeps to one host for as long as that one accepts.
func (a *arena) balance(ctx context.Context, listener net.Listener) {
	var current atomic.Int32

	for {
		caller, err := listener.Accept()
		if err != nil {
			return
		}

		go func() {
			defer func() { _ = caller.Close() }()

			first := current.Load()

			for step := range int32(arenaHosts) {
				host := (first + step) % arenaHosts

				if member, err := a.dial(ctx, "tcp4", fmt.Sprintf("10.77.0.%d:6443", 11+host)); err == nil {
					current.Store(host)
					splice(caller, member)

					return
				}
			}
		}()
	}
}

func splice(caller, member net.Conn) {
	go func() {
		_, _ = io.Copy(member, caller)
		_ = member.Close()
	}()

	_, _ = io.Copy(caller, member)
}
