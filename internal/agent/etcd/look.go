package etcd

import (
	"context"
	"errors"
	"regexp"
	"sync"

	"hostler.dev/hostler/internal/agent/member"
)

// alarmPattern finds an alarm among the errors of a status. Asking for alarms by name would cost etcd a write each time.
var alarmPattern = regexp.MustCompile(`\balarm:\s*([A-Z]+)`)

type header struct {
	MemberID uint64 `json:"member_id,string"`
	Revision int64  `json:"revision,string"`
}

type memberList struct {
	Header  header `json:"header"`
	Members []struct {
		ID         uint64   `json:"ID,string"`
		Name       string   `json:"name"`
		PeerURLs   []string `json:"peerURLs"`
		ClientURLs []string `json:"clientURLs"`
		IsLearner  bool     `json:"isLearner"`
	} `json:"members"`
}

type status struct {
	Header        header   `json:"header"`
	Leader        uint64   `json:"leader,string"`
	DatabaseBytes uint64   `json:"dbSize,string"`
	UsedBytes     uint64   `json:"dbSizeInUse,string"`
	Errors        []string `json:"errors"`
}

// Look makes a linearizable read through the host's own member, and then asks every member how it is.
func (c *Client) Look(ctx context.Context) (member.View, error) {
	list, err := c.list(ctx, c.localURL)
	if err != nil {
		return member.View{}, explain(err)
	}

	view := member.View{Self: list.Header.MemberID, Peers: make([]member.Peer, len(list.Members))}

	var probes sync.WaitGroup

	for index, listed := range list.Members {
		peer := &view.Peers[index]
		*peer = member.Peer{
			ID: listed.ID, Name: listed.Name, Learner: listed.IsLearner,
			PeerURL: first(listed.PeerURLs), ClientURL: first(listed.ClientURLs),
		}

		if peer.ID != view.Self && peer.ClientURL != "" {
			probes.Go(func() { peer.Healthy = c.probe(ctx, *peer) })
		}
	}

	own, err := c.status(ctx, c.localURL)

	probes.Wait()

	if err := errors.Join(err, ctx.Err()); err != nil {
		return member.View{}, explain(err)
	}

	return complete(view, own), nil
}

// Revision is that of the host's own member. It needs no quorum.
func (c *Client) Revision(ctx context.Context) (int64, error) {
	own, err := c.status(ctx, c.localURL)

	return own.Header.Revision, explain(err)
}

// probe checks the ID too, since another member may have come to listen at the same address.
func (c *Client) probe(ctx context.Context, peer member.Peer) bool {
	if peer.Learner {
		found, err := c.status(ctx, peer.ClientURL)

		return err == nil && found.Header.MemberID == peer.ID && found.Leader != 0
	}

	// A member whose disk hangs still gives a status, with the last leader that it knew. A learner serves nothing else.
	list, err := c.list(ctx, peer.ClientURL)

	return err == nil && list.Header.MemberID == peer.ID
}

func complete(view member.View, own status) member.View {
	view.Leader, view.DatabaseBytes = own.Leader, own.DatabaseBytes

	for index, peer := range view.Peers {
		if peer.ID == view.Self {
			view.Peers[index].Healthy = own.Leader != 0
		}
	}

	for _, text := range own.Errors {
		if match := alarmPattern.FindStringSubmatch(text); match != nil {
			view.Alarms = append(view.Alarms, match[1])
		}
	}

	return view
}

func (c *Client) list(ctx context.Context, url string) (list memberList, err error) {
	request := struct {
		Linearizable bool `json:"linearizable"`
	}{true}

	// A change of leader fails the reads under way, although the quorum stands.
	for range 2 {
		if err = c.post(ctx, readTimeout, url+"/v3/cluster/member/list", request, &list); !said(err, leaderChanged) {
			break
		}
	}

	return list, err
}

func (c *Client) status(ctx context.Context, url string) (found status, err error) {
	err = c.post(ctx, probeTimeout, url+"/v3/maintenance/status", struct{}{}, &found)

	return found, err
}

func first(urls []string) string {
	if len(urls) == 0 {
		return ""
	}

	return urls[0]
}
