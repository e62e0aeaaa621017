package lab

import (
	"context"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/control"
)

// Forward returns a "127.0.0.1:PORT" on the machine that leads to target, such as "10.77.0.11:6443", until the
// lab goes down. The same target always gets the same port. Addresses outside the lab are refused.
func Forward(ctx context.Context, dir home.Dir, target string) (local string, err error) {
	return control.Client{Folder: dir.Lab()}.Forward(ctx, target)
}
