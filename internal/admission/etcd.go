package admission

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/api/v1alpha1"
)

// localEtcd is where an agent asks its host's member.
const localEtcd = "https://127.0.0.1:2379"

// reservedEtcdArguments are refused with any value.
var reservedEtcdArguments = map[string]string{
	"name":                        "a member has its host's name",
	"data-dir":                    "the agents keep and wipe etcd's data where kubeadm puts it, so mount another disk at /var/lib/etcd instead",
	"initial-advertise-peer-urls": "Hostler knows a member by the peer URL that its host's address gives",
	"listen-peer-urls":            "Hostler knows a member by the peer URL that its host's address gives",
	"advertise-client-urls":       "the members are reached at their hosts' addresses",
	"initial-cluster":             "each member is given its peers as it joins",
	"initial-cluster-state":       "each member is told whether it starts the cluster or joins it",
	"force-new-cluster":           "a member would drop all others each time that it starts",
	"config-file":                 "etcd would ignore every argument that kubeadm gives it",
}

// neededEtcdSwitches are on by default, and have to stay so.
var neededEtcdSwitches = map[string]string{
	"enable-grpc-gateway":   "the agents watch and change etcd's membership through that gateway",
	"strict-reconfig-check": "it is etcd's own guard against a change of members that loses the quorum",
}

// etcdArguments refuses those that would blind or mislead the agents.
func etcdArguments(arguments v1alpha1.Args, path *field.Path) field.ErrorList {
	var faults field.ErrorList

	for i, argument := range arguments {
		if fault := etcdFault(argument); fault != "" {
			faults = append(faults, field.Invalid(path.Index(i), argument.Name+"="+argument.Value, fault))
		}
	}

	return faults
}

func etcdFault(argument v1alpha1.Arg) string {
	if reason, reserved := reservedEtcdArguments[argument.Name]; reserved {
		return "cannot be set: " + reason + "; leave it out"
	}

	if reason, needed := neededEtcdSwitches[argument.Name]; needed {
		if on, _ := strconv.ParseBool(argument.Value); !on {
			return "has to stay true: " + reason + "; leave it out"
		}
	}

	if argument.Name == "listen-client-urls" && !slices.Contains(strings.Split(argument.Value, ","), localEtcd) {
		return "the agent asks its host's member at " + localEtcd + "; add that to the list"
	}

	return ""
}
