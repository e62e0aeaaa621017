//go:build e2e

package lab_test

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	hostlerlab "hostler.dev/hostler/internal/lab"
	"hostler.dev/hostler/internal/lab/cloud/moto"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/network"
)

const webServer = `#!/bin/sh
mkdir /srv/www && hostname > /srv/www/name
systemd-run busybox httpd -f -p 8080 -h /srv/www
`

func TestAnInstanceRunsItsUserDataAndABalancerLeadsToIt(t *testing.T) {
	lab, ctx := startLab(t, 1), t.Context()
	lab.refuses("has no AWS", "aws")

	said := lab.must("up", "--aws", "--no-server", "--hosts", "0")
	account := lab.aws()
	assert.Contains(t, said, account.Subnet)
	assert.Equal(t, account.Endpoint, lab.on("server", "printenv", "AWS_ENDPOINT_URL"))

	config := aws.Config{
		Region:       account.Region,
		BaseEndpoint: new("http://" + lab.forward(network.AWS.String())),
		Credentials:  credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
	}
	compute, balancing := ec2.NewFromConfig(config), elb.NewFromConfig(config)

	launch := &ec2.RunInstancesInput{
		ImageId: new(moto.DebianImage), InstanceType: "t3.small", MinCount: new(int32(1)), MaxCount: new(int32(1)),
		SubnetId: &account.Subnet, UserData: new(base64.StdEncoding.EncodeToString([]byte(webServer))),
	}
	launched, err := compute.RunInstances(ctx, launch)
	require.NoError(t, err)

	id := *launched.Instances[0].InstanceId
	assert.Equal(t, "10.77.0.12", *launched.Instances[0].PrivateIpAddress)
	lab.awaitInstance("running")

	balancer, group := balance(t, balancing, account.Subnet, *launched.Instances[0].VpcId, id)
	url := "http://" + *balancer.DNSName + "/name"
	assert.Equal(t, id, lab.on("host-1", "curl", "--silent", "--max-time", "10", url))
	assert.Equal(t, id+"\n", fetch(t, "http://"+lab.forward(*balancer.DNSName+":80")+"/name"))

	assert.NotZero(t, lab.run("exec", id, "--", "curl", "--max-time", "1", url).code, "the target reached itself")
	_, err = balancing.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{
		TargetGroupArn: group, Attributes: []types.TargetGroupAttribute{{Key: new("preserve_client_ip.enabled"), Value: new("false")}},
	})
	require.NoError(t, err)
	assert.Equal(t, id, lab.on(id, "curl", "--silent", "--max-time", "10", url))

	lab.must("kill", id)
	lab.awaitInstance("stopped")
	_, err = compute.StartInstances(ctx, &ec2.StartInstancesInput{InstanceIds: []string{id}})
	require.NoError(t, err)
	lab.await(id, control.Running)

	_, err = compute.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
	require.NoError(t, err)
	_, err = balancing.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: balancer.LoadBalancerArn})
	require.NoError(t, err)
	_, err = balancing.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: group})
	require.NoError(t, err)

	lab.awaitAccount(func(t *assert.CollectT, account control.AWS) { assert.Empty(t, account.Resources) })
	assert.NoDirExists(t, filepath.Join(lab.dir.Lab(), "hosts", id))

	launch.ImageId, launch.ClientToken = new(moto.DeadImage), new("second")
	_, err = compute.RunInstances(ctx, launch)
	require.NoError(t, err)
	assert.Equal(t, map[string]control.State{"host-1": control.Running}, lab.states())
}

// balance puts a balancer's port 80 before an instance's port 8080, and waits until that is healthy.
func balance(t *testing.T, client *elb.Client, subnet, vpc, instance string) (balancer types.LoadBalancer, group *string) {
	t.Helper()

	balancers, err := client.CreateLoadBalancer(t.Context(), &elb.CreateLoadBalancerInput{Name: new("Web"), Type: "network", Subnets: []string{subnet}})
	require.NoError(t, err)

	groups, err := client.CreateTargetGroup(t.Context(), &elb.CreateTargetGroupInput{
		Name: new("web"), Protocol: "TCP", Port: new(int32(8080)), VpcId: &vpc, HealthCheckProtocol: "HTTP", HealthCheckPath: new("/name"),
	})
	require.NoError(t, err)

	balancer, group = balancers.LoadBalancers[0], groups.TargetGroups[0].TargetGroupArn

	_, err = client.CreateListener(t.Context(), &elb.CreateListenerInput{
		LoadBalancerArn: balancer.LoadBalancerArn, Protocol: "TCP", Port: new(int32(80)),
		DefaultActions: []types.Action{{Type: "forward", TargetGroupArn: group}},
	})
	require.NoError(t, err)

	_, err = client.RegisterTargets(t.Context(), &elb.RegisterTargetsInput{TargetGroupArn: group, Targets: []types.TargetDescription{{Id: &instance}}})
	require.NoError(t, err)

	require.Eventually(t, func() bool {
		health, err := client.DescribeTargetHealth(t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: group})

		return err == nil && health.TargetHealthDescriptions[0].TargetHealth.State == "healthy"
	}, patience, tick)

	return balancer, group
}

func (l testLab) aws() control.AWS {
	l.t.Helper()

	var account control.AWS
	require.NoError(l.t, json.Unmarshal([]byte(l.must("aws", "-o", "json")), &account))

	return account
}

func (l testLab) awaitInstance(state string) {
	l.t.Helper()

	l.awaitAccount(func(t *assert.CollectT, account control.AWS) {
		require.NotEmpty(t, account.Instances)
		assert.Equal(t, state, account.Instances[0].State)
	})
}

func (l testLab) awaitAccount(check func(*assert.CollectT, control.AWS)) {
	l.t.Helper()

	require.EventuallyWithT(l.t, func(t *assert.CollectT) {
		var account control.AWS

		outcome := l.run("aws", "-o", "json")
		require.NoError(t, json.Unmarshal([]byte(outcome.stdout), &account), outcome.stderr)
		check(t, account)
	}, patience, tick)
}

func (l testLab) forward(target string) string {
	l.t.Helper()

	local, err := hostlerlab.Forward(l.t.Context(), l.dir, target)
	require.NoError(l.t, err)

	return local
}

func fetch(t *testing.T, url string) string {
	t.Helper()

	response, err := http.Get(url)
	require.NoError(t, err)

	defer func() { _ = response.Body.Close() }()

	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)

	return string(content)
}
