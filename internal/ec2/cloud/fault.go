package cloud

import (
	"errors"
	"time"

	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/internal/reconcile"
)

const (
	// Lag is how long AWS may take to show what it has made. An absence counts only when it has lasted that long.
	Lag = 5 * time.Minute
	// FaultPause is how long a fault is left for its user to mend before AWS is asked again.
	FaultPause = time.Minute
)

// NoCredentialsReason is that of a Fault.
const NoCredentialsReason = "NoCredentials"

// Fault is an error that stays until somebody acts.
type Fault struct{ reconcile.Wait }

func (f Fault) Error() string { return f.Message }

// Faultf returns a Fault.
func Faultf(reason, format string, arguments ...any) error {
	return Fault{reconcile.Waitf(reason, format, arguments...)}
}

// FaultOf returns what the user has to mend. It is done for an error that may pass by itself.
func FaultOf(err error) reconcile.Wait {
	if fault, is := errors.AsType[Fault](err); is {
		return fault.Wait
	}

	switch failure, _ := errors.AsType[*Error](err); {
	case !Refused(err) || failure.Class == Throttled:
		return reconcile.Wait{}
	case failure.Class == Denied:
		return reconcile.Waitf("PermissionDenied", "The AWS credentials lack a permission for %v", failure)
	case failure.Class == Unauthenticated:
		return reconcile.Waitf("CredentialsRefused", "AWS does not take the credentials in this region. Check them, and the region's name. %v", failure)
	default:
		return reconcile.Waitf("Refused", "AWS refused %v", failure)
	}
}

// WaitOf returns the wait of a pass that an error ended. It is done if the error is none, or only a stale view.
func WaitOf(err error) reconcile.Wait {
	if fault := FaultOf(err); !fault.Done() {
		return fault
	}

	return reconcile.Failure(err)
}

// Patience returns when to ask AWS again about something that has taken so long already.
func Patience(waited time.Duration) time.Duration { return min(max(waited/8, time.Second), FaultPause) }

// Finish is reconcile.Finish, except that a fault is not retried at once.
func Finish(deadline time.Duration, err, reportErr error) (ctrlreconcile.Result, error) {
	if !FaultOf(err).Done() {
		deadline, err = FaultPause, nil
	}

	return reconcile.Finish(deadline, errors.Join(err, reportErr))
}
