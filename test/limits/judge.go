package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	// slack is how much dearer than in proportion an input at the limit may be than a tenth of it. Quadratic cost is 10.
	slack = 3
	// quickly is the CPU time that a refusal may take beyond twice that of an input at the limit.
	quickly = time.Second
	// longestRefusal keeps an error from repeating its input.
	longestRefusal = 8 * kibibyte
)

// judge prints the table, and counts its misses.
type judge struct {
	site   site
	missed int
}

// row is one line of the table.
type row struct {
	cpu, cpuGrowth, byteGrowth, far string
	peak                            int
	misses                          []string
}

func (r *row) missf(format string, arguments ...any) {
	r.misses = append(r.misses, fmt.Sprintf(format, arguments...))
}

func (j *judge) try(ctx context.Context, tried limit) {
	var line row

	whole := j.grow(ctx, tried, "", &line)
	allowed := 2*whole + quickly

	j.refuse(ctx, tried, order{Size: tried.size + 1}, tried.refusal, allowed, &line)
	j.refuse(ctx, tried, order{Size: 100 * tried.size, Far: true}, tried.refusal, allowed, &line)
	j.print(tried.name, amount(tried.size), tried.memoryCap(), line)

	for _, each := range tried.shapes {
		var line row

		j.grow(ctx, tried, each.name, &line)
		j.print("  as "+each.name, "", tried.memoryCap(), line)
	}

	for _, each := range tried.bombs {
		var line row

		j.refuse(ctx, tried, order{Variant: each.name, Far: true}, each.refusal, allowed, &line)
		j.print("  bomb: "+each.name, "", tried.memoryCap(), line)
	}
}

// grow compares an input at the limit with a tenth of it, and returns the CPU time of the first.
func (j *judge) grow(ctx context.Context, tried limit, variant string, line *row) time.Duration {
	at := func(size int) (outcome, bool) {
		result, ended := j.observe(ctx, tried, order{Variant: variant, Size: size, Repeat: !tried.number}, line)
		if variant == "" && result.Refusal != "" {
			line.missf("at %d: refused: %.300s", size, result.Refusal)
		}

		return result, ended
	}

	whole, ended := at(tried.size)
	if !ended {
		return 0
	}

	if line.cpu = milliseconds(whole.CPU); tried.number {
		return whole.CPU
	}

	size := max(tried.size/10, 1)

	if tenth, ended := at(size); ended {
		growth := func(what string, large, small float64) string {
			if most := slack * float64(tried.size) / float64(size); large > most*small {
				line.missf("%s grow by more than %.0f times", what, most)
			}

			return fmt.Sprintf("%.1f", large/small)
		}

		line.cpuGrowth = growth("seconds of CPU", float64(whole.CPU), float64(tenth.CPU))
		if !tried.served {
			line.byteGrowth = growth("allocated bytes", float64(whole.Allocated), float64(tenth.Allocated))
		}
	}

	return whole.CPU
}

func (j *judge) refuse(ctx context.Context, tried limit, given order, refusal string, allowed time.Duration, line *row) {
	result, ended := j.observe(ctx, tried, given, line)

	switch {
	case !ended:
		return
	case result.Refusal == "":
		line.missf("%s: accepted", given)
	case !strings.Contains(result.Refusal, refusal):
		line.missf("%s: the refusal lacks %q: %.300s", given, refusal, result.Refusal)
	case result.CPU > allowed:
		line.missf("%s: the refusal took %s", given, milliseconds(result.CPU))
	}

	if given.Far {
		line.far = milliseconds(result.CPU)
	}
}

func (j *judge) observe(ctx context.Context, tried limit, given order, line *row) (result outcome, ended bool) {
	given.Site = j.site

	result, err := tried.run(ctx, given)
	if line.peak = max(line.peak, result.Peak); err != nil {
		line.missf("%s: %v", given, err)
	} else if len(result.Refusal) > longestRefusal {
		line.missf("%s: the refusal has %d bytes", given, len(result.Refusal))
	}

	return result, err == nil
}

func (o order) String() string {
	if o.Far {
		return "far past"
	}

	return "at " + strconv.Itoa(o.Size)
}

func (j *judge) print(name, size string, memory int, line row) {
	verdict := "ok"
	if len(line.misses) > 0 {
		verdict = "MISSED\n      " + strings.Join(line.misses, "\n      ")
		j.missed++
	}

	peak := fmt.Sprintf("%d/%d M", line.peak/mebibyte, memory/mebibyte)
	fmt.Printf(rowFormat, name, size, line.cpu, line.cpuGrowth, line.byteGrowth, peak, line.far, verdict)
}

func milliseconds(span time.Duration) string { return fmt.Sprintf("%.1f ms", span.Seconds()*1000) }

func amount(size int) string {
	for i, prefix := range []string{"Gi", "Mi", "Ki"} {
		if unit := gibibyte >> (10 * i); size%unit == 0 {
			return fmt.Sprintf("%d %s", size/unit, prefix)
		}
	}

	return strconv.Itoa(size)
}
