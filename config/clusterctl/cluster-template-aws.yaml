# A cluster on EC2, in a VPC of its own. AWS_CREDENTIALS_SECRET names a Secret in its namespace.
apiVersion: hostler.dev/v1alpha1
kind: EC2Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  region: ${AWS_REGION}
  credentials:
    secretName: ${AWS_CREDENTIALS_SECRET:=null}
---
apiVersion: hostler.dev/v1alpha1
kind: EC2MachineTemplate
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  template:
    spec:
      instanceTypes: ["${AWS_CONTROL_PLANE_MACHINE_TYPE:=m6i.large}"]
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
      infrastructureRef: {apiGroup: hostler.dev, kind: EC2MachineTemplate, name: "${CLUSTER_NAME}-control-plane"}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods: {cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]}
    services: {cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]}
  infrastructureRef: {apiGroup: hostler.dev, kind: EC2Cluster, name: "${CLUSTER_NAME}"}
  controlPlaneRef: {apiGroup: hostler.dev, kind: ControlPlane, name: "${CLUSTER_NAME}-control-plane"}
---
apiVersion: hostler.dev/v1alpha1
kind: EC2MachineTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec:
      instanceTypes: ["${AWS_NODE_MACHINE_TYPE:=m6i.large}"]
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
  template:
    spec:
      clusterName: ${CLUSTER_NAME}
      version: ${KUBERNETES_VERSION}
      bootstrap:
        configRef: {apiGroup: hostler.dev, kind: NodeBootstrapTemplate, name: "${CLUSTER_NAME}-workers"}
      infrastructureRef: {apiGroup: hostler.dev, kind: EC2MachineTemplate, name: "${CLUSTER_NAME}-workers"}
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
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  clusterName: ${CLUSTER_NAME}
  selector:
    matchLabels: {cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-workers", hostler.dev/joined: "true"}
  checks:
    nodeStartupTimeoutSeconds: 0
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 120}
      - {type: Ready, status: "False", timeoutSeconds: 300}
  remediation:
    triggerIf: {unhealthyLessThanOrEqualTo: 1}
