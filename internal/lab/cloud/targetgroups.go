package cloud

import (
	"cmp"
	"maps"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

// The attributes of a target group that have an effect.
const (
	preserveClientIP     = "preserve_client_ip.enabled"
	deregistrationDelay  = "deregistration_delay.timeout_seconds"
	terminateConnections = "deregistration_delay.connection_termination.enabled"
)

type targetGroup struct {
	*resource

	port       int
	check      HealthCheck
	attributes query.Form
	targets    []*target
}

func (q *request) createTargetGroup() (*etree.Element, error) {
	added := &targetGroup{
		resource: &resource{kind: targetGroups, vpc: q.Form["VpcId"]},
		port:     q.Form.Number("Port", 0),
		check: HealthCheck{
			Protocol: cmp.Or(q.Form["HealthCheckProtocol"], "TCP"),
			Port:     uint16(q.Form.Number("HealthCheckPort", 0)),
			Path:     cmp.Or(q.Form["HealthCheckPath"], "/"),
			Codes:    cmp.Or(q.Form["Matcher.HttpCode"], "200-399"),
		},
		attributes: query.Form{deregistrationDelay: "300", preserveClientIP: "true", terminateConnections: "false"},
	}

	reply, err := q.create(added.resource, "*/TargetGroups/member/TargetGroupArn")
	if err != nil {
		return nil, err
	}

	q.targetGroups[added.id] = added

	// Moto has no default for these.
	_, err = q.moto.Ask(query.ELBv2, "ModifyTargetGroupAttributes", query.Form{
		"TargetGroupArn":          added.id,
		"Attributes.member.1.Key": preserveClientIP, "Attributes.member.1.Value": added.attributes[preserveClientIP],
		"Attributes.member.2.Key": terminateConnections, "Attributes.member.2.Value": added.attributes[terminateConnections],
	})

	return reply, err
}

func (q *request) deleteTargetGroup() (*etree.Element, error) {
	arn := q.Form["TargetGroupArn"]
	if q.targetGroups[arn] == nil {
		return q.done()
	}

	if q.userOf(arn) != nil {
		return nil, query.Refuse("ResourceInUse", "Target group '"+arn+"' is currently in use by a listener or a rule")
	}

	delete(q.targetGroups, arn)

	return q.remove(targetGroups, "TargetGroupArn")
}

func (q *request) namedTargetGroup() (*targetGroup, error) {
	if group := q.targetGroups[q.Form["TargetGroupArn"]]; group != nil {
		return group, nil
	}

	return nil, q.notFound(targetGroups, q.Form["TargetGroupArn"])
}

func (q *request) modifyTargetGroupAttributes() (*etree.Element, error) {
	group, err := q.namedTargetGroup()
	if err != nil {
		return nil, err
	}

	reply, err := q.forward()
	if err == nil {
		maps.Copy(group.attributes, q.Form.Pairs("Attributes.member"))
	}

	return reply, err
}
