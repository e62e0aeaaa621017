package integration_test

import (
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/validation"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

var blobPath = fmt.Sprintf("%ssha256:%x", wire.BlobPath, sha256.Sum256([]byte(blobContent)))

// assertShutOut checks every route that needs a certificate.
func assertShutOut(host *machine, cause string) {
	host.t.Helper()

	host.refused(host.renew(), connect.CodeUnauthenticated, cause)
	host.refused(host.attach().ended(), connect.CodeUnauthenticated, cause)

	status, body := host.download(blobPath)
	assert.Equal(host.t, http.StatusUnauthorized, status)
	assert.Contains(host.t, body, cause)
}

func TestTheServerChoosesTheSubjectOfACertificate(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	other, host := tenant.enrolled("other").certificate(), tenant.newMachine("host")

	host.subject = x509.CertificateRequest{
		Subject: pkix.Name{CommonName: other.Subject.CommonName, Organization: []string{"system:masters"}},
		URIs:    other.URIs, DNSNames: []string{"localhost"},
	}
	require.NoError(t, host.enrol(tenant.token(1, time.Hour)))

	issued := host.certificate()
	assert.Equal(t, "CN="+host.host().Spec.ID, issued.Subject.String())
	assert.Equal(t, "[hostler://host/"+tenant.namespace+"/host]", fmt.Sprint(issued.URIs))
	assert.Equal(t, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, issued.ExtKeyUsage)
	assert.Empty(t, issued.DNSNames)
	assert.False(t, issued.IsCA)
}

func TestAHostCannotGetAnothersAssignmentOrReportAsIt(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	holder := tenant.connected("holder")

	tenant.must("cluster", "create", "demo", "--no-wait")
	claimID := holder.install().GetClaimId()
	holder.awaitInit()

	// It says all that the holder says, and that it has released the holder's claim.
	other := tenant.enrolled("other")
	other.report.Facts, other.report.Work = proto.CloneOf(holder.report.GetFacts()), proto.CloneOf(holder.report.GetWork())
	other.report.Facts.Cpus, other.report.ReleasedClaimId = 99, claimID

	attached := other.attach()
	assert.EqualValues(t, 99, other.awaitState(v1alpha1.HostQuarantined).Status.Facts.CPUs)
	assert.Nil(t, attached.awaitAssignment(func(*wire.Assignment) bool { return true }).GetOrder())

	host := holder.awaitState(v1alpha1.HostClaimed)
	assert.EqualValues(t, 4, host.Status.Facts.CPUs)
	assert.Empty(t, host.Status.ReleasedClaimID)
}

func TestACertificateFromAnotherAuthorityIsRefused(t *testing.T) {
	t.Parallel()

	host := newTenant(t).enrolled("host")
	genuine := host.certificate()

	certificate, key, err := pki.NewAuthority(genuine.Issuer.CommonName, time.Now())
	require.NoError(t, err)

	foreign, err := pki.ParseAuthority(certificate, key)
	require.NoError(t, err)

	leaf := pki.Leaf{Subject: genuine.Subject, URI: genuine.URIs[0], Lifetime: time.Hour}
	host.identity.Certificate, err = foreign.Sign(leaf, host.signer.Public(), time.Now())
	require.NoError(t, err)

	assertShutOut(host, "not from this server")
}

func TestBlobsNeedACertificate(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	assertShutOut(tenant.newMachine("stranger"), "needs a host's certificate")

	host := tenant.enrolled("host")

	status, body := host.download(blobPath)
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, blobContent, body)

	for _, digest := range []string{"sha256:" + strings.Repeat("0", 64), "..%2F..%2Fformat"} {
		status, _ = host.download(wire.BlobPath + digest)
		assert.Equal(t, http.StatusNotFound, status, digest)
	}
}

func TestRemovingAHostRevokesItAtOnce(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host, token := tenant.newMachine("host"), tenant.token(1, time.Hour)
	require.NoError(t, host.enrol(token))

	attached := host.attach()
	require.NoError(t, tenant.api.Delete(t.Context(), host.awaitState(v1alpha1.HostFree)))

	assertShutOut(host, "was removed")
	tenant.refused(attached.ended(), connect.CodeUnauthenticated, "was removed")
	tenant.refused(host.enrol(token), connect.CodePermissionDenied, "spent")

	// Not even the same name and key bring the old certificate back.
	successor := *host
	require.NoError(t, successor.enrol(tenant.token(1, time.Hour)))
	require.NoError(t, successor.renew())
	assertShutOut(host, "was removed")
}

func TestAHostThatAFinalizerHoldsIsRevokedAndCannotEnrol(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.connected("host")

	tenant.must("kubectl", "patch", "host", "host", "--type", "merge", "--patch", `{"metadata":{"finalizers":["example.com/audit"]}}`)
	require.NoError(t, tenant.api.Delete(t.Context(), host.host()))

	tenant.refused(host.ended(), connect.CodeUnauthenticated, "was removed")
	assertShutOut(host.machine, "was removed")
	tenant.refused(host.enrol(tenant.token(1, time.Hour)), connect.CodeFailedPrecondition, "example.com/audit")
}

func TestRenewalNeedsOnlyTheCertificate(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host, token := tenant.newMachine("host"), tenant.token(1, time.Hour)
	require.NoError(t, host.enrol(token))

	before := host.certificate()

	tenant.must("token", "delete", tenant.tokenIn(token).ID, "--yes")
	require.NoError(t, host.renew())

	after := host.certificate()
	assert.NotEqual(t, before.SerialNumber, after.SerialNumber)
	assert.Equal(t, before.Subject, after.Subject)

	host.attach().awaitState(v1alpha1.HostFree)
}

func TestTheNameStaysWhenTheHostnameChanges(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host, token := tenant.newMachine("before"), tenant.token(2, time.Hour)
	require.NoError(t, host.enrol(token))

	host.report.Facts.Hostname = "after"
	assert.Equal(t, "after", host.attach().awaitState(v1alpha1.HostFree).Status.Facts.Hostname)

	for _, token := range []string{token, tenant.token(1, time.Hour)} {
		require.NoError(t, host.enrol(token))
		assert.Equal(t, "before", host.identity.GetName())
	}

	assert.Len(t, tenant.hosts(), 1)
}

func TestLongHostnamesGetDistinctNodeNames(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	long := strings.Repeat("Rack_7.", 12)

	for _, hostname := range []string{long + "a", long + "b"} {
		host := tenant.connected(hostname).host()

		assert.Empty(t, validation.IsDNS1123Subdomain(host.Name))
		assert.LessOrEqual(t, len(host.Name), validation.LabelValueMaxLength)
		assert.Equal(t, hostname, host.Status.Facts.Hostname)
	}

	assert.Len(t, tenant.hosts(), 2)
}

func TestAClonedDiskIsRefusedWithAReason(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	original := tenant.connected("host")
	before := original.awaitState(v1alpha1.HostFree)

	clone := tenant.newMachine("host")
	clone.signer, clone.identity = original.signer, original.identity

	tenant.refused(clone.attach().ended(), connect.CodeFailedPrecondition, "copy of its disk")
	tenant.refused(clone.enrol(tenant.token(1, time.Hour)), connect.CodeFailedPrecondition, "copy of its disk")
	assert.Contains(t, tenant.must("host", "show", "host"), "other hardware was refused")

	// A copy of a whole virtual machine differs only in its boot.
	clone.report.Hardware = original.report.GetHardware()
	tenant.refused(clone.attach().ended(), connect.CodeAlreadyExists, "another boot")

	after := original.host()
	assert.Equal(t, "CloneRefused", reconcile.WaitOf(after.Status.Conditions, v1alpha1.UniqueCondition).Reason)
	assert.Equal(t, before.Status.Connection, after.Status.Connection)
	assert.Equal(t, before.Status.Facts.BootID, after.Status.Facts.BootID)
}
