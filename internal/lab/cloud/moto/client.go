package moto

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

// Account is an empty account. Moto knows it by a number of its own, so any two are apart, whatever their IDs.
type Account struct {
	server      *Server
	id, private string
}

// NewAccount returns an account that goes by id in calls and replies.
func (s *Server) NewAccount(id string) Account {
	return Account{server: s, id: id, private: strconv.FormatInt(1e11+rand.Int64N(9e11), 10)}
}

// Client calls one region of an account. It must be the only one to do so, and serves one caller at a time.
type Client struct {
	account Account
	region  string
	aliases []alias
	// reads holds the replies since the last write, as moto takes milliseconds even for a small one.
	reads map[string]*etree.Element
}

type alias struct{ outside, inside string }

// In returns a client for a region.
func (a Account) In(region string) *Client {
	client := &Client{account: a, region: region, reads: map[string]*etree.Element{}}
	if a.id != "" {
		client.Alias(a.id, a.private)
	}

	return client
}

// Alias has the text that moto knows as inside go by outside in calls and replies.
func (c *Client) Alias(outside, inside string) { c.aliases = append(c.aliases, alias{outside, inside}) }

// Ask makes a call in nobody's name.
func (c *Client) Ask(service query.Service, action string, form query.Form) (*etree.Element, error) {
	return c.Send(query.Call{Service: service, Action: action, AccessKey: "front", Form: form})
}

// Send makes a call, and returns the root of a reply that is the caller's to change. A refusal is a *query.Error.
func (c *Client) Send(call query.Call) (*etree.Element, error) {
	values := url.Values{"Action": {call.Action}, "Version": {call.Service.Version()}}

	for key, value := range call.Form {
		for _, alias := range c.aliases {
			value = strings.ReplaceAll(value, alias.outside, alias.inside)
		}

		values.Set(key, value)
	}

	body := values.Encode()
	if known := c.reads[body]; known != nil {
		return known.Copy(), nil
	}

	if call.Writes() {
		clear(c.reads)
	}

	reply, err := c.post(call, body)

	// What STS says depends on who asks.
	if err == nil && !call.Writes() && call.Service != query.STS {
		c.reads[body] = reply.Copy()
	}

	return reply, err
}

func (c *Client) post(call query.Call, body string) (*etree.Element, error) {
	request, err := http.NewRequest(http.MethodPost, c.account.server.url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}

	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("X-Moto-Account-Id", c.account.private)
	request.Header.Set("Authorization",
		fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/20250101/%s/%s/aws4_request, Signature=0", call.AccessKey, c.region, call.Service.Prefix()))

	response, err := c.account.server.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("calling moto: %w", err)
	}
	defer func() { _ = response.Body.Close() }()

	content, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("reading moto's reply: %w", err)
	}

	text := string(content)
	for _, alias := range c.aliases {
		text = strings.ReplaceAll(text, alias.inside, alias.outside)
	}

	document := etree.NewDocument()
	if err := document.ReadFromString(text); err == nil && document.Root() != nil {
		if response.StatusCode == http.StatusOK {
			return document.Root(), nil
		}

		if refusal := document.FindElement("//Error[Code]"); refusal != nil {
			return nil, &query.Error{Status: response.StatusCode, Code: query.Text(refusal, "Code"), Message: query.Text(refusal, "Message")}
		}
	}

	return nil, fmt.Errorf("moto failed at %s, with HTTP %d; its log says why", call.Action, response.StatusCode)
}
