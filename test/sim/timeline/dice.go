package timeline

import (
	"math/rand/v2"
	"time"
)

// Dice are the one source of chance.
type Dice struct{ *rand.Rand }

// Chance is true with a probability.
func (d Dice) Chance(probability float64) bool { return probability > 0 && d.Float64() < probability }

// Between returns a duration from low up to high.
func (d Dice) Between(low, high time.Duration) time.Duration {
	return low + time.Duration(d.Int64N(int64(high-low)+1))
}

// Upto returns a duration of at most high, of which each order of magnitude down to a thousandth is as likely.
func (d Dice) Upto(high time.Duration) time.Duration {
	high >>= d.IntN(10)

	return d.Between(high/2, high)
}

// Read implements io.Reader.
func (d Dice) Read(bytes []byte) (int, error) {
	for i := range bytes {
		bytes[i] = byte(d.Uint32())
	}

	return len(bytes), nil
}

// Pick returns one of the choices, or the zero value if there is none.
func Pick[T any](dice Dice, choices ...T) (choice T) {
	if len(choices) > 0 {
		choice = choices[dice.IntN(len(choices))]
	}

	return choice
}
