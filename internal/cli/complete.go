package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/session"
)

const completionTimeout = 3 * time.Second

// completeNames has the shell offer the hosts or the clusters to each command whose usage begins with one that exists.
func completeNames(command *cobra.Command) {
	for _, child := range command.Commands() {
		completeNames(child)
	}

	usage := strings.Fields(command.Use)
	if len(usage) < 2 || command.Name() == "create" {
		return
	}

	switch first, path := strings.Trim(usage[1], "[]"), command.CommandPath(); {
	case first == "CLUSTER", first == "NAME" && strings.HasPrefix(path, "hostler cluster "):
		command.ValidArgsFunction = namesIn(clusterv1.GroupVersion.WithKind("ClusterList"))
	case first == "NAME" && strings.HasPrefix(path, "hostler host "):
		command.ValidArgsFunction = namesIn(v1alpha1.GroupVersion.WithKind("HostList"))
	}
}

// namesIn offers nothing if the server cannot be asked: an error would only garble the line that is being typed.
func namesIn(kind schema.GroupVersionKind) cobra.CompletionFunc {
	return func(command *cobra.Command, arguments []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		if len(arguments) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}

		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()

		command.SetContext(ctx)

		var list metav1.PartialObjectMetadataList

		list.SetGroupVersionKind(kind)

		if api, err := session.Open(command, command.Flags()); err == nil && api.List(ctx, &list, client.InNamespace(api.Namespace)) == nil {
			for _, item := range list.Items {
				if strings.HasPrefix(item.Name, typed) {
					names = append(names, item.Name)
				}
			}
		}

		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
