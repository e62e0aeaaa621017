// Package home names the folders in which Hostler keeps its state and its downloads.
package home

import (
	"fmt"
	"os"
	"path/filepath"
)

// Variable is the environment variable that moves the state folder.
const Variable = "HOSTLER_HOME"

// Dir is the absolute path of a state folder.
type Dir string

// Resolve returns $HOSTLER_HOME, or ~/.hostler when that is unset.
func Resolve() (Dir, error) {
	path := os.Getenv(Variable)
	if path == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find a home folder (%w); set %s", err, Variable)
		}

		path = filepath.Join(user, ".hostler")
	}

	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("resolving %s: %w", Variable, err)
	}

	return Dir(absolute), nil
}

// Cache returns the folder for downloads and build products. All of it can be made again.
func Cache() (string, error) {
	user, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("cannot find a cache folder (%w); set XDG_CACHE_HOME", err)
	}

	return filepath.Join(user, "hostler"), nil
}

// Kubeconfig is the administrator's credential for the management plane.
func (d Dir) Kubeconfig() string { return filepath.Join(string(d), "kubeconfig") }

// Server holds the embedded management plane: etcd's data and the keys.
func (d Dir) Server() string { return filepath.Join(string(d), "server") }

// Bundles is the bundle store that the server hands to hosts.
func (d Dir) Bundles() string { return filepath.Join(string(d), "bundles") }

// Snapshots holds those of the clusters' etcd.
func (d Dir) Snapshots() string { return filepath.Join(string(d), "snapshots") }

// Backups holds those of the server itself.
func (d Dir) Backups() string { return filepath.Join(string(d), "backups") }

// Lab holds everything that belongs to the lab.
func (d Dir) Lab() string { return filepath.Join(string(d), "lab") }

// LabServer is the state folder of the server that runs inside the lab.
func (d Dir) LabServer() Dir { return Dir(filepath.Join(d.Lab(), "home")) }

// LabKubeconfig leads to the lab's server through 127.0.0.1. It exists only while a lab does.
func (d Dir) LabKubeconfig() string { return filepath.Join(d.Lab(), "kubeconfig") }

// HasLab reports whether commands should address the lab rather than this folder's own server.
func (d Dir) HasLab() bool {
	_, err := os.Stat(d.LabKubeconfig())

	return err == nil
}

// Active returns the state folder of the server that commands address.
func (d Dir) Active() Dir {
	if d.HasLab() {
		return d.LabServer()
	}

	return d
}
