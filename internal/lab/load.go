package lab

import (
	"context"
	"errors"
	"fmt"
	"os"

	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/image"
)

// Load makes the images in an archive pullable under their own names, on every host that the lab has or will have.
func (l *Lab) Load(ctx context.Context, path string) error {
	if _, err := l.client.Status(ctx); err != nil {
		return err
	}

	scratch, err := os.MkdirTemp(l.dir.Lab(), "load-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	images, err := image.ReadArchive(path, scratch)
	if err == nil && len(images) == 0 {
		err = errors.New("it holds no image")
	}

	if err != nil {
		return fmt.Errorf("cannot load %s: %w", path, err)
	}

	for _, named := range images {
		if err := image.Push(ctx, control.Transport(l.dir.Lab()), named); err != nil {
			return fmt.Errorf("cannot load %s: %w", path, err)
		}

		l.say("Loaded %s", named.Name)
	}

	return nil
}
