package admission

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
)

func TestEtcdArgumentsThatWouldMisleadTheAgentsAreRefused(t *testing.T) {
	for argument, refused := range map[string]bool{
		"name=a": true, "data-dir=/srv": true, "initial-advertise-peer-urls=a": true, "listen-peer-urls=a": true, "advertise-client-urls=a": true,
		"initial-cluster=a": true, "initial-cluster-state=new": true, "force-new-cluster=true": true, "config-file=/etc/etcd": true,

		"enable-grpc-gateway=false": true, "enable-grpc-gateway=0": true, "enable-grpc-gateway=true": false,
		"strict-reconfig-check=False": true, "strict-reconfig-check=true": false,

		"listen-client-urls=https://192.0.2.1:2379":                        true,
		"listen-client-urls=https://127.0.0.1:23790":                       true,
		"listen-client-urls=https://192.0.2.1:2379,https://127.0.0.1:2379": false,

		"quota-backend-bytes=1": false, "initial-cluster-token=a": false,
	} {
		var settings v1alpha1.ControlPlaneSettings

		name, value, _ := strings.Cut(argument, "=")
		settings.Kubeadm.Etcd.ExtraArgs = v1alpha1.Args{{Name: name, Value: value}}

		assert.Equal(t, refused, len(controlPlaneSettings(settings, spec)) > 0, argument)
	}
}
