package embedded

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
)

func TestAWatchEndsWithItsClientOrWhenThatStopsReading(t *testing.T) {
	source := watch.NewRaceFreeFake()
	read := impatient(source, time.Hour)

	source.Add(&corev1.Secret{})
	assert.Equal(t, watch.Added, (<-read.ResultChan()).Type)

	read.Stop()
	require.Eventually(t, source.IsStopped, time.Minute, time.Millisecond)

	source = watch.NewRaceFreeFake()
	stalled := impatient(source, time.Millisecond)

	source.Add(&corev1.Secret{})
	require.Eventually(t, source.IsStopped, time.Minute, time.Millisecond)

	_, open := <-stalled.ResultChan()
	assert.False(t, open, "no event may follow one that was dropped")
}
