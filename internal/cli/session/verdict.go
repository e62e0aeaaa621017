package session

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

const verdictTimeout = time.Minute

// conditionsOf returns those of an object that the server checks against AWS, and whether it is one.
func conditionsOf(object client.Object) ([]metav1.Condition, bool) {
	switch typed := object.(type) {
	case *v1alpha1.EC2Cluster:
		return typed.Status.Conditions, true
	case *v1alpha1.EC2MachineTemplate:
		return typed.Status.Conditions, true
	default:
		return nil, false
	}
}

// awaitVerdicts returns the first fault that the server finds with the objects. Only the server has the credentials to look.
func (s *Session) awaitVerdicts(ctx context.Context, objects []client.Object) error {
	for _, object := range objects {
		var verdict *metav1.Condition

		err := wait.PollUntilContextTimeout(ctx, frame, verdictTimeout, true, func(ctx context.Context) (bool, error) {
			err := s.Get(ctx, client.ObjectKeyFromObject(object), object)
			conditions, _ := conditionsOf(object)
			verdict = meta.FindStatusCondition(conditions, v1alpha1.UsableCondition)

			return verdict != nil && verdict.Reason != v1alpha1.RetryingReason, err
		})

		switch {
		case verdict != nil && verdict.Status != metav1.ConditionTrue:
			return fmt.Errorf("nothing was made. %s", verdict.Message)
		case err != nil:
			return fmt.Errorf("nothing was made, since the server has not checked %s against AWS: %w", object.GetName(), err)
		}
	}

	return nil
}
