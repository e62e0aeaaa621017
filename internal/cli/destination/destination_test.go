package destination_test

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/internal/cli/destination"
	"hostler.dev/hostler/test/fixture"
)

func TestTheFlagsNameTheFolderOrABucketWithItsSecret(t *testing.T) {
	api := fixture.API(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "keys"},
		Data:       map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("id"), "AWS_SECRET_ACCESS_KEY": []byte("secret")},
	})

	for arguments, want := range map[string]struct{ place, refusal string }{
		"--to server":                             {place: "the server's folder"},
		"--to s3://backups/ --s3-secret keys":     {place: "s3://backups"},
		"--to s3://backups/a/b/ --s3-secret keys": {place: "s3://backups/a/b"},
		"--to /srv":                               {refusal: "--to takes"},
		"--s3-region eu-west-1":                   {refusal: "need --to"},
		"--to s3://backups":                       {refusal: "needs --s3-secret"},
		"--to s3://backups --s3-secret other":     {refusal: "other does not exist"},
	} {
		var place destination.Flags

		flags := pflag.NewFlagSet("schedule", pflag.ContinueOnError)
		place.AddTo(flags, "backups", "a Secret")
		require.NoError(t, flags.Parse(strings.Fields(arguments)))

		if storage, err := place.Storage(t.Context(), api, fixture.Namespace); want.refusal != "" {
			assert.ErrorContains(t, err, want.refusal, arguments)
		} else if assert.NoError(t, err, arguments) {
			assert.Equal(t, want.place, destination.Describe(storage), arguments)
		}
	}
}
