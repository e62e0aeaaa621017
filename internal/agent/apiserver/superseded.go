package apiserver

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/trusted"
	"hostler.dev/hostler/internal/wire"
)

// Superseded asks whichever API server answers at the cluster's endpoint if etcd was rebuilt without a member.
func (c *Client) Superseded(ctx context.Context, endpoint, providerID string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	var (
		list    struct{ Data map[string]string }
		refusal *trusted.Refusal
	)

	err := c.client.Call(ctx, http.MethodGet, "https://"+endpoint+"/api/v1/namespaces/kube-system/configmaps/"+wire.SupersededName, nil, &list)
	if errors.As(err, &refusal) && refusal.Status == http.StatusNotFound {
		return false, nil
	}

	return slices.Contains(strings.Fields(list.Data[wire.SupersededKey]), providerID), err
}
