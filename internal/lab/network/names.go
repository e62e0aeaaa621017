package network

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// Lookup returns the address of the host or balancer with that name.
type Lookup func(name string) (netip.Addr, bool)

// ServeNames answers DNS queries for NAME and NAME.lab.test until the connection fails.
// It asks no other server: every other name is reported missing at once.
func ServeNames(connection net.PacketConn, lookup Lookup) error {
	buffer := make([]byte, 4096)

	for {
		length, client, err := connection.ReadFrom(buffer)
		if err != nil {
			return fmt.Errorf("reading a DNS query: %w", err)
		}

		var query dnsmessage.Message
		if err := query.Unpack(buffer[:length]); err != nil || query.Response {
			continue
		}

		reply := answer(query, lookup)
		if packed, err := reply.Pack(); err == nil {
			_, _ = connection.WriteTo(packed, client) // A client that gets no reply asks again.
		}
	}
}

func answer(query dnsmessage.Message, lookup Lookup) dnsmessage.Message {
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID:                 query.ID,
			Response:           true,
			Authoritative:      true,
			RecursionDesired:   query.RecursionDesired,
			RecursionAvailable: true,
		},
		Questions: query.Questions,
	}

	if len(query.Questions) != 1 {
		reply.RCode = dnsmessage.RCodeFormatError

		return reply
	}

	question := query.Questions[0]

	address, known := lookup(hostName(question.Name.String()))
	if !known {
		reply.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	}

	return reply
}

func hostName(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), "."), "."+Domain)
}
