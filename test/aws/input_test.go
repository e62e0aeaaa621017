package aws_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/emulator"
	"hostler.dev/hostler/test/sim/store"
)

func serverAt(url string) func(*cloud.Options) {
	return func(options *cloud.Options) { options.Gateway.URL = url }
}

func TestAPoolsMistakeIsNamedCostsFewCallsAndLeavesNothing(t *testing.T) {
	t.Parallel()

	type settings = v1alpha1.EC2MachineSettings

	for name, test := range map[string]struct {
		change func(*rig, *settings)
		says   string
		// late is for what only a launch can show.
		late bool
	}{
		"region":             {change: func(_ *rig, s *settings) { s.Region = "eu-nowhere-1" }, says: "region"},
		"instance type":      {change: func(_ *rig, s *settings) { s.InstanceTypes = []string{"m5.large", "m5.huge"} }, says: "m5.huge"},
		"image":              {change: func(_ *rig, s *settings) { s.Image.ID = "ami-0123456789abcdef0" }, says: "no image ami-0123456789abcdef0"},
		"image's name":       {change: func(_ *rig, s *settings) { s.Image = v1alpha1.EC2Image{Owner: "self", Name: "ours-*"} }, says: `"ours-*"`},
		"image's processor":  {change: func(_ *rig, s *settings) { s.Image.ID = emulator.ArmUbuntuImage }, says: "not for amd64"},
		"small volume":       {change: func(_ *rig, s *settings) { s.RootVolume.SizeGiB = 4 }, says: "at least 8 GiB"},
		"subnet":             {change: func(_ *rig, s *settings) { s.SubnetIDs = []string{"subnet-0123"} }, says: "no subnet subnet-0123"},
		"no subnet":          {change: func(_ *rig, s *settings) { s.SubnetIDs = nil }, says: "--aws-subnet"},
		"group elsewhere":    {change: func(r *rig, s *settings) { s.SecurityGroupIDs = r.usersVPC().SecurityGroupIDs }, says: ", and not in vpc-"},
		"missing Secret":     {change: func(_ *rig, s *settings) { s.Credentials.SecretName = "other" }, says: "Secret other does not exist"},
		"the server's keys":  {change: func(_ *rig, s *settings) { s.Credentials.SecretName = "" }, says: "--aws-namespaces default"},
		"no right to read":   {change: func(r *rig, _ *settings) { r.aws.Deny("DescribeImages") }, says: "ec2:DescribeImages"},
		"no right to launch": {change: func(r *rig, _ *settings) { r.aws.Deny("RunInstances") }, says: "ec2:RunInstances", late: true},
		"key pair":           {change: func(_ *rig, s *settings) { s.KeyPair = "nobody" }, says: "nobody", late: true},
		"no right to the role": {says: "sts:AssumeRole", change: func(r *rig, s *settings) {
			r.aws.Deny("AssumeRole")
			s.Credentials.RoleARN = "arn:aws:iam::210987654321:role/hostler"
		}},
		"no right to the profile": {says: "iam:PassRole", late: true, change: func(r *rig, s *settings) {
			r.aws.Deny("iam:PassRole")
			s.InstanceProfile = "nodes"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			r := newRig(t)
			pool := r.hybrid()
			test.change(r, &pool)

			before := r.aws.Leftovers()

			r.addTemplate(pool)

			for i := range 20 {
				r.addMachine(fmt.Sprint("m", i), pool)
				r.pass(200 * time.Millisecond)
			}

			r.pass(10 * time.Minute)

			assert.Equal(t, v1alpha1.LaunchRefusedReason, r.waitOf("m19").Reason)
			assert.Contains(t, r.waitOf("m19").Message, test.says)
			assert.Less(t, len(r.calls()), 50, "calls in ten minutes for twenty machines")

			if usable := reconcile.WaitOf(r.template().Status.Conditions, v1alpha1.UsableCondition); !test.late {
				assert.Contains(t, usable.Message, test.says)
			}

			r.deleteAll(before...)
		})
	}
}

func TestAClustersMistakeIsNamedCostsFewCallsAndLeavesNothing(t *testing.T) {
	t.Parallel()

	type settings = v1alpha1.EC2ClusterSettings

	for name, test := range map[string]struct {
		change       func(*rig, *settings)
		server, says string
	}{
		"region":         {change: func(_ *rig, s *settings) { s.Region = "eu-nowhere-1" }, says: "region"},
		"zone":           {change: func(_ *rig, s *settings) { s.Network.Zones = []string{"us-east-1z"} }, says: "no zone us-east-1z"},
		"the pods' CIDR": {change: func(_ *rig, s *settings) { s.Network.CIDR = "10.244.0.0/16" }, says: "overlaps 10.244.0.0/16"},
		"permission":     {change: func(r *rig, _ *settings) { r.aws.Deny("CreateNatGateway") }, says: "ec2:CreateNatGateway"},
		"no permission":  {change: func(r *rig, _ *settings) { r.aws.Deny("ec2:Describe*Gateways") }, says: "ec2:DescribeInternetGateways"},
		"private server": {change: func(*rig, *settings) {}, server: "https://192.168.1.5:7443", says: "private address 192.168.1.5"},
		"local server":   {change: func(*rig, *settings) {}, server: "https://127.0.0.1:7443", says: "No instance can reach the server at 127.0.0.1"},
		"subnet elsewhere": {says: ", and not in vpc-", change: func(r *rig, s *settings) {
			s.Network = r.usersVPC()
			s.Network.SubnetIDs = append(s.Network.SubnetIDs, r.aws.DefaultSubnet())
		}},
		"no way back": {server: "https://192.168.1.5:7443", says: "sends that private address to the internet", change: func(r *rig, s *settings) {
			s.Network = r.usersVPC()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			var before []string

			r := newRig(t, serverAt(test.server))
			r.addCluster(func(s *settings) { test.change(r, s); before = r.aws.Leftovers() })
			r.pass(time.Minute)
			r.aws.ForgetCalls()
			r.pass(10 * time.Minute)

			assert.Contains(t, r.siteWait().Message, test.says)
			assert.LessOrEqual(t, len(r.awsWrites()), 10)
			assert.Less(t, len(r.calls()), 170, "calls in ten minutes")

			r.deleteAll(before...)
		})
	}
}

func TestKeysWorkAsPeopleSaveThem(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	store.Edit(r.api, store.Get[corev1.Secret](r.api.Store, keysName), func(secret *corev1.Secret) {
		secret.Data = map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("\ufeffAKIAFROMAFILE0000000\r\n"), "AWS_SECRET_ACCESS_KEY": []byte("dummy\n")}
	})

	r.addMachine("m", r.hybrid())
	r.running("m")
	assert.Equal(t, "AKIAFROMAFILE0000000", r.calls("RunInstances")[0].AccessKey)
}

func TestTheServersKeysAssumeARoleWhereTheOperatorAllowsIt(t *testing.T) {
	t.Parallel()

	const other = "210987654321"

	r := newRig(t, func(options *cloud.Options) { options.Namespaces = []string{"team", store.Namespace} })
	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) {
		settings.Credentials = v1alpha1.AWSCredentials{RoleARN: "arn:aws:iam::" + other + ":role/hostler", ExternalID: "agreed"}
	})
	r.addMachine("m", onSite())
	r.running("m")

	assert.Equal(t, "agreed", r.calls("AssumeRole")[0].Form["ExternalId"])
	assert.Equal(t, other, r.aws.Launched()[0].Account)

	// In the wrong account everything would seem to be gone.
	role := r.site().Spec.Credentials

	r.editSite(func(settings *v1alpha1.EC2ClusterSettings) { settings.Credentials = v1alpha1.AWSCredentials{} })
	r.aws.ForgetCalls()
	r.pass(time.Hour)

	assert.Equal(t, "WrongAccount", r.siteWait().Reason)
	assert.False(t, reconcile.Deleting(r.owner("m")))
	assert.Empty(t, r.awsWrites())

	r.editSite(func(settings *v1alpha1.EC2ClusterSettings) { settings.Credentials = role })
	r.deleteAll()
}
