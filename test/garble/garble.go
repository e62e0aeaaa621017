// Package garble damages valid input for property tests, in the same way for the same seed.
package garble

import (
	"math/rand/v2"
	"slices"
)

// telling are bytes that mean something to one parser or another.
const telling = "\x00\n\r\t \"'*&!:,.-/\\{}[]%#019aZ\x7f\x80\xff"

// Seeded returns the generator for one seed.
func Seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

// Text returns from least to most characters of an alphabet.
func Text(random *rand.Rand, alphabet string, least, most int) string {
	characters, text := []rune(alphabet), make([]rune, least+random.IntN(most-least+1))
	for i := range text {
		text[i] = characters[random.IntN(len(characters))]
	}

	return string(text)
}

// Bytes returns a copy with one to three changes.
func Bytes(random *rand.Rand, valid []byte) []byte {
	changed := slices.Clone(valid)

	for left := 1 + random.IntN(3); left > 0 && len(changed) > 0; left-- {
		at := random.IntN(len(changed))
		end := min(at+1+random.IntN(32), len(changed))

		switch random.IntN(8) {
		case 0, 1:
			changed[at] ^= 1 << random.IntN(8)
		case 2, 3:
			changed[at] = telling[random.IntN(len(telling))]
		case 4:
			changed = slices.Insert(changed, at, telling[random.IntN(len(telling))])
		case 5:
			changed = slices.Delete(changed, at, end)
		case 6:
			changed = slices.Insert(changed, random.IntN(len(changed)), slices.Clone(changed[at:end])...)
		default:
			changed = changed[:at]
		}
	}

	return changed
}
