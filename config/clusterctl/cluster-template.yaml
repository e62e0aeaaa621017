# A cluster on your own hosts. Several control plane members need HOSTLER_VIRTUAL_IP.
# HOSTLER_CONTROL_PLANE_HOSTS and HOSTLER_WORKER_HOSTS each take one label, as "key: value".
apiVersion: hostler.dev/v1alpha1
kind: HostCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  virtualIP: ${HOSTLER_VIRTUAL_IP:=null}
  failureDomainLabel: topology.kubernetes.io/zone
---
apiVersion: hostler.dev/v1alpha1
kind: HostMachineTemplate
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  template:
    spec:
      hostSelector:
        matchLabels:
          ${HOSTLER_CONTROL_PLANE_HOSTS:=null}
---
apiVersion: hostler.dev/v1alpha1
kind: ControlPlane
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: ${KUBERNETES_VERSION}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: hostler.dev, kind: HostMachineTemplate, name: "${CLUSTER_NAME}-control-plane"}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods: {cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]}
    services: {cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]}
  infrastructureRef: {apiGroup: hostler.dev, kind: HostCluster, name: "${CLUSTER_NAME}"}
  controlPlaneRef: {apiGroup: hostler.dev, kind: ControlPlane, name: "${CLUSTER_NAME}-control-plane"}
---
apiVersion: hostler.dev/v1alpha1
kind: HostMachineTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec:
      hostSelector:
        matchLabels:
          ${HOSTLER_WORKER_HOSTS:=null}
---
apiVersion: hostler.dev/v1alpha1
kind: NodeBootstrapTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec:
      labels: {hostler.dev/pool: workers}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-workers
  annotations:
    machineset.cluster.x-k8s.io/skip-preflight-checks: ControlPlaneIsStable
spec:
  clusterName: ${CLUSTER_NAME}
  replicas: ${WORKER_MACHINE_COUNT}
  selector: {}
  rollout:
    # There may be no spare host to surge onto.
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    spec:
      clusterName: ${CLUSTER_NAME}
      version: ${KUBERNETES_VERSION}
      bootstrap:
        configRef: {apiGroup: hostler.dev, kind: NodeBootstrapTemplate, name: "${CLUSTER_NAME}-workers"}
      infrastructureRef: {apiGroup: hostler.dev, kind: HostMachineTemplate, name: "${CLUSTER_NAME}-workers"}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  clusterName: ${CLUSTER_NAME}
  selector:
    matchLabels: {hostler.dev/pool: control-plane, hostler.dev/joined: "true"}
  checks:
    nodeStartupTimeoutSeconds: 0
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 120}
      - {type: Ready, status: "False", timeoutSeconds: 300}
    unhealthyMachineConditions:
      - {type: EtcdMemberHealthy, status: "False", timeoutSeconds: 120}
