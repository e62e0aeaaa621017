package network

import (
	"io"
	"net"
	"sync"
)

// Splice copies between two connections until both directions have ended.
func Splice(one, other *net.TCPConn) {
	var directions sync.WaitGroup

	directions.Go(func() { pour(one, other) })
	directions.Go(func() { pour(other, one) })
	directions.Wait()
}

// pour copies one direction. A clean end leaves the other direction open; a failure ends both.
func pour(to, from *net.TCPConn) {
	if _, err := io.Copy(to, from); err != nil {
		_ = to.Close()

		return
	}

	_ = to.CloseWrite()
}
