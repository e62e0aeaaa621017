// Command release packs built programs as tarballs, deb and rpm packages and an OCI image, and lists the checksums of the output folder.
//
// What it writes depends only on those programs, the licence and its flags.
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"time"
)

func main() {
	var (
		settings release

		architectures = flag.String("arches", "amd64 arm64", "the server's architectures")
		agents        = flag.String("agents", "amd64 arm64", "those of the agents, which go beside every server")
		formats       = flag.String("formats", "tarball deb rpm image", "what to write")
		seconds       = flag.Int64("time", 0, "the time of every file, in seconds since 1970")
	)

	flag.StringVar(&settings.version, "version", "", "what git describe says")
	flag.StringVar(&settings.programs, "programs", "bin", "the folder of the built programs")
	flag.StringVar(&settings.licence, "licence", "LICENSE", "the licence's file")
	flag.StringVar(&settings.output, "output", "dist", "the folder to write to")
	flag.StringVar(&settings.image, "image", "localhost/hostler", "the image's name, without a tag")
	flag.Parse()

	settings.architectures, settings.agents = strings.Fields(*architectures), strings.Fields(*agents)
	settings.formats, settings.time = strings.Fields(*formats), time.Unix(*seconds, 0).UTC()

	sums, err := settings.write()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}

	fmt.Print(sums)
}
