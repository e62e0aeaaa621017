package lab

import (
	"errors"
	"fmt"
	"os"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/tools/clientcmd"

	"hostler.dev/hostler/internal/home"
)

// copyKubeconfig writes the lab's, which is the server's with a URL that this machine reaches.
func copyKubeconfig(dir home.Dir, url string) error {
	config, err := clientcmd.LoadFromFile(dir.LabServer().Kubeconfig())
	if err != nil {
		return fmt.Errorf("reading the server's kubeconfig: %w", err)
	}

	for _, cluster := range config.Clusters {
		cluster.Server = url
	}

	content, err := clientcmd.Write(*config)
	if err != nil {
		return fmt.Errorf("encoding the lab's kubeconfig: %w", err)
	}

	return renameio.WriteFile(dir.LabKubeconfig(), content, 0o600)
}

// RefreshKubeconfig copies the server's again if the server has renewed it.
func RefreshKubeconfig(dir home.Dir) error {
	original, originalErr := os.Stat(dir.LabServer().Kubeconfig())
	copied, copiedErr := os.Stat(dir.LabKubeconfig())

	if renewed := errors.Join(originalErr, copiedErr) == nil && original.ModTime().After(copied.ModTime()); !renewed {
		return nil
	}

	config, err := clientcmd.BuildConfigFromFlags("", dir.LabKubeconfig())
	if err != nil {
		return err
	}

	return copyKubeconfig(dir, config.Host)
}
