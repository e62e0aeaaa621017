package gateway

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/api/resource"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

func TestMemberIsStoredWithIDsAsEtcdctlPrintsThemAndGoesWithItsReport(t *testing.T) {
	var status v1alpha1.HostStatus

	now := time.Now()

	ApplyReport(&status, &wire.Report{SentAt: timestamppb.New(now), Member: &wire.MemberReport{
		ClaimId: "a", ApiReady: true, HoldsVirtualIp: true, Leaving: true, ConfirmedRemoval: "r",
		Etcd: &wire.Etcd{Leader: 0xab, DatabaseBytes: 1 << 20, Alarms: []string{"NOSPACE"}, Members: []*wire.EtcdMember{
			{Id: 0xab, Name: "one", PeerUrl: "https://192.0.2.1:2380", Healthy: true}, {Id: 1 << 63, Learner: true},
		}},
	}}, now)

	require.Equal(t, &v1alpha1.MemberReport{
		ClaimID: "a", APIReady: true, HoldsVirtualIP: true, Leaving: true, ConfirmedRemoval: "r",
		Etcd: &v1alpha1.EtcdStatus{
			Leader: "ab", DatabaseSize: *resource.NewQuantity(1<<20, resource.BinarySI), Alarms: []string{"NOSPACE"},
			Members: []v1alpha1.EtcdMember{
				{ID: "ab", Name: "one", PeerURL: "https://192.0.2.1:2380", Healthy: true}, {ID: "8000000000000000", Learner: true},
			},
		},
	}, status.Member)

	ApplyReport(&status, &wire.Report{Work: &wire.Work{ClaimId: "a", Phase: wire.Work_PHASE_QUARANTINED, Stuck: true}}, now)
	require.Nil(t, status.Member)
	require.Equal(t, &v1alpha1.Work{ClaimID: "a", Phase: v1alpha1.WorkQuarantined, Stuck: true}, status.Work)
}

func TestOnlyNetworksInCIDRNotationAreStored(t *testing.T) {
	var status v1alpha1.HostStatus

	ApplyReport(&status, &wire.Report{Facts: &wire.Facts{Networks: []string{"192.0.2.7/24", "192.0.2.0", "lan", "fd00::/64"}}}, time.Now())
	require.Equal(t, []string{"192.0.2.0/24", "fd00::/64"}, status.Facts.Networks)
}

func TestOversizedMemberReportIsRefused(t *testing.T) {
	long := strings.Repeat("x", wire.MaxTextBytes+1)

	for _, member := range []*wire.MemberReport{
		{RemovalFailure: long},
		{Etcd: &wire.Etcd{Members: []*wire.EtcdMember{{PeerUrl: long}}}},
		{Etcd: &wire.Etcd{Members: slices.Repeat([]*wire.EtcdMember{{}}, wire.MaxListLength+1)}},
	} {
		require.ErrorContains(t, checkReport(&wire.Report{Protocol: wire.Protocol, Member: member}), "the limit is")
	}
}
