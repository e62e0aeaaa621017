package agent_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

const (
	joinToken = "abcdef.0123456789abcdef"
	caKeyBody = "bm90IGEgcmVhbCBrZXk"
	caKeyFile = "/etc/kubernetes/pki/ca.key"
)

var (
	programNames = []string{"kubeadm", "kubelet", "containerd", "containerd-shim-runc-v2", "ctr", "runc"}
	pluginNames  = []string{"bridge", "portmap"}
	imageNames   = []string{"example.test/pause:1", "example.test/proxy:1"}
)

func contentOf(name string) string {
	return "the bundle's " + name
}

func digestOf(name string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(contentOf(name))))
}

func artifacts(names []string) []*wire.Artifact {
	var list []*wire.Artifact
	for _, name := range names {
		list = append(list, &wire.Artifact{Name: name, Digest: digestOf(name), Size: int64(len(contentOf(name)))})
	}

	return list
}

func installOrder(counter uint64, claimID string) *wire.Assignment {
	return &wire.Assignment{Epoch: 1, Counter: counter, Order: &wire.Assignment_Node{Node: &wire.Node{
		ClaimId: claimID,
		Install: &wire.Install{
			KubernetesVersion: "v1.36.3", SandboxImage: imageNames[0], Flannel: true,
			Programs: artifacts(programNames), CniPlugins: artifacts(pluginNames), Images: artifacts(imageNames),
		},
	}}}
}

func joinOrder(counter uint64, claimID string) *wire.Assignment {
	order := installOrder(counter, claimID)
	order.GetNode().Bootstrap = &wire.Bootstrap{
		ClaimId: claimID, Action: wire.Bootstrap_ACTION_JOIN, KubeadmConfig: []byte("tlsBootstrapToken: " + joinToken),
		Files: []*wire.File{{Path: "/etc/kubernetes/discovery.conf", Content: []byte("token: " + joinToken)}},
	}

	return order
}

func initOrder(counter uint64, claimID string) *wire.Assignment {
	key := "-----BEGIN EC PRIVATE KEY-----\n" + caKeyBody + "\n-----END EC PRIVATE KEY-----"

	order := installOrder(counter, claimID)
	order.GetNode().ControlPlane = true
	order.GetNode().Bootstrap = &wire.Bootstrap{
		ClaimId: claimID, Action: wire.Bootstrap_ACTION_INIT, KubeadmConfig: []byte("token: " + joinToken),
		Files: []*wire.File{
			{Path: caKeyFile, Content: []byte(key)},
			{Path: "/etc/kubernetes/audit.yaml", Mode: 0o644, Content: []byte("the cluster's policy")},
		},
	}

	return order
}

func memberOrder(counter uint64, claimID string) *wire.Assignment {
	order := joinOrder(counter, claimID)
	node := order.GetNode()
	node.ControlPlane, node.Member = true, &wire.Member{ApiPort: 6443}
	node.Bootstrap.Files = append(node.Bootstrap.Files, initOrder(counter, claimID).GetNode().GetBootstrap().GetFiles()...)

	return order
}

func quarantineOrder(counter uint64, claimID string) *wire.Assignment {
	return &wire.Assignment{
		Epoch: 1, Counter: counter, Order: &wire.Assignment_Quarantine{Quarantine: &wire.Quarantine{ClaimId: claimID}},
	}
}

func releaseOrder(counter uint64, claimID string) *wire.Assignment {
	return &wire.Assignment{
		Epoch: 1, Counter: counter, Order: &wire.Assignment_Release{Release: &wire.Release{ClaimId: claimID}},
	}
}

// blobs serves the bundle's files.
type blobs struct {
	mutex sync.Mutex
	// wrong names a file that is served with other content of the same size.
	wrong  string
	served int
}

func (b *blobs) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	b.mutex.Lock()
	defer b.mutex.Unlock()

	names := slices.Concat(programNames, pluginNames, imageNames)

	index := slices.IndexFunc(names, func(name string) bool { return digestOf(name) == path.Base(request.URL.Path) })
	if index < 0 {
		http.NotFound(response, request)

		return
	}

	content := []byte(contentOf(names[index]))
	if names[index] == b.wrong {
		slices.Reverse(content)
	}

	b.served++
	_, _ = response.Write(content)
}

// Do answers without a network.
func (b *blobs) Do(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	b.ServeHTTP(recorder, request)

	return recorder.Result(), nil
}

func phaseOf(record journal.Journal) journal.Phase {
	if record.Claim == nil {
		return ""
	}

	return record.Claim.Phase
}
