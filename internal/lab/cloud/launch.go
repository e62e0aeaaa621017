package cloud

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/moto"
	"hostler.dev/hostler/internal/lab/cloud/query"
)

const maxUserData = 16384

// launch is a RunInstances call that has passed its checks.
type launch struct {
	image    moto.Image
	userData []byte
	groups   []string
	// form is the call as moto can take it.
	form query.Form
}

func (q *request) launchSubnet() string {
	return cmp.Or(q.Form["SubnetId"], q.Form["NetworkInterface.1.SubnetId"])
}

func (q *request) spot() bool { return q.Form["InstanceMarketOptions.MarketType"] == "spot" }

func (q *request) runInstances() (*etree.Element, error) {
	// Every instance profile is taken to exist, as IAM is not emulated. The front deletes interfaces when their time comes.
	launch := &launch{form: q.Form.Without("IamInstanceProfile", "NetworkInterface.1.DeleteOnTermination")}

	for _, check := range []func(*request) error{launch.checkUserData, launch.checkNetwork, launch.checkImage, launch.checkVolumes, checkKeyPair} {
		if err := check(q); err != nil {
			return nil, err
		}
	}

	instanceType, zone := q.Form["InstanceType"], cmp.Or(q.tokenZone(), q.Region+"a")
	if q.NoCapacity != nil && q.NoCapacity(instanceType, zone, q.spot()) {
		return nil, &query.Error{
			Status: http.StatusInternalServerError, Code: "InsufficientInstanceCapacity",
			Message: "We currently do not have sufficient " + instanceType + " capacity in the Availability Zone you requested (" + zone + ").",
		}
	}

	reply, err := q.moto.Ask(query.EC2, q.Action, launch.form)
	if err != nil {
		return nil, err
	}

	var made []*resource

	for _, item := range reply.FindElements("instancesSet/item") {
		instance, err := q.addInstance(launch, item, query.Text(reply, "reservationId"))
		if err != nil {
			return nil, err
		}

		made = append(made, instance.resource)
	}

	q.fillReservation(reply, made)
	q.remember(reply, made...)

	return reply, nil
}

func (l *launch) checkUserData(q *request) (err error) {
	if l.userData, err = base64.StdEncoding.DecodeString(q.Form["UserData"]); err != nil {
		return query.Refuse("InvalidParameterValue", "Invalid BASE64 encoding of user data.")
	}

	if len(l.userData) > maxUserData {
		return query.Refuse("InvalidParameterValue", "User data is limited to 16384 bytes")
	}

	return nil
}

func (l *launch) checkNetwork(q *request) error {
	l.groups = q.Form.List("SecurityGroupId")

	if cards := q.Form.Structures("NetworkInterface"); len(cards) > 0 {
		if len(l.groups) > 0 {
			return query.Refuse("InvalidParameterCombination",
				"Network interfaces and an instance-level security groups may not be specified on the same request")
		}

		if cards[0]["DeviceIndex"] == "" {
			return query.Refuse("InvalidParameterValue", "Each network interface requires a device index.")
		}

		// Moto would leave these out of the instance's own groups.
		l.groups = cards[0].List("SecurityGroupId")
		l.form = l.form.Without("NetworkInterface.1.SecurityGroupId")
		l.form.SetList("SecurityGroupId", l.groups)
	}

	return q.checkNetwork("InvalidParameter", q.launchSubnet(), l.groups...)
}

func (l *launch) checkImage(q *request) error {
	id, instanceType := q.Form["ImageId"], cmp.Or(q.Form["InstanceType"], "m1.small")

	index := slices.IndexFunc(moto.Images(), func(image moto.Image) bool { return image.ID == id })
	if index < 0 {
		return query.Refuse("InvalidAMIID.NotFound", "The image id '["+id+"]' does not exist")
	}

	l.image = moto.Images()[index]

	if q.architectures[instanceType] == nil {
		reply, err := q.moto.Ask(query.EC2, instanceTypes.action, query.Form{"InstanceType.1": instanceType})
		if err != nil && query.AsError(err).Status == http.StatusBadRequest {
			return query.Refuse("InvalidParameterValue", "Invalid value '"+instanceType+"' for InstanceType.")
		} else if err != nil {
			return err
		}

		q.architectures[instanceType] = query.Texts(reply, "instanceTypeSet/item/processorInfo/supportedArchitectures/item")
	}

	if supported := q.architectures[instanceType]; !slices.Contains(supported, l.image.Architecture) {
		return query.Refuse("InvalidParameterValue", fmt.Sprintf(
			"The architecture '%s' of the specified instance type does not match the architecture '%s' of the specified AMI.",
			supported[0], l.image.Architecture))
	}

	return nil
}

// checkVolumes also fills in the defaults that AWS has and moto lacks.
func (l *launch) checkVolumes(q *request) error {
	for index, mapping := range q.Form.Structures("BlockDeviceMapping") {
		prefix := "BlockDeviceMapping." + strconv.Itoa(index+1) + ".Ebs."
		l.form[prefix+"DeleteOnTermination"] = cmp.Or(mapping["Ebs.DeleteOnTermination"], "true")

		if mapping["DeviceName"] != l.image.RootDevice {
			continue
		}

		size := mapping.Number("Ebs.VolumeSize", moto.ImageSize)
		if size < moto.ImageSize {
			return query.Refuse("InvalidBlockDeviceMapping",
				fmt.Sprintf("Volume of size %dGB is smaller than the image's snapshot, expect size >= %dGB", size, moto.ImageSize))
		}

		l.form[prefix+"VolumeSize"] = strconv.Itoa(size)
	}

	return nil
}

// checkKeyPair stands in for moto's check, which refuses a launch without a key pair too.
func checkKeyPair(q *request) (err error) {
	if name := q.Form["KeyName"]; name != "" {
		_, err = q.moto.Ask(query.EC2, "DescribeKeyPairs", query.Form{"KeyName.1": name})
	}

	return err
}

func (q *request) tagInterface(id string) error {
	tags := q.Form.Tags("network-interface")
	if len(tags) == 0 {
		return nil
	}

	form := query.Form{"ResourceId.1": id}

	for index, key := range slices.Sorted(maps.Keys(tags)) {
		prefix := "Tag." + strconv.Itoa(index+1)
		form[prefix+".Key"], form[prefix+".Value"] = key, tags[key]
	}

	_, err := q.moto.Ask(query.EC2, "CreateTags", form)

	return err
}
