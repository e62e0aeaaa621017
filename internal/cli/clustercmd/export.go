package clustercmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"

	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/workload"
)

// keyFiles are kubeadm's names, below /etc/kubernetes/pki, for the public and the private half.
var keyFiles = map[secret.Purpose][2]string{
	secret.ClusterCA:      {"ca.crt", "ca.key"},
	secret.EtcdCA:         {"etcd/ca.crt", "etcd/ca.key"},
	secret.FrontProxyCA:   {"front-proxy-ca.crt", "front-proxy-ca.key"},
	secret.ServiceAccount: {"sa.pub", "sa.key"},
}

// export is a folder for what the server has of a cluster.
type export struct{ folder string }

func (e *export) addTo(command *cobra.Command) {
	command.Flags().StringVar(&e.folder, "to", "", "a new `FOLDER` for the manifests, the keys and a kubeconfig (default: NAME-export)")
}

func newExport() *cobra.Command {
	var export export

	command := &cobra.Command{
		Use: "export NAME", Short: "Write a cluster's manifests, its keys and a kubeconfig to a folder", Args: console.Exactly(1),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			cluster, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", arguments[0])
			if err != nil {
				return err
			}

			return export.write(ctx, api, cluster)
		}),
	}
	export.addTo(command)

	return command
}

// check refuses a folder in which something could be overwritten.
func (e *export) check(cluster string) error {
	e.folder = filepath.Clean(cmp.Or(e.folder, cluster+"-export"))

	switch entries, err := os.ReadDir(e.folder); {
	case len(entries) > 0:
		return fmt.Errorf("the folder %s is not empty; name a new one with --to", e.folder)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	default:
		return err
	}
}

// write leaves all of the files on the disk, or fails.
func (e *export) write(ctx context.Context, api *session.Session, cluster *clusterv1.Cluster) error {
	if err := e.check(cluster.Name); err != nil {
		return err
	}

	files, err := exportedFiles(ctx, api, cluster)
	if err != nil {
		return err
	}

	for name, content := range files {
		path := filepath.Join(e.folder, name)

		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), renameio.WriteFile(path, content, 0o600)); err != nil {
			return fmt.Errorf("the export is not complete: %w", err)
		}
	}

	return console.Say(api.Command, "Wrote manifests.yaml, admin.conf and pki/ to %s. Whoever has that folder controls the cluster.", e.folder)
}

func exportedFiles(ctx context.Context, api *session.Session, cluster *clusterv1.Cluster) (map[string][]byte, error) {
	admin, err := storedKubeconfig(ctx, api, cluster.Name)
	if err != nil {
		return nil, err
	}

	objects, objectsErr := manifestsOf(ctx, api, cluster)
	authorities, err := workload.Authorities(ctx, api, cluster)

	if err = cmp.Or(objectsErr, err); err != nil {
		return nil, err
	}

	manifests, manifestsErr := blueprint.YAML(objects)
	kubeconfig, err := clientcmd.Write(*admin)
	files := map[string][]byte{"manifests.yaml": manifests, "admin.conf": kubeconfig}

	for _, authority := range authorities {
		if authority.KeyPair == nil {
			return nil, fmt.Errorf("the Secret %s is missing; a control plane host has its content in /etc/kubernetes/pki",
				secret.Name(cluster.Name, authority.Purpose))
		}

		names := keyFiles[authority.Purpose]
		files["pki/"+names[0]], files["pki/"+names[1]] = authority.KeyPair.Cert, authority.KeyPair.Key
	}

	return files, cmp.Or(manifestsErr, err)
}
