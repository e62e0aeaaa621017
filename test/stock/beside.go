package stock

import (
	"bufio"
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/test/driver"
)

// firstPort is on the loopback of the lab's server. Each provider takes two.
const firstPort = 9500

// RunProviders runs upstream's bootstrap and control plane providers with their default settings, as processes beside the lab's
// server and on its API. They end with the lab.
func RunProviders(ctx context.Context, lab driver.Hostler, checkout string) error {
	r, err := locate(ctx, lab, checkout, filepath.Join(lab.Home.Lab(), "stock"))
	if err != nil {
		return err
	}

	authority, err := r.issueServing()
	if err != nil {
		return err
	}

	for number, each := range providers[1:] {
		if err := r.runBeside(ctx, each, firstPort+2*number, authority); err != nil {
			return fmt.Errorf("%s: %w", each.label, err)
		}
	}

	return nil
}

func (r *Repository) issueServing() ([]byte, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, err
	}

	leaf := pki.Leaf{Subject: pkix.Name{CommonName: "stock"}, Hosts: []string{"127.0.0.1"}, Lifetime: pki.Year}
	certificate, key, err := authority.Issue(leaf, time.Now())

	return authority.PEM(), errors.Join(err, os.MkdirAll(r.folder, 0o700),
		os.WriteFile(filepath.Join(r.folder, "tls.crt"), certificate, 0o600), os.WriteFile(filepath.Join(r.folder, "tls.key"), key, 0o600))
}

func (r *Repository) runBeside(ctx context.Context, each provider, port int, authority []byte) error {
	program, manifests, err := r.build(ctx, each)
	if err != nil {
		return err
	}

	err = r.install(ctx, manifests, func(path *string) admissionv1.WebhookClientConfig {
		return admissionv1.WebhookClientConfig{URL: new(fmt.Sprintf("https://127.0.0.1:%d%s", port, *path)), CABundle: authority}
	})
	if err != nil {
		return err
	}

	output, err := os.Create(filepath.Join(r.folder, each.label+".log"))
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()

	health := fmt.Sprint("127.0.0.1:", port+1)
	command := r.lab.Command(ctx, "lab", "exec", "server", "--", program, "--kubeconfig", r.lab.Home.LabServer().Kubeconfig(),
		"--webhook-port", strconv.Itoa(port), "--webhook-cert-dir", r.folder, "--health-addr", health, "--diagnostics-address", "0")
	command.Stderr = output

	if err := command.Start(); err != nil {
		return err
	}

	go func() { _ = command.Wait() }()

	_, err = r.lab.Run(ctx, "lab", "exec", "server", "--", "curl", "-fsS", "--retry", "30", "--retry-delay", "1", "--retry-all-errors", health+"/readyz")

	return err
}

// install takes the kinds and the webhooks from a provider's manifests.
func (r *Repository) install(ctx context.Context, manifests string, route func(path *string) admissionv1.WebhookClientConfig) error {
	api, err := r.lab.Management()
	if err != nil {
		return err
	}

	documents, decoder := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests))), serializer.NewCodecFactory(api.Scheme())

	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}

		// Of the kinds that are unknown here, none is wanted.
		decoded, _, _ := decoder.UniversalDeserializer().Decode(document, nil, nil)

		var wanted client.Object

		switch object := decoded.(type) {
		case *apiextensionsv1.CustomResourceDefinition:
			converter := route(new("/convert"))
			object.Spec.Conversion.Webhook.ClientConfig = &apiextensionsv1.WebhookClientConfig{URL: converter.URL, CABundle: converter.CABundle}
			wanted = object
		case *admissionv1.MutatingWebhookConfiguration:
			for i, hook := range object.Webhooks {
				object.Webhooks[i].ClientConfig = route(hook.ClientConfig.Service.Path)
			}

			wanted = object
		case *admissionv1.ValidatingWebhookConfiguration:
			for i, hook := range object.Webhooks {
				object.Webhooks[i].ClientConfig = route(hook.ClientConfig.Service.Path)
			}

			wanted = object
		}

		if wanted != nil {
			err = api.Create(ctx, wanted)
		}

		if err != nil {
			return err
		}
	}
}
