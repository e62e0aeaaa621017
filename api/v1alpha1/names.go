package v1alpha1

// SystemNamespace holds what belongs to the installation: its keys, its Bundles and its gateways' Leases.
const SystemNamespace = "hostler-system"

// Kinds that other objects refer to by name.
const (
	ControlPlaneKind          = "ControlPlane"
	HostClusterKind           = "HostCluster"
	HostMachineKind           = "HostMachine"
	HostMachineTemplateKind   = "HostMachineTemplate"
	NodeBootstrapKind         = "NodeBootstrap"
	NodeBootstrapTemplateKind = "NodeBootstrapTemplate"
)

// Labels, annotations and finalizers.
const (
	// Finalizer holds an object until what it stands for has been undone.
	Finalizer = "hostler.dev/cleanup"

	// PoolLabel names the pool of a Machine, and of the objects that make up the pool.
	PoolLabel = "hostler.dev/pool"

	// JoinedLabel is on a Machine that has joined its cluster. MachineHealthChecks select by it, since they
	// would count a machine that waits for a host as unhealthy.
	JoinedLabel = "hostler.dev/joined"

	// PurposeLabel marks the Secrets that Hostler watches, and says what each is for.
	PurposeLabel = "hostler.dev/purpose"

	// HostIDLabel ties a Secret or ConfigMap to one Host.
	HostIDLabel = "hostler.dev/host-id"

	// SettingsHashAnnotation on a control plane Machine is the hash of the settings that it was made from.
	SettingsHashAnnotation = "hostler.dev/settings-hash"

	// TemplateAnnotation on a control plane Machine names the template that its infrastructure was made from.
	TemplateAnnotation = "hostler.dev/template"

	// NetworkInstalledAnnotation on a ControlPlane says that the pod network was installed. It is then the user's to change.
	NetworkInstalledAnnotation = "hostler.dev/network-installed"

	// ProtectedAnnotation on a Cluster keeps it, and the objects that it needs, from being deleted. Any value does but Unprotected,
	// which also exempts one of those objects.
	ProtectedAnnotation = "hostler.dev/protected"
	Unprotected         = "false"

	// DetachAnnotation, set to "true" on a Cluster, has Hostler forget it and its hosts, and leave them running.
	// As a finalizer it says that this has begun.
	DetachAnnotation = "hostler.dev/detach"

	// RestoredAnnotation is on a Cluster that a restore of the server has paused, until that is settled.
	RestoredAnnotation = "hostler.dev/restored"

	// MovedAnnotation is on an object that is deleted while what it stands for lives on. clusterctl sets it too.
	MovedAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"

	// InstallationAnnotation on a Host is the ID of the installation that enrolled it. No other takes the Host in a move.
	InstallationAnnotation = "hostler.dev/installation"

	// MoveLabel has `clusterctl move` take an object that no Cluster owns.
	MoveLabel = "clusterctl.cluster.x-k8s.io/move"

	// FenceAnnotation on a Host names a claim that was given up. Writing it moves the Host's version,
	// so that the claim cannot land late.
	FenceAnnotation = "hostler.dev/abandoned-claim"

	// TurnHook holds a Machine that is being deleted until the disruption budget lets it be drained.
	TurnHook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/hostler"

	// MemberHook holds a control plane Machine that is being deleted until its etcd data may go.
	MemberHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/hostler"
)

// Annotations on the Nodes of a workload cluster.
const (
	// These mirror a Host's configuration for people. Hostler never reads them.
	CurrentConfigAnnotation = "hostler.dev/current-config"
	DesiredConfigAnnotation = "hostler.dev/desired-config"
	ConfigStateAnnotation   = "hostler.dev/config-state"

	// CordonAnnotation names the work for which Hostler cordoned the Node. It lifts no other cordon.
	CordonAnnotation = "hostler.dev/cordoned-for"
)

// ControlPlanePool is the name of the pool that a cluster's control plane forms.
const ControlPlanePool = "control-plane"

// Subnets of a Cluster that names none.
const (
	DefaultPodSubnet     = "10.244.0.0/16"
	DefaultServiceSubnet = "10.96.0.0/12"
)

// Condition types.
const (
	// ReadyCondition says whether an object has reached its spec, and if not, what it waits for.
	ReadyCondition = "Ready"

	// ConnectedCondition says whether a Host's agent is attached to a gateway.
	ConnectedCondition = "Connected"

	// FitCondition says whether a Host passed its preflight checks.
	FitCondition = "Fit"

	// UniqueCondition turns false when another machine has presented a Host's identity.
	UniqueCondition = "Unique"

	// FreeCondition says whether a Host can be claimed, and if not, why.
	FreeCondition = "Free"

	// MaintenanceCondition is true on a Host that may be switched off. It is false while its maintenance begins or ends, and else absent.
	MaintenanceCondition = "Maintenance"

	// HostsClaimedCondition says whether each machine of a HostCluster has a host, and if not, why the others do not fit.
	HostsClaimedCondition = "HostsClaimed"

	// AvailableCondition says whether a ControlPlane's API answers the server.
	AvailableCondition = "Available"

	// EtcdHealthyCondition says whether a ControlPlane's etcd has a quorum, all of its members, and no alarm.
	EtcdHealthyCondition = "EtcdHealthy"

	// EtcdMemberHealthyCondition says whether the other members can reach the etcd member of a control plane Machine.
	EtcdMemberHealthyCondition = "EtcdMemberHealthy"

	// TurnGrantedCondition is false on a Machine whose deletion waits for the disruption budget.
	TurnGrantedCondition = "TurnGranted"

	// DetachedCondition is false on a Cluster that is to be detached, and says what that waits for.
	DetachedCondition = "Detached"

	// MergedCondition says whether a NodeConfigPool's latest revision has all of its fragments, and if not, why.
	MergedCondition = "Merged"

	// NetworkReadyCondition says whether the pod network that a ControlPlane installed runs on every node, and DNS answers.
	NetworkReadyCondition = "NetworkReady"
)

// Values of PurposeLabel.
const (
	PurposeAssignment = "assignment"
	PurposeBootstrap  = "bootstrap"
	PurposeGateway    = "gateway"
	PurposeKubeconfig = "kubeconfig"
	PurposeRevision   = "revision"
	PurposeToken      = "token"
)

// Keys of the Secrets that hold an assignment or bootstrap data, and of the ConfigMap that holds a log.
const (
	ValueKey  = "value"
	FormatKey = "format"
	LogKey    = "log"
)

// BootstrapFormat is the format of the bootstrap data that a NodeBootstrap makes.
const BootstrapFormat = "hostler.dev/v1"

// RevisionFormat is the format of the Secret that holds a revision.
const RevisionFormat = "1"

// Reasons for which a NodeConfigPool is not ready, and may not be until somebody acts.
const (
	RolloutHaltedReason   = "RolloutHalted"
	RolloutPausedReason   = "RolloutPaused"
	DrainBlockedReason    = "DrainBlocked"
	HostsAwayReason       = "HostsAway"
	DegradedReason        = "Degraded"
	RevisionMissingReason = "RevisionMissing"
)

// WaitingForHostReason is the reason of a HostMachine that no free host fits, and of its HostCluster.
const WaitingForHostReason = "WaitingForHost"

// Reasons for which a machine does not get on, and that commands show as its state.
const (
	// HostLostReason says that the host's agent is not connected.
	HostLostReason = "HostLost"
	// HostGoneReason says that the host was removed or released.
	HostGoneReason = "HostGone"
	// HostFailingReason says that the agent reports a failure of its work.
	HostFailingReason = "Failing"
)
