package blueprint

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
)

const (
	defaultInstanceType = "m6i.large"
	// defaultDiskGiB leaves room for images and logs, which the 8 GiB of a stock image do not.
	defaultDiskGiB = 40
)

// Instances is what a command was told of a pool on EC2.
type Instances struct {
	Types                   []string
	Spot, PublicIP          bool
	Image, Profile, KeyPair string
	DiskGiB                 int32

	Place
}

// Place is where in AWS, and as whom, a cluster or a pool is made.
type Place struct {
	Region                   string
	Secret, Role, ExternalID string
	Subnets, Groups, Tags    []string
}

func (i *Instances) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&i.Types, "instance-types", nil, "EC2 instance types for the workers, tried in order")
	flags.BoolVar(&i.Spot, "spot", false, "take spot instances for the workers, and on-demand ones when there are none")
	flags.StringVar(&i.Region, "aws-region", "", "the AWS region")
	flags.StringVar(&i.Secret, "aws-secret", "", "a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (default: the server's credentials)")
	flags.StringVar(&i.Role, "aws-role", "", "the ARN of a role to assume with those credentials")
	flags.StringVar(&i.ExternalID, "aws-external-id", "", "the external ID that the role asks for")
	flags.StringSliceVar(&i.Subnets, "aws-subnet", nil, "a subnet of yours for the instances (repeatable)")
	flags.StringSliceVar(&i.Groups, "aws-security-group", nil, "a security group of yours for the instances (repeatable)")
	flags.StringArrayVar(&i.Tags, "aws-tag", nil, "a tag for all that is made, as KEY=VALUE (repeatable)")
	flags.StringVar(&i.Image, "aws-image", "", "an image's ID, or ubuntu-24.04, debian-12 or debian-13 for the newest (default ubuntu-24.04)")
	flags.Int32Var(&i.DiskGiB, "aws-disk", 0, fmt.Sprintf("the size of the root volume in GiB (default %d)", defaultDiskGiB))
	flags.StringVar(&i.Profile, "aws-instance-profile", "", "an IAM instance profile for the instances")
	flags.StringVar(&i.KeyPair, "aws-key-pair", "", "an EC2 key pair for the instances")
}

// Given reports whether any of the flags was.
func (i Instances) Given() bool { return !reflect.ValueOf(i).IsZero() }

func (p Place) credentials() v1alpha1.AWSCredentials {
	return v1alpha1.AWSCredentials{SecretName: p.Secret, RoleARN: p.Role, ExternalID: p.ExternalID}
}

func (p Place) tags() (tags v1alpha1.AWSTags, err error) {
	for _, pair := range p.Tags {
		key, value, found := strings.Cut(pair, "=")
		if _, twice := tags[key]; !found || twice {
			return nil, fmt.Errorf("--aws-tag %q: write each key once, as KEY=VALUE", pair)
		}

		if tags == nil {
			tags = v1alpha1.AWSTags{}
		}

		tags[key] = value
	}

	return tags, nil
}

func (i Instances) template(meta metav1.ObjectMeta) (*v1alpha1.EC2MachineTemplate, error) {
	tags, err := i.tags()
	settings := v1alpha1.EC2MachineSettings{
		Region: v1alpha1.AWSRegion(i.Region), Credentials: i.credentials(), SubnetIDs: tidy(i.Subnets), SecurityGroupIDs: tidy(i.Groups),
		PublicIP: i.PublicIP, InstanceTypes: tidy(i.Types), RootVolume: v1alpha1.EC2Volume{SizeGiB: cmp.Or(i.DiskGiB, defaultDiskGiB), Type: "gp3"},
		InstanceProfile: i.Profile, KeyPair: i.KeyPair, Tags: tags,
	}

	if settings.Image.OS = v1alpha1.OperatingSystem(i.Image); strings.HasPrefix(i.Image, "ami-") {
		settings.Image = v1alpha1.EC2Image{ID: i.Image}
	}

	if i.Spot {
		settings.Market = v1alpha1.SpotFirst
	}

	template := &v1alpha1.EC2MachineTemplate{ObjectMeta: *meta.DeepCopy()}
	template.Spec.Template.Spec = settings

	return template, err
}

// tidy takes a list as people type it: with spaces after the commas, a comma at the end, or an entry twice.
func tidy(list []string) (entries []string) {
	for _, entry := range list {
		if entry = strings.TrimSpace(entry); entry != "" && !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}

	return entries
}
