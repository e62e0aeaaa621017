package worklog

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// minHiddenBytes keeps a word such as "true" in a secret file from being blanked everywhere.
const minHiddenBytes = 6

// hidden is text that no pattern would know for a secret.
type hidden struct {
	mutex    sync.Mutex
	texts    map[string]bool
	replacer *strings.Replacer
}

// Hide keeps a file's lines, and the values on them, out of what programs are quoted as saying from now on.
func (l *Log) Hide(content []byte) {
	l.hidden.mutex.Lock()
	defer l.hidden.mutex.Unlock()

	if l.hidden.texts == nil {
		l.hidden.texts = map[string]bool{}
	}

	for line := range strings.Lines(string(content)) {
		for _, text := range []string{line, line[strings.IndexAny(line, "=: \t")+1:]} {
			if text = strings.Trim(text, " \t\r\n\"',=:"); len(text) >= minHiddenBytes && !l.hidden.texts[text] {
				l.hidden.texts[text], l.hidden.replacer = true, nil
			}
		}
	}
}

// Redact removes what was hidden, and all that the function of this name does.
func (l *Log) Redact(text string) string {
	l.hidden.mutex.Lock()
	defer l.hidden.mutex.Unlock()

	if l.hidden.replacer == nil {
		var pairs []string

		// The longest goes first, so that none is left half hidden by one that it begins with.
		for _, secret := range slices.SortedFunc(maps.Keys(l.hidden.texts), func(a, b string) int { return len(b) - len(a) }) {
			pairs = append(pairs, secret, redacted)
		}

		l.hidden.replacer = strings.NewReplacer(pairs...)
	}

	return Redact(l.hidden.replacer.Replace(text))
}
