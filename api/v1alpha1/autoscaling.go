package v1alpha1

// Annotations that steer the autoscaler. A pool opts in with Cluster API's own for its least and greatest size.
const (
	// AutoscalerAnnotation with the value AutoscalerOff leaves a Cluster's pools to another autoscaler.
	AutoscalerAnnotation = "hostler.dev/autoscaler"
	AutoscalerOff        = "off"

	// PriorityAnnotation on a MachineDeployment is a whole number. A higher one grows first and shrinks last.
	PriorityAnnotation = "hostler.dev/priority"
	// ScaleDownAfterAnnotation on a MachineDeployment is how long a node is under-used before it goes.
	ScaleDownAfterAnnotation = "hostler.dev/scale-down-after"
	// ScaleDownBelowAnnotation on a MachineDeployment is the percentage of a node that pods must ask for, or it is under-used.
	ScaleDownBelowAnnotation = "hostler.dev/scale-down-below"
	// RegisterWithinAnnotation on a MachineDeployment is how long a machine with a host has to become a Node.
	RegisterWithinAnnotation = "hostler.dev/register-within"

	// CapacityAnnotation on a Host or a MachineDeployment lists resources that a node will have and no agent can see: nvidia.com/gpu=2,...
	CapacityAnnotation = "hostler.dev/capacity"
)

// What the autoscaler writes.
const (
	// ScalingRecordAnnotation on a MachineDeployment holds what has to change in one write with its replicas.
	ScalingRecordAnnotation = "hostler.dev/scaling-record"

	// RemovalHook holds a Machine that the autoscaler has deleted until its pool's count is lower.
	RemovalHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/hostler-autoscaler"

	// UnregisteredAnnotation is on a Machine that was deleted for not becoming a Node. Nothing waits for its host if that is away.
	UnregisteredAnnotation = "hostler.dev/unregistered"

	// AutoscalingCondition on a MachineDeployment says whether it is being autoscaled, and if not, why.
	AutoscalingCondition = "Autoscaling"

	// NeededCondition on a Machine of an autoscaled pool says why it stays. It is false from when its node became
	// under-used, and unknown from when it got a host until it is a Node.
	NeededCondition = "Needed"
)
