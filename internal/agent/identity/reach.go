package identity

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const reachTimeout = 5 * time.Second

// Reach asks the gateway whether it is ready, over a new connection.
func (k *Keeper) Reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()

	current := k.Current()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, current.Server+"/readyz", nil)
	if err != nil {
		return err
	}

	// This ends the connection even if the request is given up.
	request.Close = true

	client := current.Client()
	defer client.CloseIdleConnections()

	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the gateway answers %s", response.Status)
	}

	return nil
}
