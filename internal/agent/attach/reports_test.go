package attach

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/wire"
)

// host is a Reporter on synctest's clock, with the reports that were sent about it.
type host struct {
	state   *wire.Report
	changed chan struct{}
	sent    []*wire.Report
}

func (h *host) Report(bool) *wire.Report { return proto.CloneOf(h.state) }

func (h *host) change(edit func(*wire.Report)) {
	edit(h.state)
	h.changed <- struct{}{}

	synctest.Wait()
}

func onStream(t *testing.T, test func(*testing.T, *host)) {
	t.Helper()

	synctest.Test(t, func(t *testing.T) {
		h := &host{state: &wire.Report{Work: &wire.Work{ClaimId: "a"}, Log: new("begun\n")}, changed: make(chan struct{})}
		connection := &Connection{Reporter: h, Changed: h.changed}

		go func() {
			assert.ErrorIs(t, connection.sendReports(t.Context(), func(report *wire.Report) error {
				h.sent = append(h.sent, report)

				return nil
			}), context.Canceled)
		}()

		synctest.Wait()
		test(t, h)
	})
}

// pass moves synctest's clock, which takes no real time.
func pass(duration time.Duration) {
	<-time.After(duration)
	synctest.Wait()
}

func TestSettledAgentRepeatsItsReportAboutOnceAMinuteWithoutTheLog(t *testing.T) {
	onStream(t, func(t *testing.T, h *host) {
		h.change(func(*wire.Report) {})
		pass(2 * time.Minute)

		require.Len(t, h.sent, 3)
		require.Equal(t, "begun\n", h.sent[0].GetLog())

		for _, report := range h.sent[1:] {
			require.True(t, proto.Equal(&wire.Report{Work: h.state.GetWork(), SentAt: report.GetSentAt()}, report), report)
		}
	})
}

func TestProgressIsSpacedButANewPhaseGoesAtOnce(t *testing.T) {
	onStream(t, func(t *testing.T, h *host) {
		h.change(func(report *wire.Report) { report.Work.Step = "first" })
		h.change(func(report *wire.Report) { report.Work.Step = "second" })
		require.Len(t, h.sent, 1)

		pass(progressInterval)
		require.Len(t, h.sent, 2)
		require.Equal(t, "second", h.sent[1].GetWork().GetStep())

		h.change(func(report *wire.Report) { report.Work.Phase = wire.Work_PHASE_INSTALLED })
		require.Len(t, h.sent, 3)
	})
}

func TestNewsOfTheMemberGoesAtOnce(t *testing.T) {
	onStream(t, func(t *testing.T, h *host) {
		h.change(func(report *wire.Report) { report.Member = &wire.MemberReport{ClaimId: "a"} })
		h.change(func(report *wire.Report) { report.Member.HoldsVirtualIp = true })
		h.change(func(report *wire.Report) { report.Work.Stuck = true })
		require.Len(t, h.sent, 4)
	})
}

func TestClockThatIsSetIsReportedAtOnce(t *testing.T) {
	due, _ := pace(&wire.Report{}, &wire.Report{}, time.Second, -time.Hour)
	require.True(t, due)
}

func TestOversizedReportIsBroughtWithinTheGatewaysLimits(t *testing.T) {
	long := strings.Repeat("é\xff", wire.MaxLogBytes)
	report := &wire.Report{
		Facts:    &wire.Facts{Hostname: long, Addresses: slices.Repeat([]string{"192.0.2.1"}, 100)},
		Problems: []*wire.Problem{{Message: long}},
		Work:     &wire.Work{Failure: "what failed\n" + long + "\nwhy"},
		Log:      &long,
		Member: &wire.MemberReport{
			EtcdFailure: long, Etcd: &wire.Etcd{Members: slices.Repeat([]*wire.EtcdMember{{Name: long, PeerUrl: long}}, 100)},
		},
	}

	trim(report)

	encoded, err := proto.Marshal(report)
	require.NoError(t, err)
	require.LessOrEqual(t, len(encoded), wire.MaxReportBytes)
	require.LessOrEqual(t, len(report.GetLog()), wire.MaxLogBytes)
	require.LessOrEqual(t, len(report.GetFacts().GetHostname()), wire.MaxTextBytes)
	require.Len(t, report.GetFacts().GetAddresses(), wire.MaxListLength)
	require.Equal(t, "what failed\nwhy", report.GetWork().GetFailure())
}
