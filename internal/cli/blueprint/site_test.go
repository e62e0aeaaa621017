package blueprint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
)

func TestSeveralControlPlanesTakeAVirtualIPOrAnEndpoint(t *testing.T) {
	for flag, virtualIP := range map[string]string{"--virtual-ip 192.0.2.200": "192.0.2.200", "--endpoint api.test": ""} {
		objects, err := cluster(t, "demo --control-planes 3 "+flag)
		require.NoError(t, err)

		site := find[*v1alpha1.HostCluster](t, objects, "demo").Spec

		assert.Equal(t, new(int32(3)), find[*v1alpha1.ControlPlane](t, objects, "demo-control-plane").Spec.Replicas)
		assert.Equal(t, virtualIP, site.VirtualIP)
		assert.Equal(t, virtualIP == "", site.ControlPlaneEndpoint.IsValid())
	}
}

func TestAControlPlaneThatCouldNotOutlastAHostIsRefusedWithTheCause(t *testing.T) {
	for flags, want := range map[string]string{
		"--control-planes 0":                           "1, 3, 5, 7 or 9",
		"--control-planes 11":                          "1, 3, 5, 7 or 9",
		"--control-planes 4":                           "use 3 or 5",
		"--control-planes 3":                           "add --virtual-ip",
		"--virtual-ip 192.0.2.200 --endpoint api.test": "exclude each other",
		"--virtual-ip 192.0.2.200/24":                  "plain unicast IPv4",
		"--virtual-ip 2001:db8::1":                     "plain unicast IPv4",
		"--virtual-ip 127.0.0.1":                       "plain unicast IPv4",
		"--virtual-ip 10.244.0.9":                      "inside 10.244.0.0/16",
		"--virtual-ip 10.100.0.9":                      "inside 10.96.0.0/12",
	} {
		_, err := cluster(t, "demo "+flags)
		assert.ErrorContains(t, err, want, flags)
	}
}
