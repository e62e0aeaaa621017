package integration_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/clock"

	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/test/emulator"
)

const awsExample = "../../examples/aws.yaml"

// No instance boots here, so no cluster starts, and nothing looks up its balancer's name or dials the advertised address.
func TestCommandsOnAWS(t *testing.T) {
	t.Parallel()

	aws, running := emulator.NewWith(t, clock.RealClock{}, emulator.Durations{}), ownServer(t)
	running.environment = aws.Environment()
	require.NoError(t, running.start("--advertise", "https://203.0.113.5:7443", "--aws-namespaces", "*"))

	for name, story := range map[string]func(tenant, *emulator.Emulator){
		"a bad cluster is refused": refuseClusterOnAWS,
		"a bad pool is refused":    refusePoolOnAWS,
		"the example is made":      makeAWSExample,
	} {
		t.Run(name, func(t *testing.T) {
			story(tenantOf(t, running), aws)
			assert.Empty(t, aws.Leftovers())
		})
	}
}

func refuseClusterOnAWS(tenant tenant, _ *emulator.Emulator) {
	for _, test := range []badCommand{
		{"--instance-types m5.large", "need --aws-region"},
		{"--aws-region Ireland", "spec.region"},
		{"--aws-region eu-nowhere-1", "valid region"},
		{"--aws-region us-east-1 --virtual-ip 192.0.2.1", "does not go with"},
		{"--aws-region us-east-1 --instance-types m5.huge", "m5.huge"},
		{"--aws-region us-east-1 --control-plane-instance-types t3.nano", "kubeadm needs 2 CPUs and 1700 MiB"},
		{"--aws-region us-east-1 --aws-image ami-0123456789abcdef0", "no image ami-0123456789abcdef0"},
		{"--aws-region us-east-1 --aws-image centos", "ubuntu-24.04"},
		{"--aws-region us-east-1 --aws-cidr 10.0.0.0/24", "from /16 to /21"},
		{"--aws-region us-east-1 --aws-cidr 10.0.0.1/16", "write 10.0.0.0/16"},
		{"--aws-region us-east-1 --aws-cidr 10.96.0.0/16", "overlaps the cluster's pods or Services"},
		{"--aws-region us-east-1 --aws-allow 192.0.2.7", "192.0.2.7/32"},
		{"--aws-region us-east-1 --aws-zones us-east-1z", "no zone us-east-1z"},
		{"--aws-region us-east-1 --aws-tag hostler.dev/installation=other", "reserved"},
		{"--aws-region us-east-1 --aws-tag team=a;b", "only letters"},
		{"--aws-region us-east-1 --aws-secret none", "Secret none does not exist"},
		{"--aws-region us-east-1 --aws-bastion 192.0.2.0/24", "needs --aws-key-pair"},
		{"--aws-region us-east-1 --aws-vpc vpc-0123", "go together"},
		{"--aws-region us-east-1 --aws-vpc vpc-0123 --aws-subnet subnet-0123", "no subnet subnet-0123"},
	} {
		tenant.refuses(test.cause, strings.Fields("cluster create demo --no-wait "+test.line)...)
	}

	assert.Empty(tenant.t, tenant.objects(tenant.t))
}

func refusePoolOnAWS(tenant tenant, aws *emulator.Emulator) {
	place := " --aws-region us-east-1 --aws-subnet " + aws.DefaultSubnet()

	tenant.must("cluster", "create", "demo", "--no-wait")

	for _, test := range []badCommand{
		{"--instance-types m5.large", "need --aws-region, and --aws-subnet"},
		{"--spot" + place, "needs --instance-types"},
		{"--instance-types m5.large --hosts rack=a" + place, "either your own hosts or EC2 instances"},
		{"--instance-types m5.large" + place, "cannot reach the server at 203.0.113.5"},
	} {
		tenant.refuses(test.cause, strings.Fields("pool add demo burst --no-wait "+test.line)...)
	}

	assert.NotContains(tenant.t, tenant.must("kubectl", "get", "hostler,machinedeployments"), "burst")
}

func makeAWSExample(tenant tenant, aws *emulator.Emulator) {
	t := tenant.t

	manifest, err := os.ReadFile(awsExample)
	require.NoError(t, err)

	tenant.must("kubectl", "create", "secret", "generic", "aws", "--from-literal=AWS_ACCESS_KEY_ID=AKIAOFTHETENANT00000",
		"--from-literal=AWS_SECRET_ACCESS_KEY=dummy")
	tenant.mustApply(string(manifest))
	tenant.must("kubectl", "wait", "--for=condition=Ready", "--timeout=2m", "ec2cluster/cloud")

	eventually(t, func(t *assert.CollectT) { assert.Len(t, aws.Launched(), 5) })

	shown := printed[overview.Cluster](tenant, "cluster", "show", "cloud")
	assert.Contains(t, strings.Join(aws.Leftovers(), "\n"), "vpc "+shown.AWS.VPC)

	// The YAML has none of what Hostler has written since.
	tenant.mustApply(string(manifest))

	patch := func(cause, object, change string) {
		tenant.refuses(cause, "kubectl", "patch", object, "--type=merge", "--patch", change)
	}

	patch("spec.region: Forbidden: cannot change", "ec2cluster/cloud", `{"spec": {"region": "eu-west-2"}}`)
	patch("spec.network: Forbidden: cannot change", "ec2cluster/cloud", `{"spec": {"network": {"cidr": "10.1.0.0/16"}}}`)
	patch("Hostler's to write", "ec2cluster/cloud", `{"spec": {"record": null}}`)
	patch("only tcp and udp have ports", "ec2cluster/cloud", `{"spec": {"ingress": [{"protocol": "4", "fromPort": 1, "cidrs": ["10.0.0.0/8"]}]}}`)
	patch("spec.instanceTypes: Forbidden: cannot change", "ec2machine/"+shown.Machines[0].Name, `{"spec": {"instanceTypes": ["c5.large"]}}`)
	tenant.refuses("is on AWS; add --instance-types", "pool", "add", "cloud", "more")

	tenant.must("cluster", "delete", "cloud", "--yes")
}
