package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/cloud"
	"hostler.dev/hostler/internal/lab/cloud/moto"
	"hostler.dev/hostler/internal/lab/cloud/nlb"
	"hostler.dev/hostler/internal/lab/cloud/query"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/network"
)

const (
	healthInterval = time.Second
	settleInterval = 250 * time.Millisecond
)

var (
	awsURL = "http://" + network.AWS.String()

	// awsDurations are long enough for a caller to meet each passing state.
	awsDurations = cloud.Durations{
		Boot: time.Second, Shutdown: time.Second, NATGateway: 2 * time.Second, Balancer: 2 * time.Second, MaxDraining: 5 * time.Second,
	}
)

// emulation is the lab's AWS.
type emulation struct {
	front *cloud.Front
	fleet *nlb.Fleet
}

// ServerEnvironment is Environment for the lab's server. With AWS it leads to that, and has none of the caller's AWS settings.
func ServerEnvironment(dir home.Dir, withAWS bool) []string {
	environment := Environment(dir.LabServer())
	if !withAWS {
		return environment
	}

	environment = slices.DeleteFunc(environment, func(variable string) bool { return strings.HasPrefix(variable, "AWS_") })

	return slices.Concat(environment, query.Credentials(), []string{"AWS_ENDPOINT_URL=" + awsURL})
}

// addAWS starts the emulation unless it runs, and then restarts a server that is running without it.
func (s *supervisor) addAWS(ctx context.Context, _ control.Nothing) (control.AWS, error) {
	s.addingAWS.Lock()
	defer s.addingAWS.Unlock()

	if s.aws.Load() == nil {
		if err := s.startAWS(ctx); err != nil {
			return control.AWS{}, err
		}

		// An interruption must not leave the server off, or ignorant of AWS.
		if server := s.find(control.ServerName); server != nil && server.running() != nil {
			if err := errors.Join(server.kill(context.WithoutCancel(ctx)), server.start(ctx)); err != nil {
				return control.AWS{}, err
			}
		}
	}

	return s.describeAWS(ctx, control.Nothing{})
}

func (s *supervisor) startAWS(ctx context.Context) error {
	installation, err := moto.Find()
	if err != nil {
		return err
	}

	if err := network.AddBalancerAddresses(); err != nil {
		return err
	}

	calls, err := net.Listen("tcp", network.AWS.String())
	if err != nil {
		return err
	}

	server, err := installation.Start(ctx, s.dir.Lab())
	if err != nil {
		return errors.Join(err, calls.Close())
	}

	fleet := nlb.NewFleet(network.BalancerAddresses(), healthInterval)
	front := cloud.New(cloud.Options{Moto: server, Clock: clock.RealClock{}, Durations: awsDurations, Site: site{Fleet: fleet, supervisor: s}})

	go func() { slog.Error("Cannot serve AWS any longer", "error", serveHTTP(calls, front)) }()

	// Hosts must go and targets must drain even while nobody calls.
	go wait.Forever(func() {
		if err := front.Settle(); err != nil {
			slog.Error("Cannot bring AWS up to date", "error", err)
		}
	}, settleInterval)

	s.aws.Store(&emulation{front: front, fleet: fleet})

	return nil
}

func (s *supervisor) describeAWS(context.Context, control.Nothing) (control.AWS, error) {
	aws := s.aws.Load()
	if aws == nil {
		return control.AWS{}, errors.New("this lab has no AWS; `hostler lab up --aws` adds it")
	}

	subnet, err := aws.front.DefaultSubnet()
	if err != nil {
		return control.AWS{}, err
	}

	inventory, err := aws.front.Inventory()

	return control.AWS{Endpoint: awsURL, Region: cloud.Region, Subnet: subnet, Inventory: inventory}, err
}
