package gateway

import (
	"math"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

func memberOf(member *wire.MemberReport) *v1alpha1.MemberReport {
	if member.GetClaimId() == "" {
		return nil
	}

	report := &v1alpha1.MemberReport{
		ClaimID: member.GetClaimId(), APIReady: member.GetApiReady(), Leaving: member.GetLeaving(),
		Etcd: etcdOf(member.GetEtcd()), EtcdFailure: member.GetEtcdFailure(),
		HoldsVirtualIP: member.GetHoldsVirtualIp(), VirtualIPFailure: member.GetVirtualIpFailure(),
		ConfirmedRemoval: member.GetConfirmedRemoval(), RemovalFailure: member.GetRemovalFailure(),
		RenewalFailure: member.GetRenewalFailure(), Fragmented: member.GetFragmented(), Defragmented: member.GetDefragmented(),
		Revision: member.GetRevision(), Rebuilt: member.GetRebuilt(),
	}

	if expiry := member.GetCertificatesExpire(); expiry.IsValid() {
		report.CertificatesExpire = new(metav1.Unix(expiry.GetSeconds(), 0))
	}

	return report
}

func etcdOf(etcd *wire.Etcd) *v1alpha1.EtcdStatus {
	if etcd == nil {
		return nil
	}

	status := &v1alpha1.EtcdStatus{Leader: etcdID(etcd.GetLeader()), Alarms: slices.Clone(etcd.GetAlarms())}

	if size := etcd.GetDatabaseBytes(); size > 0 {
		status.DatabaseSize = *resource.NewQuantity(int64(min(size, math.MaxInt64)), resource.BinarySI)
	}

	for _, member := range etcd.GetMembers() {
		status.Members = append(status.Members, v1alpha1.EtcdMember{
			ID: etcdID(member.GetId()), Name: member.GetName(), PeerURL: member.GetPeerUrl(),
			Learner: member.GetLearner(), Healthy: member.GetHealthy(),
		})
	}

	return status
}

// etcdID spells an ID as etcdctl does. Zero is etcd's word for nobody.
func etcdID(id uint64) string {
	if id == 0 {
		return ""
	}

	return strconv.FormatUint(id, 16)
}
