package gateway

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/api/equality"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

// One Host that could not be read back would break every list of them.
func FuzzAReportThatIsTakenCanBeStoredAndReadBack(f *testing.F) {
	now := time.Unix(1e9, 0)

	for _, report := range []*wire.Report{
		{},
		{Protocol: wire.Protocol, SentAt: timestamppb.New(now), Config: &wire.ConfigReport{ClaimId: "a"}},
		{Protocol: wire.Protocol, Facts: &wire.Facts{Addresses: []string{"::ffff:192.0.2.1", "x"}, MemoryBytes: math.MaxUint64}},
		{Protocol: wire.Protocol, Work: &wire.Work{ClaimId: "a", Phase: 99}, Problems: []*wire.Problem{{Reason: "Swap"}}},
		{Protocol: wire.Protocol, Member: &wire.MemberReport{ClaimId: "a", CertificatesExpire: timestamppb.New(now)}},
		{Protocol: wire.Protocol, Member: &wire.MemberReport{ClaimId: "a", CertificatesExpire: &timestamppb.Timestamp{Seconds: 1 << 40}}},
	} {
		encoded, err := proto.Marshal(report)
		require.NoError(f, err)
		f.Add(encoded)
	}

	f.Fuzz(func(t *testing.T, encoded []byte) {
		var (
			report       wire.Report
			status, read v1alpha1.HostStatus
		)

		if proto.Unmarshal(encoded, &report) != nil || checkReport(&report) != nil {
			return
		}

		ApplyReport(&status, &report, now)

		again := status.DeepCopy()
		ApplyReport(again, &report, now)
		require.True(t, equality.Semantic.DeepEqual(&status, again), "the same report would be written again")

		stored, err := json.Marshal(status)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(stored, &read))
	})
}
