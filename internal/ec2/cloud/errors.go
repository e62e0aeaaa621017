package cloud

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Class is what an error means for the caller.
type Class int

// The classes. All but Unknown mean that the request had no effect.
const (
	// Unknown may or may not have taken effect: the reply was lost, or AWS failed.
	Unknown Class = iota
	Throttled
	// Unauthenticated means that AWS does not take the credentials, and Denied that they lack a permission.
	Unauthenticated
	Denied
	NoCapacity
	// Missing may only mean that something is too new to be found.
	Missing
	Exists
	InUse
	// Invalid is any other refusal.
	Invalid
)

// Codes that say where capacity is lacking, if not for one type in one zone.
const (
	subnetFull = "InsufficientFreeAddressesInSubnet"
	cpuQuota   = "VcpuLimitExceeded"
	spotQuota  = "MaxSpotInstanceCountExceeded"
	countQuota = "InstanceLimitExceeded"
)

// codes go before the HTTP status: a lack of capacity comes as 500, and throttling as 503 or 400.
var codes = map[Class][]string{
	Throttled: {"RequestLimitExceeded", "Throttling", "ThrottlingException", "RequestThrottled", "TooManyRequestsException"},
	Unauthenticated: {
		"AuthFailure", "InvalidClientTokenId", "SignatureDoesNotMatch", "IncompleteSignature", "ExpiredToken", "RequestExpired",
		"MissingAuthenticationToken", "OptInRequired", "RegionDisabledException", "Blocked",
	},
	Denied: {"UnauthorizedOperation", "AccessDenied", "AccessDeniedException"},
	NoCapacity: {
		"InsufficientInstanceCapacity", "InsufficientCapacity", "InsufficientVolumeCapacity", "UnfulfillableCapacity", "Unsupported",
		"SpotMaxPriceTooLow", subnetFull, cpuQuota, spotQuota, countQuota,
	},
	Missing: {"InvalidTarget", "Gateway.NotAttached"},
	Exists:  {"RouteAlreadyExists", "Resource.AlreadyAssociated", "InvalidSubnet.Conflict"},
	InUse:   {"DependencyViolation", "ResourceInUse"},
}

// Error is the failure of a Call.
type Error struct {
	// Action is as an IAM policy spells it.
	Action string
	Class  Class
	// Code is empty if AWS did not answer.
	Code, Message string
}

// Error leaves out all that differs between two tries, such as the request's ID, so that a condition that quotes it stays as it is.
func (e *Error) Error() string {
	if e.Code == "" {
		return fmt.Sprintf("%s: %s", e.Action, e.Message)
	}

	return fmt.Sprintf("%s: %s: %s", e.Action, e.Code, e.Message)
}

// Is reports whether an error is AWS's, and of one of the classes.
func Is(err error, classes ...Class) bool {
	failure, is := errors.AsType[*Error](err)

	return is && slices.Contains(classes, failure.Class)
}

// Ignore returns nil for an error of one of the classes.
func Ignore(err error, classes ...Class) error {
	if Is(err, classes...) {
		return nil
	}

	return err
}

// Refused reports whether AWS answered, and did nothing.
func Refused(err error) bool {
	failure, is := errors.AsType[*Error](err)

	return is && failure.Class != Unknown
}

// UsedUp reports whether what is lacking is the account's own: a quota, or a subnet's addresses.
func UsedUp(err error) bool { return HasCode(err, subnetFull, cpuQuota, spotQuota, countQuota) }

// HasCode reports whether AWS answered with one of the codes.
func HasCode(err error, codes ...string) bool {
	failure, is := errors.AsType[*Error](err)

	return is && slices.Contains(codes, failure.Code)
}

// ClassOf returns the class of a code that came with an HTTP status.
func ClassOf(code string, status int) Class {
	for class, known := range codes {
		if slices.Contains(known, code) {
			return class
		}
	}

	switch {
	case status >= http.StatusInternalServerError || status < http.StatusBadRequest || status == http.StatusRequestTimeout:
		return Unknown
	case strings.HasSuffix(code, "NotFound"):
		return Missing
	case strings.Contains(code, "Duplicate"):
		return Exists
	case strings.HasSuffix(code, ".InUse"):
		return InUse
	default:
		return Invalid
	}
}

func classify(err error) error {
	if err == nil {
		return nil
	}

	failure := &Error{Action: actionOf(err)}
	answer, answered := errors.AsType[smithy.APIError](err)
	reply, replied := errors.AsType[*smithyhttp.ResponseError](err)

	switch lookup, looked := errors.AsType[*net.DNSError](err); {
	case answered && replied:
		failure.Code, failure.Class = answer.ErrorCode(), ClassOf(answer.ErrorCode(), reply.HTTPStatusCode())
		failure.Message, _, _ = strings.Cut(answer.ErrorMessage(), " Encoded authorization failure message")
	case looked && lookup.IsNotFound:
		failure.Class, failure.Message = Invalid, "there is no host "+lookup.Name+"; check the region's name"
	default:
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}

		failure.Message = "no answer from AWS: " + err.Error()
	}

	return failure
}

// actionOf names the innermost call, since assuming a role is part of whichever call needs it.
func actionOf(err error) (action string) {
	for ; err != nil; err = errors.Unwrap(err) {
		if call, is := errors.AsType[*smithy.OperationError](err); is {
			service := strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(call.ServiceID, " ", "")), "v2")
			action = service + ":" + call.OperationName
		}
	}

	return action
}
