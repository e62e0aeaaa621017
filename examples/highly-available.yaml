# Three control plane members behind a virtual IP, and three workers. Dead machines of both pools are replaced.
#
#   hostler host label HOST role=control     # three hosts on one network, and a fourth as a spare
#   hostler host label HOST role=work        # three more, and a spare
#   hostler kubectl apply -f examples/highly-available.yaml
#
# Each object stands before those that refer to it.
apiVersion: hostler.dev/v1alpha1
kind: HostCluster
metadata:
  name: ha
spec:
  # An unused address on the control plane hosts' network; this one suits the lab. It cannot change later.
  # With a balancer of your own, give controlPlaneEndpoint: {host: ..., port: ...} instead.
  virtualIP: 10.77.0.210
  # The members are spread over the values of this host label.
  failureDomainLabel: topology.kubernetes.io/zone
---
apiVersion: hostler.dev/v1alpha1
kind: HostMachineTemplate
metadata:
  name: ha-control-plane
spec:
  template:
    spec:
      hostSelector:
        matchLabels: {role: control}
---
apiVersion: hostler.dev/v1alpha1
kind: ControlPlane
metadata:
  name: ha-control-plane
spec:
  replicas: 3
  version: v1.36.3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: hostler.dev, kind: HostMachineTemplate, name: ha-control-plane}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ha
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
    services: {cidrBlocks: [10.96.0.0/12]}
  infrastructureRef: {apiGroup: hostler.dev, kind: HostCluster, name: ha}
  controlPlaneRef: {apiGroup: hostler.dev, kind: ControlPlane, name: ha-control-plane}
---
# This one needs no limit: a member is replaced only where the quorum allows.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: ha-control-plane
spec:
  clusterName: ha
  selector:
    # Without hostler.dev/joined, a machine that waits for a host would count as dead.
    matchLabels: {hostler.dev/pool: control-plane, hostler.dev/joined: "true"}
  checks:
    nodeStartupTimeoutSeconds: 0
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 120}
      - {type: Ready, status: "False", timeoutSeconds: 300}
    unhealthyMachineConditions:
      - {type: EtcdMemberHealthy, status: "False", timeoutSeconds: 120}
---
apiVersion: hostler.dev/v1alpha1
kind: HostMachineTemplate
metadata:
  name: ha-workers
spec:
  template:
    spec:
      hostSelector:
        matchLabels: {role: work}
---
apiVersion: hostler.dev/v1alpha1
kind: NodeBootstrapTemplate
metadata:
  name: ha-workers
spec:
  template:
    spec:
      labels: {hostler.dev/pool: workers}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ha-workers
  annotations:
    # Lets the workers be claimed and installed while the control plane starts.
    machineset.cluster.x-k8s.io/skip-preflight-checks: ControlPlaneIsStable
spec:
  clusterName: ha
  replicas: 3
  selector:
    matchLabels: {hostler.dev/pool: workers}
  remediation: {maxInFlight: 1}
  rollout:
    # There may be no spare host to surge onto.
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    metadata:
      labels: {hostler.dev/pool: workers}
    spec:
      clusterName: ha
      version: v1.36.3
      bootstrap:
        configRef: {apiGroup: hostler.dev, kind: NodeBootstrapTemplate, name: ha-workers}
      infrastructureRef: {apiGroup: hostler.dev, kind: HostMachineTemplate, name: ha-workers}
      # A dead host never detaches its volumes.
      deletion: {nodeVolumeDetachTimeoutSeconds: 300}
---
# Leave this one out if the workers hold data that a replacement would lack.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: ha-workers
spec:
  clusterName: ha
  selector:
    matchLabels: {hostler.dev/pool: workers, hostler.dev/joined: "true"}
  checks:
    nodeStartupTimeoutSeconds: 0
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 120}
      - {type: Ready, status: "False", timeoutSeconds: 300}
  remediation:
    # Repair stops while more look dead. A percentage is rounded down, so give a number for fewer than three workers.
    triggerIf: {unhealthyLessThanOrEqualTo: 40%}
