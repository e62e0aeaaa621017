// Package machine gives each EC2Machine one instance, and never a second.
//
// A launch is stored, with its whole request and its client token, before it is sent. Until AWS has answered, all that
// can happen is that the same request is sent again. It is given up only on AWS's word that it launched nothing.
//
// The instance enrols with a token that binds its Host to the machine. Cluster API gets the provider ID only then, so
// a Machine that has one also has a Host. The instance is terminated once the Machine has passed its drain and its hooks.
package machine
