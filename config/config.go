// Package config holds the generated manifests that the server installs.
package config

import "embed"

// Manifests holds Hostler's CustomResourceDefinitions under crd/, and under capi/ those of
// Cluster API with its webhook configurations.
//
//go:embed crd/*.yaml capi/*.yaml
var Manifests embed.FS
