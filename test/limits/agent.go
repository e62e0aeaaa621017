package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/wire"
)

// errCut stands for a refusal where the product cuts the input short instead.
var errCut = errors.New("it was cut to the limit")

func agentLimits(at site) []limit {
	return []limit{
		{
			name: "agent: an assignment with its revision", size: 1536 * kibibyte, refusal: "1572864",
			input: func(size int) trial {
				message := &wire.Assignment{Hash: letters(size)}
				message.Hash = letters(2*size - proto.Size(message))

				return receiving(0, must(proto.Marshal(message)))
			},
			far: func() trial {
				const compressed = 1

				return receiving(compressed, bytes.Repeat(gzipped(strings.NewReader(letters(mebibyte))), 400))
			},
		},
		{
			name: "agent: files already in a folder of the node", size: 5000, refusal: "more than 5000 files",
			input: at.survey, far: func() trial { return at.survey(50000) },
		},
		{
			name: "agent: a line of a command's output", size: 2 * kibibyte, refusal: errCut.Error(),
			input: func(size int) trial {
				log := at.workLog()

				return func() error {
					output := log.Command()
					must(io.CopyN(output, endless("", "x"), int64(size)))

					return cut(len(output.Finish()), size, 2*kibibyte)
				}
			},
		},
		{
			name: "agent: its log", size: 64 * kibibyte, refusal: errCut.Error(),
			input: func(size int) trial {
				const lineBytes, framing = 128, len("2006-01-02T15:04:05.000Z \n")

				return func() error {
					log := at.workLog()

					for range size/lineBytes - 1 {
						log.Print(letters(lineBytes - framing))
					}

					log.Print(letters(lineBytes + size%lineBytes - framing))

					return cut(len(log.String()), size, 64*kibibyte)
				}
			},
			far: func() trial {
				log := at.workLog()

				return func() error {
					log.Print(letters(mebibyte))

					return cut(len(log.String()), mebibyte, 64*kibibyte)
				}
			},
		},
	}
}

func cut(kept, given, limit int) error {
	switch {
	case kept == given:
		return nil
	case kept <= limit && kept > limit*9/10:
		return errCut
	default:
		return errors.New("it was cut to another size")
	}
}

func (s site) workLog() *worklog.Log {
	return must(worklog.Open(must(state.Open(must(os.MkdirTemp(s.Scratch, "")))), slog.New(slog.DiscardHandler), time.Now, func() {}))
}

func (s site) survey(count int) trial {
	for _, name := range many(count, same) {
		check(os.WriteFile(filepath.Join(s.Scratch, name), nil, 0o600))
	}

	return func() error {
		_, err := disk.Disk{Root: filepath.Dir(s.Scratch)}.Survey("/" + filepath.Base(s.Scratch))

		return err
	}
}

// answer is a gateway that has one thing to say.
type answer []byte

func (a answer) Do(request *http.Request) (*http.Response, error) {
	go func() { _, _ = io.Copy(io.Discard, request.Body) }()

	header := http.Header{"Content-Type": {request.Header.Get("Content-Type")}, "Connect-Content-Encoding": {"gzip"}}

	return &http.Response{StatusCode: http.StatusOK, ProtoMajor: 2, Header: header, Body: io.NopCloser(bytes.NewReader(a))}, nil
}

// receiving gives one message to the agent's client.
func receiving(flags byte, message []byte) trial {
	gateway := identity.Identity{Server: "https://127.0.0.1"}.Gateway(
		answer(append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(message))), message...)))

	return func() error {
		stream := must(gateway.Attach(context.Background()))
		check(stream.CloseRequest())

		_, err := stream.Receive()

		return err
	}
}
