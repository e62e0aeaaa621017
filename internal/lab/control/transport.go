package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
)

// ErrNotRunning means that no supervisor listens in the lab's folder.
var ErrNotRunning = errors.New("no lab is running; start one with `hostler lab up`")

// Listen creates the supervisor's socket, as a file that a child process can inherit.
func Listen(folder string) (*os.File, error) {
	listener, err := atSocket(folder, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()

	listener.SetUnlinkOnClose(false)

	return listener.File()
}

// Transport sends every request to the supervisor, whatever host its URL names.
func Transport(folder string) *http.Transport {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		connection, err := atSocket(folder, func(path string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		})
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
			return nil, ErrNotRunning
		}

		return connection, err
	}

	return &http.Transport{DialContext: dial, DisableKeepAlives: true}
}

// atSocket names the socket through a descriptor of its folder, since a socket's path is limited to 107 bytes.
func atSocket[Result any](folder string, use func(path string) (Result, error)) (Result, error) {
	opened, err := os.Open(folder)
	if err != nil {
		return *new(Result), err
	}
	defer func() { _ = opened.Close() }()

	return use(fmt.Sprintf("/proc/self/fd/%d/control.sock", opened.Fd()))
}

// Handler serves one operation.
func Handler[Request, Reply any](operation func(context.Context, Request) (Reply, error)) http.HandlerFunc {
	return func(writer http.ResponseWriter, incoming *http.Request) {
		var request Request
		if err := json.NewDecoder(incoming.Body).Decode(&request); err != nil {
			http.Error(writer, err.Error(), http.StatusBadRequest)

			return
		}

		reply, err := operation(incoming.Context(), request)
		if err != nil {
			http.Error(writer, err.Error(), http.StatusUnprocessableEntity)

			return
		}

		_ = json.NewEncoder(writer).Encode(reply) // It fails only when the caller has gone.
	}
}

func call[Reply, Request any](ctx context.Context, client Client, path string, request Request) (Reply, error) {
	var reply Reply

	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}

	outgoing, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://supervisor"+path, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}

	response, err := Transport(client.Folder).RoundTrip(outgoing)
	if errors.Is(err, ErrNotRunning) {
		return reply, ErrNotRunning
	} else if err != nil {
		return reply, fmt.Errorf("asking the lab's supervisor: %w", err)
	}
	defer func() { _ = response.Body.Close() }()

	content, err := io.ReadAll(response.Body)
	if err != nil {
		return reply, fmt.Errorf("reading the reply of the lab's supervisor: %w", err)
	}

	if response.StatusCode != http.StatusOK {
		return reply, errors.New(strings.TrimSpace(string(content)))
	}

	err = json.Unmarshal(content, &reply)

	return reply, err
}
