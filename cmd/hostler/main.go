// Command hostler is Hostler's server and its command line.
package main

import (
	"os"

	"hostler.dev/hostler/internal/cli"
	"hostler.dev/hostler/internal/cli/servercmd"
)

func main() {
	os.Exit(cli.Main(servercmd.New))
}
