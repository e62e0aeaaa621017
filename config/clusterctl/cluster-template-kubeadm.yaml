# Upstream's kubeadm providers on your own hosts. The endpoint is your balancer's, or the address of a single control plane host.
# It installs no pod network.
apiVersion: hostler.dev/v1alpha1
kind: HostCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  controlPlaneEndpoint: {host: "${CONTROL_PLANE_ENDPOINT_HOST}", port: 6443}
  # Upstream spreads members over every value, so give this label only to hosts that may be members.
  failureDomainLabel: hostler.dev/control-plane-zone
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
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: ${KUBERNETES_VERSION}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: hostler.dev, kind: HostMachineTemplate, name: "${CLUSTER_NAME}-control-plane"}
  kubeadmConfigSpec:
    initConfiguration:
      nodeRegistration: {name: "{{ ds.meta_data.hostname }}"}
    joinConfiguration:
      nodeRegistration: {name: "{{ ds.meta_data.hostname }}"}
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
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: "${CLUSTER_NAME}-control-plane"}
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
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration: {name: "{{ ds.meta_data.hostname }}"}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-workers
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
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: "${CLUSTER_NAME}-workers"}
      infrastructureRef: {apiGroup: hostler.dev, kind: HostMachineTemplate, name: "${CLUSTER_NAME}-workers"}
