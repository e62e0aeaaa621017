// Package keys holds a Secret with AWS credentials for as long as anything that was made with it exists. A namespace's
// deletion, or a prune, would otherwise take the Secret first, and nothing could be removed from AWS any more.
package keys

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/reconcile"
)

// Controller reconciles the Secrets that EC2Clusters and EC2Machines name.
type Controller struct {
	reconcile.Environment
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "ec2-keys" }

// Watches implements reconcile.Controller.
func (*Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.OnUsersSecrets(func(_ context.Context, secret client.Object) reconcile.Requests {
			if !controllerutil.ContainsFinalizer(secret, v1alpha1.CredentialsFinalizer) {
				return nil
			}

			return reconcile.Request(secret.GetNamespace(), secret.GetName())
		}),
		reconcile.On(func(_ context.Context, site *v1alpha1.EC2Cluster) reconcile.Requests {
			return reconcile.Request(site.Namespace, nameIn(site))
		}, reconcile.ChangesOf(nameIn)),
		reconcile.On(func(_ context.Context, machine *v1alpha1.EC2Machine) reconcile.Requests {
			names := namesIn(machine)

			return slices.Concat(reconcile.Request(machine.Namespace, names[0]), reconcile.Request(machine.Namespace, names[1]))
		}, reconcile.ChangesOf(namesIn)),
	}
}

func nameIn(site *v1alpha1.EC2Cluster) string {
	if site.Spec.Record == nil {
		return ""
	}

	return site.Spec.Credentials.SecretName
}

func namesIn(machine *v1alpha1.EC2Machine) [2]string {
	if machine.Spec.Launch == nil {
		return [2]string{}
	}

	return [2]string{machine.Spec.Credentials.SecretName, machine.Spec.Launch.Credentials.SecretName}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	secret, err := reconcile.Find[corev1.Secret](ctx, c.Live, request.Namespace, request.Name)
	if secret == nil {
		return reconcile.Finish(0, err)
	}

	cached, err := used(ctx, c.Client, secret)
	needed := cached

	if err == nil && !cached {
		needed, err = used(ctx, c.Live, secret)
	}

	if err == nil {
		err = reconcile.Patch(ctx, c.Client, secret, func(secret *corev1.Secret) {
			if !needed {
				controllerutil.RemoveFinalizer(secret, v1alpha1.CredentialsFinalizer)
			} else if !reconcile.Deleting(secret) {
				controllerutil.AddFinalizer(secret, v1alpha1.CredentialsFinalizer)
			}
		})
	}

	// An object that comes and goes while the cache is behind sends no event.
	if needed != cached {
		return reconcile.Finish(reconcile.MaxBackOff, err)
	}

	return reconcile.Finish(0, err)
}

func used(ctx context.Context, reader client.Reader, secret *corev1.Secret) (bool, error) {
	var (
		sites    v1alpha1.EC2ClusterList
		machines v1alpha1.EC2MachineList
		near     = []client.ListOption{client.InNamespace(secret.Namespace), client.UnsafeDisableDeepCopy}
	)

	if err := errors.Join(reader.List(ctx, &sites, near...), reader.List(ctx, &machines, near...)); err != nil {
		return false, err
	}

	byCluster := map[string]*v1alpha1.EC2Cluster{}

	for i := range sites.Items {
		if nameIn(&sites.Items[i]) == secret.Name {
			return true, nil
		}

		byCluster[reconcile.OwningCluster(&sites.Items[i])] = &sites.Items[i]
	}

	return slices.ContainsFunc(machines.Items, func(machine v1alpha1.EC2Machine) bool {
		return machine.Spec.Launch != nil &&
			placement.AccessOfLaunch(&machine, byCluster[reconcile.ClusterName(&machine)]).Credentials.SecretName == secret.Name
	}), nil
}
