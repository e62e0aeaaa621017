package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// keptFiles are those beside etcd's data that a start cannot make again.
var keptFiles = []string{formatFile, authorityFile, serviceAccountFile}

// Copy reads the plane that runs on a folder, in this process or in another. The snapshot is etcd's, and has to be closed.
func Copy(ctx context.Context, path string) (files map[string][]byte, snapshot io.ReadCloser, err error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}

	opened := &folder{handle: handle}
	defer opened.close()

	files = map[string][]byte{}

	for _, name := range keptFiles {
		if files[name], err = os.ReadFile(opened.path(name)); err != nil {
			return nil, nil, err
		}
	}

	connection, err := grpc.NewClient("passthrough:///etcd", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", opened.socket(etcdSocket))
		}))
	if err != nil {
		return nil, nil, err
	}

	stream, err := pb.NewMaintenanceClient(connection).Snapshot(ctx, &pb.SnapshotRequest{})
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("the etcd in %s does not answer: %w", path, err), connection.Close())
	}

	return files, &snapshotReader{Closer: connection, stream: stream}, nil
}

type snapshotReader struct {
	io.Closer

	stream pb.Maintenance_SnapshotClient
	left   []byte
}

func (r *snapshotReader) Read(into []byte) (int, error) {
	for len(r.left) == 0 {
		piece, err := r.stream.Recv()
		if err != nil {
			return 0, err
		}

		r.left = piece.Blob
	}

	count := copy(into, r.left)
	r.left = r.left[count:]

	return count, nil
}
