// Command hostler-agent runs on every host that Hostler manages.
package main

import (
	"os"

	"hostler.dev/hostler/internal/agent/command"
)

func main() {
	os.Exit(command.Main())
}
