package scaling

import (
	"strconv"
	"strings"
)

// Wish is an instance that an EC2 pool has grown for. Its name stands in the pool's record where that of a host would.
type Wish struct {
	Pool, InstanceType, Zone string
	// Number tells it from others like it.
	Number int
}

// String returns its name, which no Host can have.
func (w Wish) String() string {
	return strings.Join([]string{w.Pool, w.InstanceType, w.Zone, strconv.Itoa(w.Number)}, "/")
}

// ParseWish reads a name. It returns the zero Wish for any other text.
func ParseWish(name string) Wish {
	if parts := strings.Split(name, "/"); len(parts) == 4 {
		if number, err := strconv.Atoi(parts[3]); err == nil {
			return Wish{Pool: parts[0], InstanceType: parts[1], Zone: parts[2], Number: number}
		}
	}

	return Wish{}
}
