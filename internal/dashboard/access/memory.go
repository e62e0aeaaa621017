package access

import (
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
)

const memoryLife = 10 * time.Second

// memory saves asking the same question for each file and each view of a page. It keeps no error.
type memory[Key comparable, Answer any] struct {
	answers *cache.Expiring
}

func (m *memory[Key, Answer]) init(clock clock.Clock) {
	m.answers = cache.NewExpiringWithClock(clock)
}

func (m *memory[Key, Answer]) recall(key Key, ask func() (Answer, error)) (Answer, error) {
	stored, _ := m.answers.Get(key)
	if answer, known := stored.(Answer); known {
		return answer, nil
	}

	answer, err := ask()
	if err == nil {
		m.answers.Set(key, answer, memoryLife)
	}

	return answer, err
}
