package overview

import "slices"

// Remarks are all that is to be said of the cluster as a whole: what holds it up, what is amiss, and its note.
func (c *Cluster) Remarks() []string {
	remarks := slices.Clone(c.Waits)

	if c.Etcd != nil && !slices.Contains(remarks, c.Etcd.Problem) {
		remarks = append(remarks, c.Etcd.Problem)
	}

	if c.Certificates != nil {
		remarks = append(remarks, c.Certificates.Failures...)
	}

	if c.Snapshots != nil {
		remarks = append(remarks, c.Snapshots.Failure)
	}

	for _, pool := range c.Pools {
		remarks = append(remarks, pool.Repair.Stopped)
	}

	return slices.DeleteFunc(append(remarks, c.Note), func(remark string) bool { return remark == "" })
}
