package doctorcmd

import (
	"fmt"
	"slices"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
)

// mostMachines is how many machines one finding names.
const mostMachines = 5

func (c *clusterChart) checkPools() {
	for _, pool := range c.Pools {
		about := func(text string) string {
			if text == "" {
				return ""
			}

			return "Pool " + pool.Name + ": " + text
		}

		c.checkMachines(pool)
		c.note(Problem, "PoolBlocked", about(pool.Wait), c.named(showAdvice))
		c.note(Problem, "RolloutStuck", about(pool.Config), "")
		c.note(Problem, "RepairStopped", pool.Repair.Stopped, "")

		if scaling := pool.Autoscaling; scaling != nil {
			c.note(problemIf(scaling.Invalid), "NotAutoscaled", about(scaling.Message), c.named("See `hostler pool list %[1]s`."))
		}
	}
}

func (c *clusterChart) checkMachines(pool overview.Pool) {
	machines := c.unsettled(pool.Name)
	broken := slices.ContainsFunc(machines, c.ails)

	// Machines come and go in an autoscaled pool all day.
	if !broken && (pool.Settled || pool.HasMinimum()) {
		return
	}

	opening := fmt.Sprintf("Pool %s: %d of %d machines are ready.", pool.Name, pool.Ready, pool.Desired)
	c.note(problemIf(broken), "PoolNotReady", strings.Join(append([]string{opening}, machineLines(machines)...), "\n"), c.named(showAdvice))
}

// ails reports whether a machine needs a person. One that was taken down on purpose does not.
func (c *clusterChart) ails(machine overview.Machine) bool {
	if host := c.hosts[machine.Host]; host != nil && (host.Spec.Maintenance != nil || host.ConfigReport().Rebooting) {
		return false
	}

	return machine.Ails() || slices.Contains([]string{overview.NotReady, v1alpha1.WaitingForHostReason, v1alpha1.InstanceLostReason}, machine.State)
}

// unsettled returns the machines of a pool, or of all, that are not running. Those that ail come first.
func (c *clusterChart) unsettled(pool string) []overview.Machine {
	var ailing, others []overview.Machine

	for _, machine := range c.Machines {
		switch {
		case pool != "" && machine.Pool != pool, machine.State == overview.Running, machine.State == overview.NeedsNetwork:
		case c.ails(machine):
			ailing = append(ailing, machine)
		default:
			others = append(others, machine)
		}
	}

	return append(ailing, others...)
}

func machineLines(machines []overview.Machine) (lines []string) {
	for _, machine := range machines[:min(len(machines), mostMachines)] {
		name := machine.Name
		if machine.Host != "" {
			name += " on " + machine.Host
		}

		detail, _, _ := strings.Cut(machine.Detail, "\n")
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("* %s is %s: %s", name, machine.State, detail), ": "))
	}

	if len(machines) > mostMachines {
		lines = append(lines, fmt.Sprintf("* and %d more", len(machines)-mostMachines))
	}

	return lines
}
