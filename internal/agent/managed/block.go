package managed

import (
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/nofollow"
)

// keyBlock is the marked lines in one user's authorized_keys.
type keyBlock struct {
	user, path string
	owner      nofollow.Access
	keys       []string
}

// into returns the content with this block in it, or with none if there are no keys.
// A new block comes first, where it needs no line break added to what was there.
func (b keyBlock) into(content string) string {
	var (
		begin = "# BEGIN Hostler's keys for " + b.user + ". Changes up to END are undone."
		end   = "# END Hostler's keys for " + b.user + "."

		lines = slices.Collect(strings.Lines(content))
		rest  []string
		place = -1
	)

	for index := 0; index < len(lines); index++ {
		line := strings.TrimSpace(lines[index])
		if line != begin && line != end {
			rest = append(rest, lines[index])

			continue
		}

		if line == begin {
			index += b.extent(lines[index+1:], begin, end)
		} else {
			// The block has lost its first line.
			for len(rest) > max(place, 0) && b.has(rest[len(rest)-1]) {
				rest = rest[:len(rest)-1]
			}
		}

		if place < 0 {
			place = len(rest)
		}
	}

	if len(b.keys) > 0 {
		rest = slices.Insert(rest, max(place, 0), begin+"\n"+strings.Join(b.keys, "\n")+"\n"+end+"\n")
	}

	return strings.Join(rest, "")
}

// extent counts the lines of a block after its first. Without an end, it takes only the keys that are known to be ours.
func (b keyBlock) extent(lines []string, begin, end string) int {
	next := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == begin || strings.TrimSpace(line) == end })
	if next >= 0 && strings.TrimSpace(lines[next]) == end {
		return next + 1
	}

	count := 0
	for count < len(lines) && b.has(lines[count]) {
		count++
	}

	return count
}

func (b keyBlock) has(line string) bool { return slices.Contains(b.keys, strings.TrimSpace(line)) }
