package plan

import (
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/internal/providerid"
)

// Index leads from a provider ID to its Machine, pool and Node in constant time. It asks nothing of a Node but that ID, so it
// also finds a machine that has none.
type Index struct {
	entries map[string]*Entry
}

// Entry is what carries one provider ID.
type Entry struct {
	// Either may be nil.
	Machine *Machine
	Node    *corev1.Node
	// Duplicate says that several machines or Nodes have the ID, so that nothing may be concluded from it.
	Duplicate bool
}

// NewIndex leaves out what has no provider ID.
func NewIndex(pools []*Pool, nodes []*corev1.Node) Index {
	index := Index{entries: make(map[string]*Entry, len(nodes))}

	for _, pool := range pools {
		for _, machine := range pool.Machines {
			entry := index.enter(machine.Spec.ProviderID)
			entry.Machine, entry.Duplicate = machine, entry.Machine != nil
		}
	}

	for _, node := range nodes {
		entry := index.enter(node.Spec.ProviderID)
		entry.Node, entry.Duplicate = node, entry.Duplicate || entry.Node != nil
	}

	return index
}

func (i Index) enter(providerID string) *Entry {
	key := providerid.Key(providerID)

	entry := i.entries[key]
	if entry == nil {
		entry = &Entry{}
	}

	if key != "" {
		i.entries[key] = entry
	}

	return entry
}

// Find takes any spelling of an ID. The entry is empty if nothing has it.
func (i Index) Find(providerID string) Entry {
	if entry := i.entries[providerid.Key(providerID)]; entry != nil {
		return *entry
	}

	return Entry{}
}
