package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

// poster returns a function that creates an object in a dry run, and gives the API's answer if that is a refusal.
func (s site) poster() func(ctx context.Context, resource string, body io.Reader) (refusal *metav1.Status, err error) {
	config := s.config()
	caller := must(rest.HTTPClientFor(config))

	return func(ctx context.Context, resource string, body io.Reader) (*metav1.Status, error) {
		url := fmt.Sprintf("%s/apis/%s/namespaces/%s/%s?dryRun=All", config.Host, v1alpha1.GroupVersion, namespace, resource)
		request := must(http.NewRequestWithContext(ctx, http.MethodPost, url, body))
		request.Header.Set("Content-Type", "application/json")

		response, err := caller.Do(request)
		if err != nil {
			return nil, err
		}
		defer func() { _ = response.Body.Close() }()

		answer, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode == http.StatusCreated {
			return nil, err
		}

		refusal := &metav1.Status{}

		return refusal, json.Unmarshal(answer, refusal)
	}
}

func apiLimits(at site) []limit {
	const head = `{"apiVersion": "hostler.dev/v1alpha1", "kind": "NodeConfig", "metadata": {"name": "a"}, "spec": {"clusterName": "demo"`

	posting := func(resource string, open func() io.Reader) trial {
		post := at.poster()

		return func() error {
			if refusal := must(post(context.Background(), resource, open())); refusal != nil {
				return errors.New(refusal.Message)
			}

			return nil
		}
	}
	text := func(body string) trial {
		return posting("nodeconfigs", func() io.Reader { return strings.NewReader(body) })
	}
	files := func(count int) trial {
		items := many(count, func(name string) string { return `{"path": "/` + name + `", "content": ""}` })

		return text(head + `, "files": [` + strings.Join(items, ",") + "]}}")
	}
	file := func(size int) trial {
		return text(head + `, "files": [{"path": "/a", "content": "` + letters(size) + `"}]}}`)
	}
	bootstrap := func(spec string) trial {
		body := `{"apiVersion": "hostler.dev/v1alpha1", "kind": "NodeBootstrap", "metadata": {"name": "a"}, "spec": ` + spec + "}"

		return posting("nodebootstraps", func() io.Reader { return strings.NewReader(body) })
	}
	patch := func(text string) trial {
		return bootstrap(`{"patches": [{"target": "kubeletconfiguration", "patch": ` + strconv.Quote(text) + "}]}")
	}

	return []limit{
		{
			name: "API: a request", size: 3 * mebibyte, refusal: "limit is 3145728", served: true,
			input: func(size int) trial { return text(fill(size, head, " ", "}}")) },
			far:   func() trial { return posting("nodeconfigs", func() io.Reader { return endless(head, " ") }) },
			bombs: []bomb{{"5,000 faults for a webhook", "spec.labels", func() trial {
				return bootstrap(`{"labels": {` + strings.Join(many(5000, func(name string) string { return `"` + name + `!": ""` }), ",") + "}}")
			}}},
		},
		{
			name: "API: files of a NodeConfig", size: 256, refusal: "at most 256 items", served: true,
			input: files, far: func() trial { return files(10000) },
		},
		{
			name: "API: a file of a NodeConfig", size: 256 * kibibyte, refusal: "256 KiB", served: true,
			input: file, far: func() trial { return file(2 * mebibyte) },
		},
		{
			name: "API: a kubeadm patch", size: 16 * kibibyte, refusal: "more than 16384", served: true,
			input: func(size int) trial { return patch(fill(size, "", "n%d: a\n", "")) },
			bombs: []bomb{{"aliases", "more than 16 KiB", func() trial {
				return patch("a: &a " + letters(8000) + "\nb: &b [" + strings.Repeat("*a,", 2000) + "]\nc: [" + strings.Repeat("*b,", 20) + "]")
			}}},
		},
		{
			name: "API: what aliases add to a kubeconfig", size: 16 * kibibyte, refusal: "more than 16 KiB", served: true,
			input: func(size int) trial { return at.kubeconfig(size, 1) }, far: func() trial { return at.kubeconfig(500*kibibyte, 4000) },
		},
	}
}

// kubeconfig offers a cluster's, with so many aliases that each add the size.
func (s site) kubeconfig(size, aliases int) trial {
	api, text := s.api(), "notes: [&a "+letters(size-1)+strings.Repeat(", *a", aliases)+"]"

	return func() error {
		stored := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "a-kubeconfig"}, StringData: map[string]string{"value": text}}

		return api.Create(context.Background(), stored, client.DryRunAll)
	}
}
