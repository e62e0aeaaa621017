package firewall

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	acceptVerdict = -2
	returnVerdict = -5
)

// chain is a chain of the table "filter". Each rule names the chain it jumps to, or is "accept" or "count".
type chain struct {
	name  string
	rules []string
}

// builtIn has the chains of "filter", in the order of their hooks, which start at 1.
var builtIn = []string{"INPUT", "FORWARD", "OUTPUT"}

// compile lays chains out as iptables does. The built-in ones come first.
func compile(empty legacyTable, chains []chain) legacyTable {
	table := legacyTable{family: empty.family, info: empty.info}
	table.info.Size = 0
	starts, jumps := map[string]uint32{}, map[int]string{}

	for hook, chain := range chains {
		if hook < len(builtIn) {
			table.info.HookEntry[hook+1] = table.info.Size
		} else {
			table.put("ERROR", []byte(chain.name), 32)
		}

		starts[chain.name] = table.info.Size

		for _, rule := range chain.rules {
			jumps[len(table.entries)] = rule
			table.putVerdict(acceptVerdict)
		}

		if hook < len(builtIn) {
			table.info.Underflow[hook+1] = table.info.Size
			table.putVerdict(acceptVerdict)
		} else {
			table.putVerdict(returnVerdict)
		}
	}

	table.put("ERROR", []byte("ERROR"), 32)

	for index, rule := range jumps {
		content := table.entries[index].content
		starts["count"] = table.entries[index+1].offset

		if target, jumps := starts[rule]; jumps {
			binary.NativeEndian.PutUint32(content[len(content)-8:], target)
		}
	}

	return table
}

func (t *legacyTable) putVerdict(verdict int32) {
	t.put("", binary.NativeEndian.AppendUint32(nil, uint32(verdict)), 8)
}

// put adds an entry that matches every packet, and has counted seven.
func (t *legacyTable) put(target string, data []byte, room int) {
	targetAt := t.family.countersAt + counterBytes
	content := make([]byte, targetAt+targetDataAt+room)

	binary.NativeEndian.PutUint16(content[t.family.offsetsAt:], uint16(targetAt))
	binary.NativeEndian.PutUint16(content[t.family.offsetsAt+2:], uint16(len(content)))
	binary.NativeEndian.PutUint64(content[t.family.countersAt:], 7)
	binary.NativeEndian.PutUint16(content[targetAt:], uint16(targetDataAt+room))
	copy(content[targetAt+targetNameAt:], target)
	copy(content[targetAt+targetDataAt:], data)

	t.entries = append(t.entries, legacyEntry{offset: t.info.Size, content: content})
	t.info.Size += uint32(len(content))
	t.info.Entries = uint32(len(t.entries))
}

// load puts chains into the kernel.
func load(t *testing.T, family legacyFamily, chains []chain) {
	t.Helper()

	require.NoError(t, visitLegacyTable(family, "filter", func(socket int, old legacyTable) error {
		return replaceTable(socket, compile(old, chains), old.info.Entries)
	}))
}

func read(t *testing.T, family legacyFamily) (found legacyTable) {
	t.Helper()

	require.NoError(t, visitLegacyTable(family, "filter", func(_ int, table legacyTable) error {
		found = table

		return nil
	}))

	return found
}

// randomChains returns a ruleset without loops, and the same with nothing of Kubernetes' in it.
func randomChains(random *rand.Rand) (mixed, owners []chain) {
	custom := []string{"KUBE-SERVICES", "KUBE-SVC-1", "FLANNEL-FWD", "CNI-1", "fail2ban", "office", "KUBE-MINE"}
	random.Shuffle(len(custom), func(a, b int) { custom[a], custom[b] = custom[b], custom[a] })

	foreign := func(name string) bool { return strings.Contains(name, "-") && name != "KUBE-MINE" }
	names := slices.Concat(builtIn, custom)

	for index, name := range names {
		targets := slices.Concat(names[max(index+1, len(builtIn)):], []string{"accept", "count"})

		rules := make([]string, random.IntN(5))
		for position := range rules {
			rules[position] = targets[random.IntN(len(targets))]
		}

		mixed = append(mixed, chain{name, rules})
		if !foreign(name) {
			owners = append(owners, chain{name, slices.DeleteFunc(slices.Clone(rules), foreign)})
		}
	}

	return mixed, owners
}

func TestLegacyTableEndsAsIfKubernetesHadNeverWrittenToIt(t *testing.T) {
	for _, family := range legacyFamilies {
		load(t, family, []chain{{name: "INPUT"}, {name: "FORWARD"}, {name: "OUTPUT"}, {name: "KUBE-MINE"}})

		baseline, err := Survey()
		require.NoError(t, err)

		for seed := range uint64(25) {
			mixed, owners := randomChains(rand.New(rand.NewPCG(seed, 0)))

			load(t, family, owners)
			expected := read(t, family)

			load(t, family, mixed)
			require.NoError(t, Clean(baseline), "seed %d", seed)
			require.Equal(t, expected, read(t, family), "seed %d: %v", seed, mixed)
		}
	}
}
