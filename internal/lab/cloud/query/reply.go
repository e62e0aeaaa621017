package query

import (
	"errors"
	"net/http"

	"github.com/beevik/etree"
)

// Error is a refusal by AWS.
type Error struct {
	Status        int
	Code, Message string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Refuse returns an error that is the caller's fault.
func Refuse(code, message string) error {
	return &Error{Status: http.StatusBadRequest, Code: code, Message: message}
}

// AsError returns the refusal in err. Any other failure is the emulator's own.
func AsError(err error) *Error {
	if refusal, found := errors.AsType[*Error](err); found {
		return refusal
	}

	return &Error{Status: http.StatusInternalServerError, Code: "InternalError", Message: err.Error()}
}

// NewReply returns an empty reply to a call, and the element in it that takes the result.
func NewReply(call Call) (root, result *etree.Element) {
	root = etree.NewElement(call.Action + "Response")

	if call.Service == EC2 {
		Set(root, "requestId", "emulated")

		return root, root
	}

	result = root.CreateElement(call.Action + "Result")
	Set(root.CreateElement("ResponseMetadata"), "RequestId", "emulated")

	return root, result
}

// Write sends a reply, or else an error in the form that the service gives it.
func Write(writer http.ResponseWriter, service Service, reply *etree.Element, err error) {
	writer.Header().Set("Content-Type", "text/xml")

	if err != nil {
		refusal := AsError(err)
		reply = refusal.encode(service)

		writer.WriteHeader(refusal.Status)
	}

	_, _ = etree.NewDocumentWithRoot(reply).WriteTo(writer) // It fails only when the caller has gone.
}

func (e *Error) encode(service Service) *etree.Element {
	root := etree.NewElement("ErrorResponse")
	parent, requestID := root, "RequestId"

	if service == EC2 {
		root.Tag = "Response"
		parent, requestID = root.CreateElement("Errors"), "RequestID"
	}

	Set(root, requestID, "emulated")

	detail := parent.CreateElement("Error")
	Set(detail, "Code", e.Code)
	Set(detail, "Message", e.Message)

	return root
}

// Text returns the text at a path below an element, or "" if there is none.
func Text(element *etree.Element, path string) string {
	if found := element.FindElement(path); found != nil {
		return found.Text()
	}

	return ""
}

// Texts returns the text of every element at a path.
func Texts(element *etree.Element, path string) []string {
	var texts []string
	for _, found := range element.FindElements(path) {
		texts = append(texts, found.Text())
	}

	return texts
}

// Set gives an element one child of that name, with that text.
func Set(element *etree.Element, name, text string) { Reset(element, name).SetText(text) }

// Reset gives an element one child of that name, which is empty, and returns it.
func Reset(element *etree.Element, name string) *etree.Element {
	Remove(element, name)

	return element.CreateElement(name)
}

// Remove takes the named children from an element.
func Remove(element *etree.Element, names ...string) {
	for _, name := range names {
		for _, child := range element.SelectElements(name) {
			element.RemoveChild(child)
		}
	}
}
