package control

import "context"

// Client calls the supervisor of the lab in Folder.
type Client struct {
	Folder string
}

// Status describes the whole lab.
func (c Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, PathList, Nothing{})
}

// Get describes one member.
func (c Client) Get(ctx context.Context, name string) (Member, error) {
	return call[Member](ctx, c, PathGet, name)
}

// Add makes a host and returns when it has booted.
func (c Client) Add(ctx context.Context, spec HostSpec) (Member, error) {
	return call[Member](ctx, c, PathAdd, spec)
}

// Start starts a member unless it is running, and returns when it is ready.
func (c Client) Start(ctx context.Context, name string) (Member, error) {
	return call[Member](ctx, c, PathStart, name)
}

// Kill ends a member without warning, and returns when it has gone.
func (c Client) Kill(ctx context.Context, name string) (Member, error) {
	return call[Member](ctx, c, PathKill, name)
}

// MarkEnrolled records that a host has been enrolled.
func (c Client) MarkEnrolled(ctx context.Context, name string) (Member, error) {
	return call[Member](ctx, c, PathEnrolled, name)
}

// Forward returns an address on the machine's loopback that leads to target.
func (c Client) Forward(ctx context.Context, target string) (string, error) {
	return call[string](ctx, c, PathForward, target)
}

// AWS describes the emulated AWS.
func (c Client) AWS(ctx context.Context) (AWS, error) {
	return call[AWS](ctx, c, PathAWS, Nothing{})
}

// AddAWS starts the emulated AWS unless it runs, and restarts a server that is running without it.
func (c Client) AddAWS(ctx context.Context) (AWS, error) {
	return call[AWS](ctx, c, PathAddAWS, Nothing{})
}
