package moto

// The images that every region has. Moto's own are left out, since they are slow to load and none is Debian or a recent Ubuntu.
const (
	UbuntuImage    = "ami-0000000000002404b"
	OldUbuntuImage = "ami-0000000000002404a"
	ArmUbuntuImage = "ami-0000000000002404c"
	DebianImage    = "ami-0000000000000012a"
	ArmDebianImage = "ami-0000000000000012c"
	// DeadImage launches, but never boots in the lab.
	DeadImage = "ami-0000000000000dead"
)

// ImageSize is the size of every image's root volume, in GiB.
const ImageSize = 8

// Image is an AMI, in the form in which moto reads it.
type Image struct {
	ID             string `json:"ami_id"`
	Name           string `json:"name"`
	Owner          string `json:"owner_id"`
	Architecture   string `json:"architecture"`
	Created        string `json:"creation_date"`
	RootDevice     string `json:"root_device_name"`
	RootDeviceType string `json:"root_device_type"`
	Virtualization string `json:"virtualization_type"`
	Public         bool   `json:"public"`
}

// Images lists the images.
func Images() []Image {
	const (
		canonical = "099720109477"
		debian    = "136693071363"
		noble     = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-"
	)

	image := func(id, name, owner, architecture, day, root string) Image {
		return Image{
			ID: id, Name: name, Owner: owner, Architecture: architecture, Created: day + "T06:00:00.000Z",
			RootDevice: root, RootDeviceType: "ebs", Virtualization: "hvm", Public: true,
		}
	}

	return []Image{
		image(OldUbuntuImage, noble+"amd64-server-20250115", canonical, "x86_64", "2025-01-15", "/dev/sda1"),
		image(UbuntuImage, noble+"amd64-server-20250610", canonical, "x86_64", "2025-06-10", "/dev/sda1"),
		image(ArmUbuntuImage, noble+"arm64-server-20250610", canonical, "arm64", "2025-06-10", "/dev/sda1"),
		image(DebianImage, "debian-12-amd64-20250530-2128", debian, "x86_64", "2025-05-30", "/dev/xvda"),
		image(ArmDebianImage, "debian-12-arm64-20250530-2128", debian, "arm64", "2025-05-30", "/dev/xvda"),
		image(DeadImage, "never-boots", "000000000000", "x86_64", "2025-01-01", "/dev/sda1"),
	}
}
