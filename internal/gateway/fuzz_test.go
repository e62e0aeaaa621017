package gateway

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/api/equality"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/garble"
)

var reportedAt = time.Unix(1e9, 0)

// requireStorable holds for any message, and returns whether that was taken. One Host that could not be read back would break every list.
func requireStorable(t *testing.T, encoded []byte) bool {
	t.Helper()

	var (
		report       wire.Report
		status, read v1alpha1.HostStatus
	)

	if proto.Unmarshal(encoded, &report) != nil || checkReport(&report) != nil {
		return false
	}

	ApplyReport(&status, &report, reportedAt)

	stored, err := json.Marshal(status)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(stored, &read))

	again := read.DeepCopy()
	ApplyReport(again, &report, reportedAt)
	require.True(t, equality.Semantic.DeepEqual(&read, again), "the same report would be written again: %v", &report)

	return true
}

// fill gives every field a value within the limits. It returns, by each text's and each list's name, how to put that past them.
func fill(random *rand.Rand, message protoreflect.Message, excesses map[protoreflect.FullName]func()) {
	for i := range message.Descriptor().Fields().Len() {
		field := message.Descriptor().Fields().Get(i)
		tooLong := protoreflect.ValueOfString(strings.Repeat("x", wire.MaxLogBytes+1))

		if !field.IsList() {
			if message.Set(field, valueOf(random, field, message.NewField(field), excesses)); field.Kind() == protoreflect.StringKind {
				excesses[field.FullName()] = func() { message.Set(field, tooLong) }
			}

			continue
		}

		list := message.Mutable(field).List()
		for range 1 + random.IntN(3) {
			list.Append(valueOf(random, field, list.NewElement(), excesses))
		}

		if field.Kind() == protoreflect.StringKind {
			excesses[field.FullName().Append("item")] = func() { list.Set(0, tooLong) }
		}

		excesses[field.FullName()] = func() {
			for list.Len() <= wire.MaxListLength {
				list.Append(list.NewElement())
			}
		}
	}
}

func valueOf(
	random *rand.Rand, field protoreflect.FieldDescriptor, blank protoreflect.Value, excesses map[protoreflect.FullName]func(),
) protoreflect.Value {
	number := random.Uint64() >> random.IntN(64)

	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(garble.Text(random, "ab019.:/ \n\"<\x00é世", 0, 20))
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(number%2 == 1)
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(number % 8))
	case protoreflect.Int32Kind:
		return protoreflect.ValueOfInt32(int32(number))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOfInt64(int64(number))
	case protoreflect.Uint32Kind:
		return protoreflect.ValueOfUint32(uint32(number))
	case protoreflect.Uint64Kind:
		return protoreflect.ValueOfUint64(number)
	default:
		fill(random, blank.Message(), excesses)

		return blank
	}
}

func generateReport(seed int) (*wire.Report, map[protoreflect.FullName]func()) {
	report, excesses := &wire.Report{}, map[protoreflect.FullName]func(){}
	fill(garble.Seeded(seed), report.ProtoReflect(), excesses)
	report.Protocol = wire.Protocol

	return report, excesses
}

func TestAGeneratedReportIsStoredAndAGarbledOneIsRefusedOrStorable(t *testing.T) {
	verdicts := map[bool]int{}

	for seed := range 200 {
		report, _ := generateReport(seed)

		encoded, err := proto.Marshal(report)
		require.NoError(t, err)
		require.True(t, requireStorable(t, encoded), "seed %d", seed)

		for random, left := garble.Seeded(seed), 10; left > 0; left-- {
			verdicts[requireStorable(t, garble.Bytes(random, encoded))]++
		}
	}

	require.Len(t, verdicts, 2, "some changes leave a report, and some do not")
}

func TestEveryTextAndListOfAReportHasALimit(t *testing.T) {
	_, all := generateReport(0)
	require.NotEmpty(t, all)

	for name := range all {
		report, excesses := generateReport(0)
		excesses[name]()

		assert.ErrorContains(t, checkReport(report), "the limit is", name)
	}
}

func FuzzAReportThatIsTakenCanBeStoredAndReadBack(f *testing.F) {
	full, _ := generateReport(0)

	for _, report := range []*wire.Report{
		{},
		full,
		{Protocol: wire.Protocol, SentAt: timestamppb.New(reportedAt), Config: &wire.ConfigReport{ClaimId: "a"}},
		{Protocol: wire.Protocol, Facts: &wire.Facts{Addresses: []string{"::ffff:192.0.2.1", "x"}, MemoryBytes: math.MaxUint64}},
		{Protocol: wire.Protocol, Work: &wire.Work{ClaimId: "a", Phase: 99}, Problems: []*wire.Problem{{Reason: "Swap"}}},
		{Protocol: wire.Protocol, Member: &wire.MemberReport{ClaimId: "a", CertificatesExpire: timestamppb.New(reportedAt)}},
		{Protocol: wire.Protocol, Member: &wire.MemberReport{ClaimId: "a", CertificatesExpire: &timestamppb.Timestamp{Seconds: 1 << 40}}},
	} {
		encoded, err := proto.Marshal(report)
		require.NoError(f, err)
		f.Add(encoded)
	}

	f.Fuzz(func(t *testing.T, encoded []byte) { requireStorable(t, encoded) })
}
