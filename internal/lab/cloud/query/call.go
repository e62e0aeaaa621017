// Package query is the protocol that EC2, ELB and STS speak: a form goes in, and XML comes out.
package query

import (
	"net/http"
	"os"
	"regexp"
	"strings"
)

// Service is one of AWS's APIs.
type Service string

// The services that are emulated.
const (
	EC2     Service = "ec2"
	Classic Service = "elb"
	ELBv2   Service = "elbv2"
	STS     Service = "sts"
)

var versions = map[Service]string{EC2: "2016-11-15", Classic: "2012-06-01", ELBv2: "2015-12-01", STS: "2011-06-15"}

// Version is what tells the service's calls from those of the others.
func (s Service) Version() string { return versions[s] }

// Prefix is the service's name in signatures and in IAM policies.
func (s Service) Prefix() string {
	if s == Classic || s == ELBv2 {
		return "elasticloadbalancing"
	}

	return string(s)
}

// Credentials returns the variables that give an SDK dummy credentials, and keep it from looking for real ones.
func Credentials() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=AKIAHOSTLERLABDUMMY0",
		"AWS_SECRET_ACCESS_KEY=dummy",
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Call is one request.
type Call struct {
	Service   Service
	Action    string
	Region    string
	AccessKey string
	// Form holds the parameters, without Action and Version.
	Form Form
}

var scope = regexp.MustCompile(`Credential=([^/]*)/[^/]*/([^/]*)/`)

// Read decodes a request. It does not check the signature.
func Read(request *http.Request) (Call, error) {
	if err := request.ParseForm(); err != nil {
		return Call{}, Refuse("MalformedQueryString", err.Error())
	}

	call := Call{Action: request.Form.Get("Action"), Form: Form{}}

	for key := range request.Form {
		if key != "Action" && key != "Version" {
			call.Form[key] = request.Form.Get(key)
		}
	}

	for service, version := range versions {
		if version == request.Form.Get("Version") {
			call.Service = service
		}
	}

	if call.Service == "" || call.Action == "" {
		return call, Refuse("InvalidAction", "Only EC2, Elastic Load Balancing and STS are emulated")
	}

	signer := scope.FindStringSubmatch(request.Header.Get("Authorization"))
	if signer == nil {
		return call, &Error{Status: http.StatusForbidden, Code: "MissingAuthenticationToken", Message: "The request is not signed"}
	}

	call.AccessKey, call.Region = signer[1], signer[2]

	return call, nil
}

// Writes reports whether the call is meant to change the account.
func (c Call) Writes() bool {
	return c.Service != STS && !strings.HasPrefix(c.Action, "Describe") && !strings.HasPrefix(c.Action, "Get")
}

// Permission is the action as an IAM policy names it, such as "ec2:RunInstances".
func (c Call) Permission() string { return c.Service.Prefix() + ":" + c.Action }
