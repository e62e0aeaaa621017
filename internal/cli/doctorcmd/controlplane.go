package doctorcmd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// etcd takes no writes once its database has reached this flag's size.
const (
	quotaFlag    = "quota-backend-bytes"
	defaultQuota = 2 << 30
)

func (c *clusterChart) checkControlPlane() {
	if c.controlPlane == nil {
		if name := reconcile.NameIn(c.object.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind); name != "" {
			c.note(Problem, "NoControlPlane", "The ControlPlane "+name+" does not exist.", "Restore the server from a backup that has it.")
		}

		return
	}

	wait := func(condition string) string {
		return reconcile.WaitOf(c.controlPlane.Status.Conditions, condition).Message
	}

	if rebuild := c.controlPlane.Rebuilding(); rebuild != nil {
		c.note(Warning, "Recovering", fmt.Sprintf("Its etcd is being rebuilt, and has come to the stage %s.", rebuild.Stage), c.named(showAdvice))
	}

	if c.Etcd != nil {
		c.checkEtcd()
	}

	c.note(Problem, "ClusterUnavailable", wait(v1alpha1.AvailableCondition),
		c.named("Check its control plane hosts, and the server's route to them. "+showAdvice))
	c.note(Problem, "NetworkNotReady", wait(v1alpha1.NetworkReadyCondition), c.named("See `hostler cluster kubectl %[1]s get pods -A`."))
}

func (c *clusterChart) checkEtcd() {
	switch etcd := c.Etcd; {
	case etcd.QuorumLost:
		c.note(Problem, "QuorumLost", strings.TrimSpace("The cluster's API does not work. "+etcd.Problem), c.named(showAdvice))
	case etcd.Problem != "":
		c.note(Problem, "EtcdUnhealthy", etcd.Problem, c.named(showAdvice))
	case !etcd.Seen:
		c.note(Warning, "EtcdUnseen", "No member's agent reports on etcd, so its health is not known.", "Bring the control plane hosts' agents back.")
	}

	// The condition gives only its first cause, which may be another.
	if slices.ContainsFunc(c.Etcd.Alarms, func(alarm string) bool { return !strings.Contains(c.Etcd.Problem, alarm) }) {
		c.note(Problem, "EtcdAlarm", "etcd has raised "+strings.Join(c.Etcd.Alarms, " and ")+".", "Mend the cause, and then run `etcdctl alarm disarm`.")
	}

	if size, quota := c.Etcd.DatabaseBytes, c.quota(); size > quota/5*4 {
		c.note(Warning, "EtcdNearlyFull",
			fmt.Sprintf("etcd's database has %s, and takes no writes from %s on.", humanize.IBytes(uint64(size)), humanize.IBytes(uint64(quota))),
			"Delete objects that you do not need, or raise "+quotaFlag+" in the ControlPlane's kubeadm.etcd.extraArgs.")
	}
}

func (c *clusterChart) quota() int64 {
	quota := int64(defaultQuota)

	for _, argument := range c.controlPlane.Spec.Kubeadm.Etcd.ExtraArgs {
		if size, err := strconv.ParseInt(argument.Value, 10, 64); argument.Name == quotaFlag && err == nil && size > 0 {
			quota = size
		}
	}

	return quota
}
