// Package lab runs real systemd hosts, and a server for them, in namespaces on one machine.
//
// One long-lived process, the supervisor, holds the lab's network namespace and is the parent of the server and of
// each host. This package is the commands' side: it starts the supervisor, talks to it, and tears everything down.
//
// Two invariants make tearing down safe after any crash:
//
//   - Every lasting process is born inside the lab's cgroup, whose name follows from the lab's folder alone.
//   - Nothing is mounted or plugged into the machine's own namespaces, so mounts and interfaces end with the processes.
package lab
