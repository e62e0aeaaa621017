package cloudconfig_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/cloudconfig"
	"hostler.dev/hostler/internal/wire"
)

const (
	head  = "## template: jinja\n#cloud-config\n"
	whole = head + `
write_files:
- {path: /etc/a, owner: "ops:adm", permissions: '0640', content: "name: {{ ds.meta_data.hostname }} {% raw %}{{ .Kept }}{% endraw %}"}
- {path: /etc//b, encoding: base64, append: true, permissions: 0755, content: "aGVs\nbG8="}
bootcmd: [[echo, "a b"]]
runcmd:
- "echo {{v1.local_hostname}}"
- kubeadm join && echo success > /run/cluster-api/bootstrap-success.complete
users:
- {name: ops, groups: "adm, wheel", sudo: "ALL=(ALL) NOPASSWD:ALL", lock_passwd: false, passwd: $6$x, ssh_authorized_keys: [ssh-ed25519 AAAA]}
- {name: other, sudo: false}
`
)

var host = cloudconfig.Host{Name: "host-1", Address: "192.0.2.1", ProviderID: "hostler://default/host-1/abc"}

func packed(t testing.TB, size int) string {
	t.Helper()

	var content bytes.Buffer

	writer := gzip.NewWriter(&content)
	_, err := writer.Write(make([]byte, size))
	require.NoError(t, err)
	require.NoError(t, writer.Close())

	return base64.StdEncoding.EncodeToString(content.Bytes())
}

func TestACloudConfigBecomesAScriptHoweverItWasSaved(t *testing.T) {
	want := &wire.Script{
		ProviderId: host.ProviderID, SuccessFile: "/run/cluster-api/bootstrap-success.complete", BootCommands: "echo 'a b'\n",
		Commands: "echo host-1\nkubeadm join && echo success > /run/cluster-api/bootstrap-success.complete\n",
		Files: []*wire.ScriptFile{
			{File: &wire.ManagedFile{Path: "/etc/a", Mode: 0o640, User: "ops", Group: "adm", Content: []byte("name: host-1 {{ .Kept }}")}},
			{File: &wire.ManagedFile{Path: "/etc/b", Mode: 0o755, Content: []byte("hello")}, Append: true},
		},
		Users: []*wire.ScriptUser{
			{
				Name: "ops", Groups: []string{"adm", "wheel"}, Sudo: []string{"ALL=(ALL) NOPASSWD:ALL"},
				PasswordHash: "$6$x", Keys: []string{"ssh-ed25519 AAAA"},
			},
			{Name: "other", LockPassword: true},
		},
	}

	for _, text := range []string{whole, "\ufeff" + whole, strings.ReplaceAll(whole, "\n", "\r\n"), strings.TrimSpace(whole)} {
		script, err := cloudconfig.Parse([]byte(text), host)
		require.NoError(t, err)
		assert.True(t, proto.Equal(want, script), prototext.Format(script))
	}
}

func TestOnlyATemplateIsFilledIn(t *testing.T) {
	script, err := cloudconfig.Parse([]byte("#cloud-config\nruncmd: ['echo {{ anything }}']"), host)
	require.NoError(t, err)
	assert.Equal(t, "echo {{ anything }}\n", script.GetCommands())
	assert.Empty(t, script.GetSuccessFile())
}

func TestWhatCannotBeCarriedOutIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"ntp: {enabled: true}\nmounts: []":                     "the directive ntp is not supported; the directive mounts is not supported",
		"write_files: [{path: /a, defer: true}]":               "the key defer of a file is not supported",
		"users: [{name: a, uid: 7}]":                           "the key uid of a user is not supported",
		"runcmd: ['{{ ds.meta_data.zone }}']":                  `the template "{{ ds.meta_data.zone }}" is not supported`,
		"runcmd: ['{% if a %}']":                               `the template "{% if a %}" is not supported`,
		"write_files: [{path: a}]":                             `the file "a": its path must be absolute`,
		"write_files: [{path: /a, permissions: '99'}]":         `its permissions "99" are not an octal mode`,
		"write_files: [{path: /a, encoding: rot13}]":           `its encoding "rot13" is not supported`,
		"write_files: [{path: /a, encoding: b64, content: $}]": "its content is not b64",
		"write_files: topsecret":                               "line 3 has a value of the wrong kind",
		"users: [{name: '-o'}]":                                `the user "-o": its name`,
		`users: [{name: a, sudo: "x\nb ALL=ALL"}]`:             "more than one line",
		"runcmd: []\n---\nruncmd: []":                          "more than one YAML document",
	} {
		_, err := cloudconfig.Parse([]byte(head+text), host)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "topsec")
	}

	_, err := cloudconfig.Parse([]byte("#!/bin/sh\n"), host)
	assert.EqualError(t, err, "it does not begin with #cloud-config")
}

func TestFilesUnpackUpToTheLimitAndNoFurther(t *testing.T) {
	parse := func(second int) error {
		file := func(size int) string {
			return "- {path: /a, encoding: gzip+base64, content: " + packed(t, size) + "}\n"
		}
		_, err := cloudconfig.Parse([]byte(head+"write_files:\n"+file(cloudconfig.MaxBytes/2)+file(second)), host)

		return err
	}

	require.NoError(t, parse(cloudconfig.MaxBytes/2))
	require.ErrorContains(t, parse(cloudconfig.MaxBytes/2+1), "the files are larger than 768 KiB")

	_, err := cloudconfig.Parse([]byte(head+strings.Repeat("#", cloudconfig.MaxBytes)), host)
	assert.EqualError(t, err, "it is larger than 768 KiB")
}

func TestWhatWouldCostFarMoreThanItsLengthIsRefusedInAFewWords(t *testing.T) {
	long := strings.Repeat("x", 1000)

	for text, want := range map[string]string{
		"runcmd: [&a " + long + strings.Repeat(", *a", 1000) + "]": "with its aliases written out, it is larger than 768 KiB",
		strings.Repeat("a: 1\n", 65):                               "line 3 begins a mapping of more than 64 keys",
		strings.Repeat("a: 1\n", 64):                               "line 4 repeats a key",
		"users:\n" + strings.Repeat("- a\n", 1000):                 "line 4 has a value of the wrong kind",
		long + ": 1": "is not supported",
		"write_files: [{path: " + long + long + "}]": "its path must be absolute",
		"runcmd: ['{% {{ local_hostname }}']":        `the template "{%" is not supported`,
		"runcmd: ['{% if endraw %}']":                `the template "{% if endraw %}" is not supported`,
	} {
		_, err := cloudconfig.Parse([]byte(head+text), host)
		require.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 2000, want)
	}

	script, err := cloudconfig.Parse([]byte(head+"runcmd: [&a date, *a]"), host)
	require.NoError(t, err)
	assert.Equal(t, "date\ndate\n", script.GetCommands())
}
