// Package awskeys reads an AWS access key from a Secret.
package awskeys

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/reconcile"
)

// Keys are a Secret's.
type Keys struct{ ID, Secret, SessionToken string }

// UnusableError is a Secret that its user has to make or mend. Its text is a sentence.
type UnusableError struct {
	Missing bool
	Text    string
}

func (e *UnusableError) Error() string { return e.Text }

// Read returns the keys in a Secret. The reader must not be the cache, which lacks users' Secrets.
func Read(ctx context.Context, live client.Reader, key client.ObjectKey) (Keys, error) {
	secret, err := reconcile.Find[corev1.Secret](ctx, live, key.Namespace, key.Name)
	if err != nil {
		return Keys{}, err
	}

	if secret == nil {
		return Keys{}, &UnusableError{Missing: true, Text: fmt.Sprintf("The Secret %s does not exist in the namespace %s.", key.Name, key.Namespace)}
	}

	// Values that come from files often have a line end, or a byte-order mark.
	value := func(name string) string { return strings.Trim(string(secret.Data[name]), "\ufeff \t\r\n") }
	keys := Keys{ID: value("AWS_ACCESS_KEY_ID"), Secret: value("AWS_SECRET_ACCESS_KEY"), SessionToken: value("AWS_SESSION_TOKEN")}

	if keys.ID == "" || keys.Secret == "" {
		return Keys{}, &UnusableError{Text: fmt.Sprintf("The Secret %s needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.", key.Name)}
	}

	if strings.ContainsFunc(keys.ID+keys.Secret+keys.SessionToken, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }) {
		return Keys{}, &UnusableError{Text: fmt.Sprintf("A value in the Secret %s has quotes, spaces or other characters that no AWS key has.", key.Name)}
	}

	return keys, nil
}
