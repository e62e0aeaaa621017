package timeline

import "time"

type entry struct {
	at    time.Duration
	order uint64
	step  func()
}

// queue is a binary heap. That of the standard library would allocate for every step.
type queue struct {
	entries []entry
	pushed  uint64
}

func (q *queue) before(a, b int) bool {
	first, second := &q.entries[a], &q.entries[b]

	return first.at < second.at || first.at == second.at && first.order < second.order
}

func (q *queue) push(at time.Duration, step func()) {
	q.pushed++
	q.entries = append(q.entries, entry{at: at, order: q.pushed, step: step})

	for child := len(q.entries) - 1; child > 0 && q.before(child, (child-1)/2); child = (child - 1) / 2 {
		q.entries[child], q.entries[(child-1)/2] = q.entries[(child-1)/2], q.entries[child]
	}
}

func (q *queue) pop() entry {
	first, last := q.entries[0], len(q.entries)-1
	q.entries[0] = q.entries[last]
	q.entries = q.entries[:last]

	for parent, child := 0, 1; child < last; parent, child = child, 2*child+1 {
		if child+1 < last && q.before(child+1, child) {
			child++
		}

		if !q.before(child, parent) {
			break
		}

		q.entries[child], q.entries[parent] = q.entries[parent], q.entries[child]
	}

	return first
}
