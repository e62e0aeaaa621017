package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"

	"hostler.dev/hostler/api/v1alpha1"
)

// poster returns a function that creates an object in a dry run, and gives the API's answer if that is a refusal.
func (s site) poster() func(ctx context.Context, resource string, body io.Reader) (refusal []byte, err error) {
	config := s.config()
	caller := must(rest.HTTPClientFor(config))

	return func(ctx context.Context, resource string, body io.Reader) ([]byte, error) {
		url := fmt.Sprintf("%s/apis/%s/namespaces/%s/%s?dryRun=All", config.Host, v1alpha1.GroupVersion, namespace, resource)
		request := must(http.NewRequestWithContext(ctx, http.MethodPost, url, body))
		request.Header.Set("Content-Type", "application/json")

		response, err := caller.Do(request)
		if err != nil {
			return nil, err
		}
		defer func() { _ = response.Body.Close() }()

		answer, err := io.ReadAll(response.Body)
		if response.StatusCode == http.StatusCreated {
			return nil, err
		}

		return answer, err
	}
}

func apiLimits(at site) []limit {
	const head = `{"apiVersion": "hostler.dev/v1alpha1", "kind": "NodeConfig", "metadata": {"name": "a"}, "spec": {"clusterName": "demo"`

	posting := func(open func() io.Reader) trial {
		post := at.poster()

		return func() error {
			if refusal := must(post(context.Background(), "nodeconfigs", open())); refusal != nil {
				return errors.New(string(refusal))
			}

			return nil
		}
	}
	text := func(body string) trial { return posting(func() io.Reader { return strings.NewReader(body) }) }
	files := func(count int) trial {
		items := many(count, func(name string) string { return `{"path": "/` + name + `", "content": ""}` })

		return text(head + `, "files": [` + strings.Join(items, ",") + "]}}")
	}
	file := func(size int) trial {
		return text(head + `, "files": [{"path": "/a", "content": "` + letters(size) + `"}]}}`)
	}

	return []limit{
		{
			name: "API: a request", size: 3 * mebibyte, refusal: "limit is 3145728", served: true,
			input: func(size int) trial { return text(fill(size, head, " ", "}}")) },
			far:   func() trial { return posting(func() io.Reader { return endless(head, " ") }) },
		},
		{
			name: "API: files of a NodeConfig", size: 256, refusal: "at most 256 items", served: true,
			input: files, far: func() trial { return files(10000) },
		},
		{
			name: "API: a file of a NodeConfig", size: 256 * kibibyte, refusal: "256 KiB", served: true,
			input: file, far: func() trial { return file(2 * mebibyte) },
		},
	}
}
