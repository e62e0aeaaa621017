package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"
)

const defragmentTimeout = 5 * time.Minute

// Sizes returns that of the host's own database, and how much of it is in use.
func (c *Client) Sizes(ctx context.Context) (total, used uint64, err error) {
	own, err := c.status(ctx, c.localURL)

	return own.DatabaseBytes, own.UsedBytes, explain(err)
}

// Defragment rewrites the host's own database. The member serves nothing meanwhile.
func (c *Client) Defragment(ctx context.Context) error {
	return explain(c.post(ctx, defragmentTimeout, c.localURL+"/v3/maintenance/defragment", struct{}{}, nil))
}

// Snapshot hands over, piece by piece, the host's own database and then its hash. An error of take is returned as it is.
func (c *Client) Snapshot(ctx context.Context, take func([]byte) error) error {
	// After a read that needs the quorum, the member has every write that was acknowledged until now.
	if _, err := c.list(ctx, c.localURL); err != nil {
		return explain(err)
	}

	stream, err := c.client.Open(ctx, http.MethodPost, c.localURL+"/v3/maintenance/snapshot", struct{}{})
	if err != nil {
		return explain(err)
	}
	defer func() { _ = stream.Close() }()

	for messages := json.NewDecoder(stream); ; {
		var message struct {
			Result struct{ Blob []byte }
			Error  *struct{ Message string }
		}

		switch err := messages.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return explain(err)
		case message.Error != nil:
			return errors.New("etcd ended its snapshot: " + message.Error.Message)
		}

		if err := take(message.Result.Blob); err != nil {
			return err
		}
	}
}
