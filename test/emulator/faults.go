package emulator

import (
	"path"
	"slices"
	"strings"
	"time"

	"hostler.dev/hostler/internal/lab/cloud"
	"hostler.dev/hostler/internal/lab/cloud/query"
)

// faults is copied for each call, so a slice in it is replaced and never changed.
type faults struct {
	conditions      cloud.Conditions
	throttle        func(Call) bool
	intercept       func(Call) Fate
	denied, allowed []string
}

func (e *Emulator) currentFaults() faults {
	e.mutex.Lock()
	defer e.mutex.Unlock()

	return e.faults
}

func (e *Emulator) change(change func(*faults)) {
	e.mutex.Lock()
	defer e.mutex.Unlock()

	change(&e.faults)
}

// Lag keeps a resource out of descriptions, and unknown to calls that name it, until it is that old. The repeat of
// the call that made it still finds it. Zero ends the fault.
func (e *Emulator) Lag(lag time.Duration) { e.change(func(f *faults) { f.conditions.Lag = lag }) }

// Throttle refuses the calls that it picks for going over the rate limit. Nil ends the fault.
func (e *Emulator) Throttle(picks func(Call) bool) { e.change(func(f *faults) { f.throttle = picks }) }

// Deny refuses these actions, each as "RunInstances", "ec2:RunInstances" or "ec2:Describe*". None ends the fault.
func (e *Emulator) Deny(actions ...string) { e.change(func(f *faults) { f.denied = actions }) }

// AllowOnly refuses all but these actions, spelled as for Deny. None ends the fault.
func (e *Emulator) AllowOnly(actions ...string) { e.change(func(f *faults) { f.allowed = actions }) }

// NoCapacity refuses the launches that it picks, unless they repeat one that succeeded. It must not use the emulator.
// Nil ends the fault.
func (e *Emulator) NoCapacity(picks func(instanceType, zone string, spot bool) bool) {
	e.change(func(f *faults) { f.conditions.NoCapacity = picks })
}

// Hide keeps a resource out of descriptions, by its ID or ARN.
func (e *Emulator) Hide(id string) {
	e.change(func(f *faults) { f.conditions.Hidden = append(slices.Clone(f.conditions.Hidden), id) })
}

// Unhide undoes Hide.
func (e *Emulator) Unhide(id string) {
	e.change(func(f *faults) {
		f.conditions.Hidden = slices.DeleteFunc(slices.Clone(f.conditions.Hidden), func(hidden string) bool { return hidden == id })
	})
}

// Unhealthy makes these instances fail their health checks. None ends the fault.
func (e *Emulator) Unhealthy(instances ...string) {
	e.change(func(f *faults) { f.conditions.Unhealthy = instances })
}

// EmptyFirstPage begins every paged description with a page that has only a token.
func (e *Emulator) EmptyFirstPage(on bool) {
	e.change(func(f *faults) { f.conditions.EmptyFirstPage = on })
}

// Intercept decides the fate of each call before any other fault. It may run for several calls at once. Nil ends the fault.
func (e *Emulator) Intercept(decide func(Call) Fate) {
	e.change(func(f *faults) { f.intercept = decide })
}

func (f faults) missingPermission(call Call) string {
	for _, needed := range call.Permissions() {
		matches := func(pattern string) bool {
			name := needed
			if !strings.Contains(pattern, ":") {
				_, name, _ = strings.Cut(needed, ":")
			}

			matched, _ := path.Match(pattern, name)

			return matched
		}

		if slices.ContainsFunc(f.denied, matches) || (len(f.allowed) > 0 && !slices.ContainsFunc(f.allowed, matches)) {
			return needed
		}
	}

	return ""
}

// Permissions lists what a policy must allow for the call: its own action, and those that its parameters imply.
func (c Call) Permissions() []string {
	if c.Action == "GetCallerIdentity" {
		return nil
	}

	needed := []string{c.Permission()}

	if len(c.Form.Structures("TagSpecification")) > 0 {
		needed = append(needed, "ec2:CreateTags")
	}

	if c.Service != query.EC2 && strings.HasPrefix(c.Action, "Create") && len(c.Form.Structures("Tags.member")) > 0 {
		needed = append(needed, "elasticloadbalancing:AddTags")
	}

	if c.Form["IamInstanceProfile.Name"] != "" || c.Form["IamInstanceProfile.Arn"] != "" {
		needed = append(needed, "iam:PassRole")
	}

	return needed
}
