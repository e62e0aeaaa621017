package emulator

import (
	"net/http"
	"time"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

// Call is a call to URL. It has Service, Action, Region, AccessKey, Form, Writes() and Permission().
type Call struct {
	query.Call

	// At is the time on the test's clock.
	At time.Time
	// Code is the error's code, or "" for success. A hook sees the call before there is one.
	Code string
	// Lost says that the caller got no reply.
	Lost bool
}

// Fate is what becomes of a call. The zero value is Pass.
type Fate struct {
	code string
	lose bool
}

var (
	// Pass leaves the call to the other faults, and then to AWS.
	Pass = Fate{}
	// LoseReply is like Pass, but closes the connection in place of the reply.
	LoseReply = Fate{lose: true}
)

// Fail refuses a call with a code, and with the HTTP status that AWS gives that code.
func Fail(code string) Fate { return Fate{code: code} }

var statuses = map[string]int{
	"AccessDenied":                 http.StatusForbidden,
	"AuthFailure":                  http.StatusUnauthorized,
	"ExpiredToken":                 http.StatusForbidden,
	"InsufficientInstanceCapacity": http.StatusInternalServerError,
	"InternalError":                http.StatusInternalServerError,
	"InternalFailure":              http.StatusInternalServerError,
	"InvalidClientTokenId":         http.StatusForbidden,
	"RequestLimitExceeded":         http.StatusServiceUnavailable,
	"ServiceUnavailable":           http.StatusServiceUnavailable,
	"UnauthorizedOperation":        http.StatusForbidden,
	"Unavailable":                  http.StatusServiceUnavailable,
}

func refusal(code, message string) error {
	if status, known := statuses[code]; known {
		return &query.Error{Status: status, Code: code, Message: message}
	}

	return query.Refuse(code, message)
}

func (e *Emulator) serve(writer http.ResponseWriter, request *http.Request) {
	read, err := query.Read(request)
	if err != nil {
		query.Write(writer, read.Service, nil, err)

		return
	}

	call := Call{Call: read, At: e.clock.Now()}

	// No lock is held around a hook, so that it may use the emulator.
	fate := Pass
	if intercept := e.currentFaults().intercept; intercept != nil {
		fate = intercept(call)
	}

	reply, err := e.answer(call, fate)
	if call.Lost = fate.lose; err != nil {
		call.Code = query.AsError(err).Code
	}

	e.mutex.Lock()
	e.calls = append(e.calls, call)
	e.mutex.Unlock()

	if call.Lost {
		panic(http.ErrAbortHandler)
	}

	query.Write(writer, call.Service, reply, err)
}

func (e *Emulator) answer(call Call, fate Fate) (*etree.Element, error) {
	faults := e.currentFaults()

	switch {
	case fate.code != "":
		return nil, refusal(fate.code, "The test made "+call.Action+" fail")
	case faults.throttle != nil && faults.throttle(call):
		if call.Service == query.EC2 {
			return nil, refusal("RequestLimitExceeded", "Request limit exceeded.")
		}

		return nil, refusal("Throttling", "Rate exceeded")
	}

	if missing := faults.missingPermission(call); missing != "" {
		message := "User: arn:aws:iam::" + Account + ":user/test is not authorized to perform: " + missing +
			" because no identity-based policy allows the " + missing + " action"

		if call.Service == query.EC2 {
			return nil, refusal("UnauthorizedOperation", "You are not authorized to perform this operation. "+message)
		}

		return nil, refusal("AccessDenied", message)
	}

	return e.front.Answer(call.Call, faults.conditions)
}
