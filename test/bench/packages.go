package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"regexp"
	"strconv"
)

var readsPattern = regexp.MustCompile(`(\S+) reads/min`)

// goBench runs the benchmarks that need a package's own test rig.
func goBench(ctx context.Context, folder, times string) (string, error) {
	arguments := []string{"test", "-vet=off", "-ldflags", "-s -w", "-run", "^$", "-bench", ".", "-benchtime", times, folder}

	output, err := exec.CommandContext(ctx, "go", arguments...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("the benchmarks of %s: %w\n%s", folder, err, output)
	}

	return string(output), nil
}

func measureAWS(ctx context.Context, taken *figures, _ order) error {
	output, err := goBench(ctx, "./test/aws", "1x")
	if err != nil {
		return err
	}

	match := readsPattern.FindStringSubmatch(output)
	if match == nil {
		return fmt.Errorf("no count of reads in:\n%s", output)
	}

	reads, err := strconv.ParseFloat(match[1], 64)
	taken.awsReads.add(reads)

	return err
}

// measureDashboard has no line in the table. docs/dashboard.md has its figures.
func measureDashboard(ctx context.Context, _ *figures, _ order) error {
	output, err := goBench(ctx, "./internal/dashboard", "10x")
	log.Print(output)

	return err
}
