package network

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"
)

func TestNumberedHostsGetTheirOwnAddressWhenItIsFree(t *testing.T) {
	taken := []netip.Addr{address(11), address(13)}
	expected := map[string]int{"host-5": 15, "host-3": 12, "host-05": 12, "host-190": 12, "5": 12, "edge": 12}

	for name, octet := range expected {
		allocated, err := Allocate(name, taken)
		require.NoError(t, err)
		assert.Equal(t, address(octet), allocated, name)
	}
}

func TestAddressesForVirtualIPsAreNeverAllocated(t *testing.T) {
	var taken []netip.Addr

	for range MaxHosts {
		allocated, err := Allocate("edge", taken)
		require.NoError(t, err)
		require.True(t, allocated.Less(address(200)))

		taken = append(taken, allocated)
	}

	_, err := Allocate("edge", taken)
	assert.ErrorContains(t, err, "the lab is full")
}

func TestOnlyLabAddressesAreForwarded(t *testing.T) {
	for _, target := range []string{"10.77.0.11:6443", "10.77.0.200:6443", "127.0.0.1:7444"} {
		_, err := ParseTarget(target, oneHost)
		assert.NoError(t, err, target)
	}

	for _, target := range []string{"192.0.2.1:6443", "127.0.0.1:22", "10.77.0.11", "10.77.0.11:0", "host-2:6443"} {
		_, err := ParseTarget(target, oneHost)
		assert.ErrorContains(t, err, target)
	}
}

func TestNameServerKnowsHostsAndDeniesTheRest(t *testing.T) {
	lookup := func(name string) (netip.Addr, bool) { return address(11), name == "host-1" }

	questions := []struct {
		name    string
		kind    dnsmessage.Type
		code    dnsmessage.RCode
		answers int
	}{
		{"host-1.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, 1},
		{"HOST-1.lab.test.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, 1},
		{"host-1.", dnsmessage.TypeAAAA, dnsmessage.RCodeSuccess, 0},
		{"host-1.example.", dnsmessage.TypeA, dnsmessage.RCodeNameError, 0},
		{".", dnsmessage.TypeNS, dnsmessage.RCodeNameError, 0},
	}

	for _, question := range questions {
		reply := answer(dnsmessage.Message{
			Header:    dnsmessage.Header{ID: 7},
			Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(question.name), Type: question.kind}},
		}, lookup)

		assert.EqualValues(t, 7, reply.ID)
		assert.Equal(t, question.code, reply.RCode, question.name)
		assert.Len(t, reply.Answers, question.answers, question.name)
	}
}

func oneHost(name string) (netip.Addr, bool) {
	return netip.MustParseAddr("10.77.0.11"), name == "host-1"
}

func TestAHostIsATargetByEachOfItsNames(t *testing.T) {
	for _, target := range []string{"host-1:6443", "Host-1.lab.test:6443", "host-1.lab.test.:6443"} {
		parsed, err := ParseTarget(target, oneHost)
		require.NoError(t, err)
		assert.Equal(t, "10.77.0.11:6443", parsed.String())
	}
}
