package cloud

import (
	"maps"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// faultLife is less than FaultPause, so that a pass which comes back after that asks again.
const faultLife = FaultPause / 2

// memo keeps answers for a while, and faults too, so that many machines with one mistake make one call.
// No lock is held during a call: two passes that miss at once both ask.
type memo[K comparable, V any] struct {
	mutex   sync.Mutex
	entries map[K]remembered[V]
}

type remembered[V any] struct {
	value V
	err   error
	until time.Time
}

func (m *memo[K, V]) get(clock clock.PassiveClock, key K, life time.Duration, ask func() (V, error)) (V, error) {
	if entry, known := m.peek(key, clock.Now()); known {
		return entry.value, entry.err
	}

	value, err := ask()
	if err != nil {
		life = min(life, faultLife)
	}

	if now := clock.Now(); err == nil || !FaultOf(err).Done() {
		m.put(key, remembered[V]{value, err, now.Add(life)}, now)
	}

	return value, err
}

func (m *memo[K, V]) peek(key K, now time.Time) (remembered[V], bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	entry := m.entries[key]

	return entry, now.Before(entry.until)
}

func (m *memo[K, V]) put(key K, entry remembered[V], now time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	if m.entries == nil {
		m.entries = map[K]remembered[V]{}
	}

	maps.DeleteFunc(m.entries, func(_ K, other remembered[V]) bool { return !now.Before(other.until) })
	m.entries[key] = entry
}
