package host

import (
	"fmt"
	"path/filepath"
)

// Seed has cloud-init run user data at the first boot. The disk must exist.
func (h Host) Seed(instanceID string, userData []byte) error {
	seed := filepath.Join(h.Folder, stateFolder, "cloud/seed/nocloud")

	if err := writeFile(filepath.Join(seed, "user-data"), string(userData)); err != nil {
		return err
	}

	return writeFile(filepath.Join(seed, "meta-data"), fmt.Sprintf("instance-id: %q\nlocal-hostname: %q\n", instanceID, h.Hostname))
}
