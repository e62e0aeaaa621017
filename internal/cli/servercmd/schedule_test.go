package servercmd

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/backup/schedule"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/server/leader"
	"hostler.dev/hostler/test/fixture"
)

func TestOnlyTheEmbeddedServerTakesASchedule(t *testing.T) {
	command := newSchedule()
	command.SetOut(io.Discard)
	require.NoError(t, command.ParseFlags([]string{"--every", "1h"}))

	election := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: leader.LeaseName}}
	embedded, guest := &session.Session{Client: fixture.API(), Command: command}, &session.Session{Client: fixture.API(election), Command: command}
	hourly := scheduling{every: time.Hour, keep: schedule.DefaultKeep}

	require.NoError(t, hourly.run(t.Context(), embedded, nil))
	require.ErrorContains(t, hourly.run(t.Context(), guest, nil), "takes no backups")
	require.ErrorContains(t, takeBackup(t.Context(), guest, nil, nil), "takes no backups")

	for api, want := range map[*session.Session]time.Duration{embedded: time.Hour, guest: 0} {
		settings, err := schedule.SettingsNote.Read(t.Context(), api)
		require.NoError(t, err)
		assert.Equal(t, want, settings.Every.Duration)
	}
}
