package cloud

import (
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

type target struct {
	instance *instance
	port     int
	draining bool
	// until is when it stops being initial, or draining.
	until time.Time
}

func (t *target) address() netip.AddrPort { return netip.AddrPortFrom(t.instance.host, uint16(t.port)) }

// find returns the target that an entry of a call's Targets names, or nil.
func (g *targetGroup) find(named query.Form) *target {
	for _, target := range g.targets {
		if target.instance.id == named["Id"] && target.port == named.Number("Port", g.port) {
			return target
		}
	}

	return nil
}

func (q *request) registerTargets() (*etree.Element, error) {
	group, err := q.namedTargetGroup()
	if err != nil {
		return nil, err
	}

	for _, named := range q.Form.Structures("Targets.member") {
		switch instance := q.instances[named["Id"]]; {
		case instance == nil || instance.state != running:
			return nil, query.Refuse("InvalidTarget", "The following targets are not in a running state and cannot be registered: '"+named["Id"]+"'")
		case instance.vpc != group.vpc:
			return nil, query.Refuse("InvalidTarget", "The following targets are not in the target group VPC '"+group.vpc+"': '"+named["Id"]+"'")
		}
	}

	for _, named := range q.Form.Structures("Targets.member") {
		added := target{instance: q.instances[named["Id"]], port: named.Number("Port", group.port), until: q.now.Add(q.Durations.Healthy)}

		if known := group.find(named); known == nil {
			group.targets = append(group.targets, &added)
		} else if known.draining {
			*known = added
		}
	}

	return q.done()
}

func (q *request) deregisterTargets() (*etree.Element, error) {
	group, err := q.namedTargetGroup()
	if err != nil {
		return nil, err
	}

	delay := time.Duration(group.attributes.Number(deregistrationDelay, 0)) * time.Second
	if limit := q.Durations.MaxDraining; limit > 0 {
		delay = min(delay, limit)
	}

	for _, named := range q.Form.Structures("Targets.member") {
		if known := group.find(named); known != nil && !known.draining {
			known.draining, known.until = true, q.now.Add(delay)
		}
	}

	return q.done()
}

func (r *region) dropTargets() {
	for _, group := range r.targetGroups {
		group.targets = slices.DeleteFunc(group.targets, func(target *target) bool {
			return target.instance.ended() || (target.draining && !r.now.Before(target.until))
		})
	}
}

func (q *request) describeTargetHealth() (*etree.Element, error) {
	group, err := q.namedTargetGroup()
	if err != nil {
		return nil, err
	}

	wanted := q.Form.Structures("Targets.member")
	if len(wanted) == 0 {
		for _, target := range group.targets {
			wanted = append(wanted, query.Form{"Id": target.instance.id, "Port": strconv.Itoa(target.port)})
		}
	}

	root, result := query.NewReply(q.Call)
	set := result.CreateElement("TargetHealthDescriptions")

	for _, named := range wanted {
		item := set.CreateElement("member")

		described := item.CreateElement("Target")
		query.Set(described, "Id", named["Id"])
		query.Set(described, "Port", strconv.Itoa(named.Number("Port", group.port)))

		health, reason := q.health(group, group.find(named))
		verdict := item.CreateElement("TargetHealth")
		query.Set(verdict, "State", string(health))
		query.Set(verdict, "Reason", reason)
		removeEmpty(verdict, "Reason")
	}

	return root, nil
}

func (q *request) health(group *targetGroup, target *target) (health Health, reason string) {
	switch balancer := q.balancerOf(group); {
	case target == nil:
		return Unused, "Target.NotRegistered"
	case target.draining:
		return Draining, "Target.DeregistrationInProgress"
	case balancer == nil || !balancer.reaches(target):
		return Unused, "Target.NotInUse"
	case target.instance.state != running:
		return Unused, "Target.InvalidState"
	case target.instance.hosted():
		health = q.Site.Health(group.id, target.address())
	case q.now.Before(target.until):
		health = Initial
	case q.Site != nil || slices.Contains(q.Unhealthy, target.instance.id):
		health = Unhealthy
	default:
		health = Healthy
	}

	return health, map[Health]string{Initial: "Elb.InitialHealthChecking", Unhealthy: "Target.FailedHealthChecks"}[health]
}
