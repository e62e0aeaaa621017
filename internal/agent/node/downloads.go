package node

import (
	"context"
	"sync"

	"hostler.dev/hostler/internal/agent/journal"
)

// downloads fetches artifacts in the background, in order, while the steps use those that have arrived.
type downloads struct {
	results map[journal.Artifact]func() (string, error)
	workers sync.WaitGroup
}

func (n *Node) download(ctx context.Context, artifacts []journal.Artifact) *downloads {
	all := &downloads{results: map[journal.Artifact]func() (string, error){}}
	queue := make(chan journal.Artifact, len(artifacts))

	for _, artifact := range artifacts {
		all.results[artifact] = sync.OnceValues(func() (string, error) {
			if err := ctx.Err(); err != nil {
				return "", err
			}

			return n.Cache.Fetch(ctx, artifact)
		})
		queue <- artifact
	}

	close(queue)

	for range parallelFetches {
		all.workers.Go(func() {
			for artifact := range queue {
				_, _ = all.path(artifact) // The step that needs the artifact gets the same result.
			}
		})
	}

	return all
}

// path waits for an artifact and returns its checked copy.
func (d *downloads) path(artifact journal.Artifact) (string, error) {
	return d.results[artifact]()
}

// wait returns once nothing writes to the cache any more.
func (d *downloads) wait() {
	d.workers.Wait()
}
