package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/cli/blueprint"
)

const undoTimeout = 30 * time.Second

// Preview prints objects as YAML, if the server would take them. They may exist already.
func (s *Session) Preview(ctx context.Context, objects []client.Object) error {
	if err := s.check(ctx, objects, client.IgnoreAlreadyExists); err != nil {
		return err
	}

	encoded, err := blueprint.YAML(objects)
	if err == nil {
		_, err = s.Command.OutOrStdout().Write(encoded) //nolint:forbidigo // YAML, from its encoder.
	}

	return err
}

// Check fails if the server would refuse to make one of the objects.
func (s *Session) Check(ctx context.Context, objects []client.Object) error {
	return s.check(ctx, objects, func(err error) error { return err })
}

// check asks the server whether it would take each object, and stores none.
func (s *Session) check(ctx context.Context, objects []client.Object, filter func(error) error) error {
	for _, object := range objects {
		trial, _ := object.DeepCopyObject().(client.Object)
		if err := filter(s.Create(ctx, trial, client.DryRunAll)); err != nil {
			return s.refusal(object, err)
		}
	}

	return nil
}

// CreateAll makes all of the objects, in order, or none. Those that the server checks against AWS come first, and have to pass.
func (s *Session) CreateAll(ctx context.Context, objects []client.Object) error {
	if err := s.Check(ctx, objects); err != nil {
		return err
	}

	var vetted, others, made []client.Object

	for _, object := range objects {
		if _, is := conditionsOf(object); is {
			vetted = append(vetted, object)
		} else {
			others = append(others, object)
		}
	}

	// An interruption in the middle would leave a part of them.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout+time.Duration(len(vetted))*verdictTimeout)
	defer cancel()

	create := func(objects []client.Object) error {
		for _, object := range objects {
			if err := s.Create(steady, object); err != nil {
				return s.refusal(object, err)
			}

			made = append(made, object)
		}

		return nil
	}

	err := create(vetted)
	if err == nil {
		err = s.awaitVerdicts(ctx, vetted)
	}

	if err == nil {
		err = create(others)
	}

	if err != nil {
		for _, object := range slices.Backward(made) {
			err = errors.Join(err, s.DeleteProtected(steady, object))
		}
	}

	return err
}

// refusal keeps the cause that the server gave, without the name of the webhook that found it.
func (s *Session) refusal(object client.Object, err error) error {
	var status *apierrors.StatusError
	if !errors.As(err, &status) || status.ErrStatus.Details == nil {
		return err
	}

	kind, _ := s.GroupVersionKindFor(object)

	switch details := status.ErrStatus.Details; {
	case apierrors.IsNotFound(err) && details.Kind == "namespaces":
		return fmt.Errorf("there is no namespace %[1]s; make it with `hostler kubectl create namespace %[1]s`", s.Namespace)
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("the %[1]s %[2]s exists already; choose another name, or if it is left over, run `hostler kubectl -n %[3]s delete %[4]s %[2]s`",
			kind.Kind, object.GetName(), s.Namespace, strings.ToLower(kind.Kind))
	default:
		return Causes(err, "the "+kind.Kind+" was refused, and nothing was made")
	}
}

// Causes words the refusal of an invalid object by its causes alone, after an outcome. It returns any other error as it is.
func Causes(err error, outcome string) error {
	status, is := errors.AsType[*apierrors.StatusError](err)
	if !is || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0 {
		return err
	}

	var causes []string
	for _, cause := range status.ErrStatus.Details.Causes {
		causes = append(causes, cause.Field+": "+cause.Message)
	}

	return fmt.Errorf("%s: %s", outcome, strings.Join(causes, "; "))
}
