package main

import (
	"fmt"
	"io"
	"strings"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// trial gives one input to the product, and returns its refusal. It can be repeated.
type trial func() error

// input prepares a trial of a size. What that takes is not measured.
type input func(size int) trial

// limit is one row. Its size is the documented one, and never the product's constant.
type limit struct {
	name string
	size int
	// refusal is the part of the error that names the limit.
	refusal string
	input   input
	// far, if set, takes the place of an input of a hundred times the size.
	far func() trial
	// shapes are the dearest inputs of the same size. They may be refused.
	shapes []shape
	// bombs are within the size, and would grow far past it.
	bombs []bomb

	// memory is the cap, if that is not the default.
	memory int
	// served says that it needs the server.
	served bool
	// number says that the size is a value, and no amount of input, so that no cost can grow with it.
	number bool
}

type shape struct {
	name  string
	input input
}

type bomb struct {
	name, refusal string
	prepare       func() trial
}

// must ends the probe if its input cannot be made, which counts as a miss.
func must[T any](value T, err error) T {
	check(err)

	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func letters(size int) string { return strings.Repeat("x", size) }

// fill returns a text of exactly the size: the head, as many items as fit, spaces, and the tail. An item's %d is its number.
func fill(size int, head, item, tail string) string {
	var text strings.Builder

	text.Grow(size)
	text.WriteString(head)

	for number, next, numbered := 0, item, strings.Contains(item, "%d"); ; number++ {
		if numbered {
			next = fmt.Sprintf(item, number)
		}

		if room := size - text.Len() - len(tail); room < len(next) {
			text.WriteString(strings.Repeat(" ", room) + tail)

			return text.String()
		}

		text.WriteString(next)
	}
}

// many returns so many items, each made of its number.
func many[T any](count int, item func(name string) T) []T {
	items := make([]T, count)
	for i := range items {
		items[i] = item(fmt.Sprintf("n%d", i))
	}

	return items
}

// cycle is a text that comes again without end.
type cycle struct {
	text []byte
	at   int
}

func endless(head, repeated string) io.Reader {
	return io.MultiReader(strings.NewReader(head), &cycle{text: []byte(strings.Repeat(repeated, 1+4096/len(repeated)))})
}

func (c *cycle) Read(into []byte) (int, error) {
	count := copy(into, c.text[c.at:])
	c.at = (c.at + count) % len(c.text)

	return count, nil
}
