package site

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
)

// kind is a sort of resource. A part's name is its kind, a slash and its role.
type kind string

const (
	vpcKind       kind = "vpc"
	subnetKind    kind = "subnet"
	gatewayKind   kind = "internet-gateway"
	addressKind   kind = "address"
	natKind       kind = "nat-gateway"
	routesKind    kind = "route-table"
	groupKind     kind = "security-group"
	instanceKind  kind = "instance"
	balancerKind  kind = "load-balancer"
	targetsKind   kind = "target-group"
	classicKind   kind = "classic-load-balancer"
	interfaceKind kind = "network-interface"
)

func (k kind) part(role string) string { return string(k) + "/" + role }

func kindOf(part string) kind {
	name, _, _ := strings.Cut(part, "/")

	return kind(name)
}

// duplicates reports whether a repeated request makes a second one. The others have a client token, or a name or range that is unique.
func (k kind) duplicates() bool { return k == vpcKind || k == gatewayKind || k == addressKind }

// maker creates a resource, and returns its ID.
type maker func(clientToken string, tags cloud.Tags) (*string, error)

func (p *pass) record() *v1alpha1.EC2Record { return p.site.Spec.Record }

func (p *pass) begin(ctx context.Context) {
	if p.record() != nil {
		return
	}

	record := &v1alpha1.EC2Record{ID: p.NewID(), Object: client.ObjectKeyFromObject(p.site).String(), Account: p.aws.ID}
	if record.ClusterTag = p.cluster.Name + "-" + record.ID[:8]; p.ownsVPC() {
		record.Zones = p.zones
	}

	p.edit(ctx, func(site *v1alpha1.EC2Cluster) {
		controllerutil.AddFinalizer(site, v1alpha1.Finalizer)
		site.Spec.Record = record
	})
}

// edit goes ahead after a failure too: it may be what stores a reply.
func (p *pass) edit(ctx context.Context, change func(*v1alpha1.EC2Cluster)) bool {
	type basis struct {
		Record     *v1alpha1.EC2Record
		Generation int64
	}

	// Until there is a record, the region can change and the object can go.
	return !p.fail(reconcile.Insist(ctx, p.Environment, p.site, func(site *v1alpha1.EC2Cluster) basis {
		if site.Spec.Record == nil {
			return basis{Generation: site.Generation}
		}

		return basis{Record: site.Spec.Record}
	}, change))
}

func (p *pass) amend(ctx context.Context, change func(*v1alpha1.EC2Record)) bool {
	return p.edit(ctx, func(site *v1alpha1.EC2Cluster) {
		change(site.Spec.Record)
		site.Spec.Record.Revision++
	})
}

func (p *pass) forget(ctx context.Context, name string) bool {
	return p.amend(ctx, func(record *v1alpha1.EC2Record) {
		record.Parts = slices.DeleteFunc(record.Parts, func(part v1alpha1.EC2Part) bool { return part.Name == name })
	})
}

// young reports whether some part was asked for so lately that AWS may not show it yet.
func (p *pass) young() bool {
	return p.record() != nil && slices.ContainsFunc(p.record().Parts, p.mayLag)
}

func (p *pass) mayLag(part v1alpha1.EC2Part) bool { return p.now.Sub(part.At.Time) <= cloud.Lag }

// ensure returns a part's ID once AWS shows it, and until then sees to it that it comes. It needs the IDs of others, which may be empty too.
func (p *pass) ensure(ctx context.Context, name string, create maker, needs ...string) string {
	if p.err != nil {
		return ""
	}

	part := p.record().Part(name)

	if part != nil && part.ID != "" {
		if found := p.resource(part.ID); found != nil && !found.dead {
			delete(p.absent, part.ID)

			return part.ID
		}

		if !p.writeOff(ctx, *part) {
			p.pending = append(p.pending, name)

			return ""
		}
	}

	if index := slices.IndexFunc(p.resources, func(found resource) bool { return found.part() == name && !found.dead }); index >= 0 {
		if id := p.resources[index].id; p.enter(ctx, name, func(part *v1alpha1.EC2Part) { part.ID = id }) {
			return id
		}
	} else if !slices.Contains(needs, "") {
		p.create(ctx, name, create)
	}

	p.pending = append(p.pending, name)

	return ""
}

// writeOff drops a part that is dead, or that has been absent for longer than AWS can lag. It reports whether it did.
func (p *pass) writeOff(ctx context.Context, part v1alpha1.EC2Part) bool {
	found := p.resource(part.ID)
	if _, missed := p.absent[part.ID]; !missed {
		p.absent[part.ID] = p.now
	}

	switch kind := kindOf(part.Name); {
	case found != nil && p.mayLag(part):
		p.fail(cloud.Faultf("Failed", "The %s %s failed, and is made again in a few minutes. %s", kind, part.ID, found.cause))

		return false
	case found == nil && p.now.Sub(p.absent[part.ID]) < cloud.Lag:
		return false
	case kind == vpcKind || kind == balancerKind:
		p.fail(cloud.Faultf("Gone", "The %s %s no longer exists, and the cluster cannot move to another. Delete the cluster.", kind, part.ID))

		return false
	}

	delete(p.absent, part.ID)

	return p.forget(ctx, part.Name)
}

func (p *pass) enter(ctx context.Context, name string, change func(*v1alpha1.EC2Part)) bool {
	return p.amend(ctx, func(record *v1alpha1.EC2Record) {
		if record.Part(name) == nil {
			record.Parts = append(record.Parts, v1alpha1.EC2Part{Name: name, Token: p.NewID(), At: metav1.NewTime(p.Clock.Now())})
		}

		change(record.Part(name))
	})
}

func (p *pass) create(ctx context.Context, name string, create maker) {
	repeated, now := p.record().Part(name) != nil, metav1.NewTime(p.Clock.Now())

	if repeated && kindOf(name).duplicates() && !p.amend(ctx, func(record *v1alpha1.EC2Record) { record.DoubtedAt = &now }) {
		return
	}

	if !p.listTagKeys(ctx) || !p.enter(ctx, name, func(part *v1alpha1.EC2Part) { part.At = now }) {
		return
	}

	switch id, err := create(p.record().Part(name).Token, p.tagsOf(name)); {
	case err == nil:
		log.FromContext(ctx).Info("Created", "part", name, "id", aws.ToString(id))
		p.enter(ctx, name, func(part *v1alpha1.EC2Part) { part.ID = aws.ToString(id) })
	case repeated && cloud.Is(err, cloud.Exists):
		// The first request made it, and it has yet to show.
	case !repeated && cloud.Refused(err):
		p.fail(err)
		p.forget(ctx, name)
	default:
		p.fail(err)
	}
}
