package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
)

const mostInARound, roundTimeout = 50, time.Minute

// application is an applicant's place in a round, and afterwards its outcome.
type application struct {
	applicant

	// left is closed when the caller has hung up.
	left <-chan struct{}
	// use is the index of the token's use that it has begun, or -1.
	use  int
	host *v1alpha1.Host
	err  error
}

// lobby holds the applications that wait for a round, by the Secret of their token.
type lobby struct {
	lock    sync.Mutex
	waiting map[client.ObjectKey][]*application
}

func (l *lobby) enter(key client.ObjectKey, newcomer *application) {
	l.lock.Lock()
	defer l.lock.Unlock()

	if l.waiting == nil {
		l.waiting = map[client.ObjectKey][]*application{}
	}

	l.waiting[key] = append(l.waiting[key], newcomer)
}

// call returns a round that has the application in it, or none if an earlier round had.
func (l *lobby) call(key client.ObjectKey, own *application) []*application {
	l.lock.Lock()
	defer l.lock.Unlock()

	index := slices.Index(l.waiting[key], own)
	if index < 0 {
		return nil
	}

	others := slices.Delete(l.waiting[key], index, index+1)
	count := min(len(others), mostInARound-1)

	if l.waiting[key] = others[count:]; count == len(others) {
		delete(l.waiting, key)
	}

	return append([]*application{own}, others[:count]...)
}

// apply has those who wait with one token share the writes of its Secret, which lists every use. Correctness rests on the
// compare-and-swap, not on the lock.
func (g *Gateway) apply(ctx context.Context, applicant applicant) (*v1alpha1.Host, error) {
	own := &application{applicant: applicant, left: ctx.Done()}
	key := client.ObjectKey{Namespace: applicant.token.Namespace, Name: token.SecretName(applicant.token.ID)}
	g.lobby.enter(key, own)

	g.enrolling.LockKey(key.String())
	defer func() { _ = g.enrolling.UnlockKey(key.String()) }()

	if round := g.lobby.call(key, own); len(round) > 0 {
		// The others' enrolments do not end with this caller's.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), roundTimeout)
		defer cancel()

		err := g.admit(ctx, key, round)
		for _, each := range round {
			each.err = cmp.Or(each.err, err)
		}
	}

	return own.host, own.err
}

// admit spends the uses of the token, makes the Hosts, and marks the uses done. It can be repeated from any point.
func (g *Gateway) admit(ctx context.Context, key client.ObjectKey, round []*application) error {
	secret, err := reconcile.Find[corev1.Secret](ctx, g.Live, key.Namespace, key.Name)
	if secret == nil {
		return cmp.Or[error](err, errUnknownToken)
	}

	record, err := token.Read(secret)
	if err != nil {
		return errUnknownToken
	}

	seen := sets.New[string]()
	for _, each := range round {
		each.err = g.begin(ctx, each, &record, seen)
	}

	round = slices.DeleteFunc(slices.Clone(round), func(each *application) bool { return each.err != nil })
	if len(round) == 0 {
		return nil
	}

	if err := g.storeToken(ctx, secret, record); err != nil {
		return err
	}

	var making sync.WaitGroup

	for _, each := range round {
		if each.host == nil {
			making.Go(func() {
				each.host, each.err = g.createHost(ctx, each.applicant, record.Uses[each.use].HostID, secret, record)
			})
		}
	}

	making.Wait()

	for _, each := range round {
		if each.err == nil && each.use >= 0 {
			record.Uses[each.use].Done = true
		}
	}

	return g.storeToken(ctx, secret, record)
}

var errUnknownToken = refuse(connect.CodePermissionDenied, "the token is unknown, or expired long ago; make another with `hostler token create`")

// begin finds an applicant's Host, or else gives it a use of the token. Seen holds the names and keys that the round has let in.
func (g *Gateway) begin(ctx context.Context, a *application, record *token.Record, seen sets.Set[string]) (err error) {
	select {
	case <-a.left:
		return context.Canceled
	default:
	}

	switch {
	case !record.Matches(a.token):
		return errUnknownToken
	case !g.Clock.Now().Before(record.Expires):
		return refuse(connect.CodePermissionDenied, "the token has expired; make another with `hostler token create`")
	}

	if a.name = cmp.Or(record.HostName, a.name); record.Claim != nil {
		a.name = NodeName(record.Claim.MachineName)
	}

	// What becomes of the second depends on the first one's Host, so it waits for the next round.
	if seen.HasAny(a.name, a.fingerprint) {
		return reconcile.ErrStale
	}

	if a.host, err = g.findEnrolled(ctx, a.applicant, *record); err != nil {
		return err
	}

	seen.Insert(a.name, a.fingerprint)
	a.use = slices.IndexFunc(record.Uses, func(use token.Use) bool { return use.KeyFingerprint == a.fingerprint && !use.Done })

	if a.host != nil {
		return nil
	}

	if a.use < 0 {
		if len(record.Uses) >= record.MaxUses {
			return refuse(connect.CodePermissionDenied,
				"the token is spent, at its limit of uses (%d); make another with `hostler token create --uses N`", record.MaxUses)
		}

		a.use = len(record.Uses)
		record.Uses = append(record.Uses, token.Use{KeyFingerprint: a.fingerprint, HostID: reconcile.NewID()})
	}

	record.Uses[a.use].HostName = a.name

	return nil
}

// findEnrolled returns the Host that already has the applicant's key, under whichever name. The
// cache only suggests names; the token's record covers a Host that is too new to be in it.
func (g *Gateway) findEnrolled(ctx context.Context, applicant applicant, record token.Record) (*v1alpha1.Host, error) {
	var (
		names []string
		hosts v1alpha1.HostList
	)

	if err := g.Client.List(ctx, &hosts, client.InNamespace(applicant.token.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}

	for i := range hosts.Items {
		if hosts.Items[i].Spec.KeyFingerprint == applicant.fingerprint {
			names = append(names, hosts.Items[i].Name)
		}
	}

	for _, use := range record.Uses {
		if use.KeyFingerprint == applicant.fingerprint {
			names = append(names, use.HostName)
		}
	}

	for _, name := range append(names, applicant.name) {
		host, err := reconcile.Find[v1alpha1.Host](ctx, g.Live, applicant.token.Namespace, name)

		switch {
		case err != nil:
			return nil, err
		case host == nil, reconcile.Deleting(host) && name != applicant.name:
		case reconcile.Deleting(host):
			return nil, refuse(connect.CodeFailedPrecondition, "the Host %s is being removed, and waits for the finalizers %s; "+
				"run the join line again once it is gone", name, strings.Join(host.Finalizers, ", "))
		case host.Spec.KeyFingerprint == applicant.fingerprint && !sameMachine(host.Spec.Hardware, applicant.hardware):
			return nil, cloneRefusal(host)
		case host.Spec.KeyFingerprint == applicant.fingerprint:
			return host, nil
		case name == applicant.name:
			return nil, refuse(connect.CodeAlreadyExists, "another machine is enrolled as %s; put HOSTLER_NAME=... before the join line, "+
				"or run `hostler host remove %s` if that one is gone", name, name)
		}
	}

	return nil, nil
}

func (g *Gateway) storeToken(ctx context.Context, secret *corev1.Secret, record token.Record) error {
	data, err := record.Data()
	if err != nil {
		return err
	}

	return reconcile.Patch(ctx, g.Client, secret, func(secret *corev1.Secret) { secret.Data = data })
}

func (g *Gateway) createHost(
	ctx context.Context, applicant applicant, id string, secret *corev1.Secret, record token.Record,
) (*v1alpha1.Host, error) {
	host := &v1alpha1.Host{
		ObjectMeta: metav1.ObjectMeta{Namespace: applicant.token.Namespace, Name: applicant.name, Labels: maps.Clone(record.Labels)},
		Spec:       v1alpha1.HostSpec{ID: id, KeyFingerprint: applicant.fingerprint, Hardware: applicant.hardware, Claim: record.Claim.DeepCopy()},
	}

	host.Annotations = labels.Merge(record.Annotations, labels.Set{v1alpha1.InstallationAnnotation: g.Installation.ID})

	if record.Claim != nil {
		host.OwnerReferences = slices.Clone(secret.OwnerReferences)
	}

	if err := g.Client.Create(ctx, host); err != nil {
		return nil, err
	}

	log.FromContext(ctx).Info("Host enrolled", "namespace", host.Namespace, "host", host.Name, "token", applicant.token.ID)

	return host, nil
}
