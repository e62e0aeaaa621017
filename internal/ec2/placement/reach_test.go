package placement

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
)

func TestARouteIsJudgedByTheLongestPrefix(t *testing.T) {
	var (
		local     = types.Route{DestinationCidrBlock: new("10.0.0.0/16"), GatewayId: new("local")}
		nat       = types.Route{DestinationCidrBlock: new("0.0.0.0/0"), NatGatewayId: new("nat-1")}
		internet  = types.Route{DestinationCidrBlock: new("0.0.0.0/0"), GatewayId: new("igw-1")}
		transit   = types.Route{DestinationCidrBlock: new("0.0.0.0/0"), TransitGatewayId: new("tgw-1")}
		vpn       = types.Route{DestinationCidrBlock: new("192.168.0.0/16"), GatewayId: new("vgw-1")}
		blackhole = types.Route{DestinationCidrBlock: new("192.168.1.0/24"), State: types.RouteStateBlackhole}
		list      = types.Route{DestinationPrefixListId: new("pl-1"), TransitGatewayId: new("tgw-1")}
		s3        = types.Route{DestinationPrefixListId: new("pl-2"), GatewayId: new("vpce-1")}
	)

	for name, test := range map[string]struct {
		host     string
		routes   []types.Route
		publicIP bool
		flaw     string
	}{
		"in the VPC":                 {host: "10.0.3.4", routes: []types.Route{local}},
		"no route":                   {host: "192.168.1.5", routes: []types.Route{local, s3}, flaw: "has no route"},
		"private, through a VPN":     {host: "192.168.1.5", routes: []types.Route{nat, vpn}},
		"private, by default":        {host: "192.168.1.5", routes: []types.Route{transit}},
		"private, perhaps in a list": {host: "192.168.1.5", routes: []types.Route{nat, list}},
		"private, to the internet":   {host: "192.168.1.5", routes: []types.Route{nat}, flaw: "to the internet"},
		"an overlay's address":       {host: "100.101.1.5", routes: []types.Route{internet}, publicIP: true, flaw: "to the internet"},
		"a dead gateway":             {host: "192.168.1.5", routes: []types.Route{blackhole, vpn}, flaw: "is gone"},
		"public, through NAT":        {host: "203.0.113.5", routes: []types.Route{nat}},
		"public, with an address":    {host: "203.0.113.5", routes: []types.Route{internet}, publicIP: true},
		"public, without one":        {host: "203.0.113.5", routes: []types.Route{internet}, flaw: "--aws-public-ip"},
	} {
		flaw := Target{Host: test.host}.flawOf(test.routes, test.publicIP)

		assert.Contains(t, flaw, test.flaw, name)
		assert.Equal(t, test.flaw == "", flaw == "", name)
	}
}

func TestANewVPCReachesOnlyWhatMayBeOnTheInternet(t *testing.T) {
	for url, reached := range map[string]bool{
		"https://203.0.113.5:7443": true, "https://hostler.example.com:7443": true,
		"https://10.1.2.3:7443": false, "https://localhost:7443": false, "https://169.254.1.1:7443": false, "https://[2001:db8::1]:7443": false,
	} {
		assert.Equal(t, reached, ServerAt(url).CheckFromInternet() == nil, url)
	}
}
