package embedded

import (
	"context"
	"fmt"
	"net/url"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

const (
	etcdSocket = "etcd.sock"
	etcdQuota  = 8 << 30
)

func (f *folder) etcdURL() url.URL { return url.URL{Scheme: "unix", Path: f.socket(etcdSocket)} }

// startEtcd runs a single member that listens on one socket inside the folder and on no port.
func (p *Plane) startEtcd(ctx context.Context, folder *folder) error {
	logging := zap.NewProductionConfig()
	logging.Level.SetLevel(zap.DPanicLevel)

	logger, err := logging.Build()
	if err != nil {
		return err
	}

	config := embed.NewConfig()
	config.Dir = folder.path(etcdFolder)
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(logger)
	config.ListenClientUrls = []url.URL{folder.etcdURL()}
	config.AdvertiseClientUrls = []url.URL{{Scheme: "unix", Host: "etcd:0"}}
	config.ListenPeerUrls = nil
	config.EnableGRPCGateway = false
	config.QuotaBackendBytes = etcdQuota
	config.WatchProgressNotifyInterval = bookmarkInterval

	// A lone member has nobody to wait for, and nobody who needs its old log entries.
	config.TickMs, config.ElectionMs = 20, 200
	config.SnapshotCount, config.SnapshotCatchUpEntries = 2000, 100

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}

	p.stops = append(p.stops, etcd.Close)

	select {
	case <-etcd.Server.ReadyNotify():
	case err := <-etcd.Err():
		return err
	case <-ctx.Done():
		return ctx.Err()
	}

	go func() {
		<-etcd.Server.StopNotify()
		p.failed <- fmt.Errorf("etcd stopped; check the disk that holds %s", config.Dir)
	}()

	return nil
}
