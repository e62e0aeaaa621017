// Package webhooks serves the API server's calls for admission, and tells it where to make them.
package webhooks

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"net/url"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/pki"
)

// Options configure a Server.
type Options struct {
	Listen string
	// The API server comes through the Service of this name, or else to the URL, or else to the listening address.
	Service, URL string

	Authority *pki.Authority
	// Lifetime is that of the certificate.
	Lifetime time.Duration
}

// Server is a webhook.Server that listens before any manager starts.
type Server struct {
	webhook.Server

	mux       *http.ServeMux
	listener  net.Listener
	authority []byte
	service   string
	address   url.URL
}

// Listen opens the port.
func Listen(ctx context.Context, options Options) (*Server, error) {
	key, _, err := pki.NewKey()
	if err != nil {
		return nil, err
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve webhooks: %w", err)
	}

	address, err := options.address(listener.Addr())
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}

	mux := http.NewServeMux()
	serving := &pki.Serving{
		Authority: options.Authority, Key: key, Clock: clock.RealClock{},
		Leaf: pki.Leaf{Subject: pkix.Name{CommonName: "hostler-webhooks"}, Hosts: []string{address.Hostname()}, Lifetime: options.Lifetime},
	}

	return &Server{
		Server:   webhook.NewServer(webhook.Options{WebhookMux: mux}),
		listener: tls.NewListener(listener, &tls.Config{GetCertificate: serving.Certificate, MinVersion: tls.VersionTLS13}),
		mux:      mux, authority: options.Authority.PEM(), service: options.Service, address: address,
	}, nil
}

func (o Options) address(listening net.Addr) (url.URL, error) {
	switch given, err := url.Parse(o.URL); {
	case o.Service != "":
		return url.URL{Scheme: "https", Host: o.Service + "." + v1alpha1.SystemNamespace + ".svc"}, nil
	case o.URL == "":
		return url.URL{Scheme: "https", Host: listening.String()}, nil
	case err != nil || given.Scheme != "https" || given.Hostname() == "" || len(given.Path) > 1:
		return url.URL{}, fmt.Errorf("--webhook-url %q is not a URL such as https://192.0.2.1:9443, with no path", o.URL)
	default:
		return url.URL{Scheme: "https", Host: given.Host}, nil
	}
}

// Start keeps a manager from opening a port of its own.
func (s *Server) Start(ctx context.Context) error {
	<-ctx.Done()

	return nil
}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{Handler: s.mux, ReadHeaderTimeout: 10 * time.Second, ErrorLog: stdlog.New(io.Discard, "", 0)}

	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}

	return nil
}

// Route says how a path is reached.
func (s *Server) Route(path string) admissionv1.WebhookClientConfig {
	if s.service != "" {
		service := &admissionv1.ServiceReference{Namespace: v1alpha1.SystemNamespace, Name: s.service, Path: &path}

		return admissionv1.WebhookClientConfig{Service: service, CABundle: s.authority}
	}

	return admissionv1.WebhookClientConfig{URL: new(s.address.String() + path), CABundle: s.authority}
}

func (s *Server) serves(path string) bool {
	_, pattern := s.mux.Handler(&http.Request{URL: &url.URL{Path: path}})

	return pattern != ""
}
