package capi

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/cluster-api/api/runtime/catalog"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	runtimeclient "sigs.k8s.io/cluster-api/exp/runtime/client"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/upgrade"
)

var errNoExtensions = errors.New("the core that Hostler brings has no runtime extensions but its own")

// ownExtension passes core's calls for updates in place on to Hostler, within the process.
type ownExtension struct {
	upgrade.Hooks
}

func (ownExtension) GetAllExtensions(context.Context, catalog.Hook, client.Object) ([]string, error) {
	return []string{"hostler"}, nil
}

func (e ownExtension) CallExtension(
	ctx context.Context, hook catalog.Hook, object client.Object, _ string,
	request hooksv1.RequestObject, response hooksv1.ResponseObject, _ ...runtimeclient.CallExtensionOption,
) error {
	return e.CallAllExtensions(ctx, hook, object, request, response)
}

func (e ownExtension) CallAllExtensions(
	ctx context.Context, hook catalog.Hook, _ client.Object, request hooksv1.RequestObject, response hooksv1.ResponseObject,
) error {
	if !call(ctx, e.CanUpdateMachineSet, request, response) && !call(ctx, e.UpdateMachine, request, response) {
		return fmt.Errorf("%s: %w", catalog.HookName(hook), errNoExtensions)
	}

	if response.GetStatus() != hooksv1.ResponseStatusSuccess {
		return errors.New(response.GetMessage())
	}

	return nil
}

// call reports whether the request is the handler's to answer.
func call[Request, Response any](
	ctx context.Context, handler func(context.Context, Request, Response), request hooksv1.RequestObject, response hooksv1.ResponseObject,
) bool {
	question, fits := request.(Request)
	answer, answerFits := response.(Response)

	if fits && answerFits {
		handler(ctx, question, answer)
	}

	return fits && answerFits
}

func (ownExtension) IsReady() bool                               { return true }
func (ownExtension) WarmUp(*runtimev1.ExtensionConfigList) error { return nil }
func (ownExtension) Register(*runtimev1.ExtensionConfig) error   { return errNoExtensions }
func (ownExtension) Unregister(*runtimev1.ExtensionConfig) error { return errNoExtensions }

func (ownExtension) Discover(context.Context, *runtimev1.ExtensionConfig) (*runtimev1.ExtensionConfig, error) {
	return nil, errNoExtensions
}
