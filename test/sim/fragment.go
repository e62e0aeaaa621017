package sim

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/store"
)

// Need is what a change of a fragment's one file takes. A cluster has at most one fragment for each.
type Need string

// The needs.
const (
	NoRestart      Need = "plain"
	UnitRestart    Need = "unit"
	KubeletRestart Need = "kubelet"
	Drain          Need = "drain"
	Reboot         Need = "reboot"
	// EarlyReboot also reboots a new machine.
	EarlyReboot Need = "early"
	FromSecret  Need = "secret"
)

var effects = map[Need]v1alpha1.OnChange{
	UnitRestart:    {Restart: []string{"clock.service"}},
	KubeletRestart: {Restart: []string{configplan.KubeletUnit}},
	Drain:          {Drain: true, Restart: []string{"storage.service"}},
	Reboot:         {Reboot: true},
	EarlyReboot:    {RebootBeforeJoin: true},
}

// Path is that of the fragment's file.
func (n Need) Path() string { return "/etc/site/" + string(n) + ".conf" }

// The pools, as a NodeConfig calls them.
const (
	Members = v1alpha1.ControlPlanePool
	Workers = blueprint.WorkerPool
)

// Configure applies a fragment with new content, for these pools or for all. The Secret of one that needs it may not exist.
func (c *Cluster) Configure(need Need, flaw fleet.Flaw, pools ...string) {
	c.edits++
	file := v1alpha1.File{Path: need.Path(), Content: new(fmt.Sprintf("edit %d %s", c.edits, flaw))}

	if need == FromSecret {
		file.Content, file.ContentFrom = nil, &v1alpha1.ContentSource{SecretKeyRef: v1alpha1.SecretKey{Name: c.nameOf(need), Key: v1alpha1.ValueKey}}
	}

	config := &v1alpha1.NodeConfig{
		ObjectMeta: metav1.ObjectMeta{Namespace: store.Namespace, Name: c.nameOf(need)},
		Spec: v1alpha1.NodeConfigSpec{ClusterName: c.Name, Pools: pools, NodeSettings: v1alpha1.NodeSettings{
			Files: []v1alpha1.File{file}, OnChange: effects[need],
		}},
	}
	if flaw == fleet.FailsCheck || need == UnitRestart {
		config.Spec.Check = &v1alpha1.Check{Command: []string{"check"}}
	}

	if store.Edit(c.world.operator, config, func(stored *v1alpha1.NodeConfig) { stored.Spec = config.Spec }) == nil {
		store.Create(c.world.operator, config)
	}
}

// Unconfigure deletes a fragment.
func (c *Cluster) Unconfigure(need Need) {
	c.world.Delete(&v1alpha1.NodeConfig{ObjectMeta: metav1.ObjectMeta{Namespace: store.Namespace, Name: c.nameOf(need)}})
}

// SetSecret makes the user's Secret, or gives it new content.
func (c *Cluster) SetSecret() {
	c.edits++
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: store.Namespace, Name: c.nameOf(FromSecret)},
		Data:       map[string][]byte{v1alpha1.ValueKey: fmt.Append(nil, invariant.SecretText, c.edits)},
	}

	if store.Edit(c.world.operator, secret, func(stored *corev1.Secret) { stored.Data = secret.Data }) == nil {
		store.Create(c.world.operator, secret)
	}
}

func (c *Cluster) secret() *corev1.Secret {
	return store.Get[corev1.Secret](c.world.Store, c.nameOf(FromSecret))
}

func (c *Cluster) nameOf(need Need) string { return c.Name + "." + string(need) }

func needOf(config *v1alpha1.NodeConfig) Need {
	_, need, _ := strings.Cut(config.Name, ".")

	return Need(need)
}

func (c *Cluster) fragments() []*v1alpha1.NodeConfig {
	return store.All(c.world.Store, func(config *v1alpha1.NodeConfig) bool { return config.Spec.ClusterName == c.Name })
}

// filesOf returns what a fragment asks for, as a person would read it.
func (c *Cluster) filesOf(config *v1alpha1.NodeConfig) fleet.Files {
	file, content := config.Spec.Files[0], ""

	if file.Content != nil {
		content = *file.Content
	} else if secret := c.secret(); secret != nil {
		content = string(secret.Data[v1alpha1.ValueKey])
	}

	return fleet.Files{file.Path: {Content: content}}
}

func takes(config *v1alpha1.NodeConfig, pool string) bool {
	return len(config.Spec.Pools) == 0 || slices.Contains(config.Spec.Pools, pool)
}

// Pool returns the NodeConfigPool of a pool, or nil.
func (c *Cluster) Pool(pool string) *v1alpha1.NodeConfigPool {
	return store.Get[v1alpha1.NodeConfigPool](c.world.Store, c.Name+"-"+pool)
}

// EditPool changes a NodeConfigPool, if it is there.
func (c *Cluster) EditPool(pool string, change func(*v1alpha1.NodeConfigPoolSpec)) {
	if stored := c.Pool(pool); stored != nil {
		store.Edit(c.world.operator, stored, func(stored *v1alpha1.NodeConfigPool) { change(&stored.Spec) })
	}
}

// RequestReboot does what `hostler pool reboot` does.
func (c *Cluster) RequestReboot(pool string) {
	c.edits++
	c.EditPool(pool, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.RebootRequest = fmt.Sprint("request-", c.edits) })
}

// Hosts returns those of a pool's Machines.
func (c *Cluster) Hosts(pool string) (hosts []*fleet.Host) {
	for _, machine := range c.MachinesIn(pool) {
		if host := c.world.HostOf(machine); host != nil {
			hosts = append(hosts, host)
		}
	}

	return hosts
}
