// Package bundle describes and stores everything that a node needs for one Kubernetes version on one
// architecture: programs, CNI plugins and images.
//
// A store is a folder:
//
//	format                          the layout's version
//	manifests/v1.36.3-amd64.json    one per version and architecture
//	blobs/sha256/<hex>              content, named by its digest and never changed
//
// A manifest appears by rename, and only after all of its blobs are on disk. Blobs are never removed,
// so readers need no lock and a host can finish a download while its bundle is being replaced.
//
// The packages below this one make bundles and move them. This one stays light, as the server imports it.
package bundle
