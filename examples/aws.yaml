# A cluster on AWS: a new VPC over three zones, three control plane members, and from two to ten spot workers.
#
#   hostler kubectl create secret generic aws --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
#   hostler kubectl apply -f examples/aws.yaml
#
# Each object stands before those that refer to it.
apiVersion: hostler.dev/v1alpha1
kind: EC2Cluster
metadata:
  name: cloud
spec:
  region: eu-west-1
  credentials: {secretName: aws}
  network: {cidr: 10.20.0.0/16}
  balancer:
    # Your own networks, and the address that Hostler's server calls from.
    allowedCIDRs: [198.51.100.0/24, 203.0.113.5/32]
  ingress:
    - {protocol: tcp, fromPort: 30000, toPort: 32767, cidrs: [10.20.0.0/16], description: NodePorts}
  tags: {team: platform}
---
apiVersion: hostler.dev/v1alpha1
kind: EC2MachineTemplate
metadata:
  name: cloud-control-plane
  labels: {cluster.x-k8s.io/cluster-name: cloud}
spec:
  template:
    spec:
      instanceTypes: [m6i.large, m5.large]
      rootVolume: {sizeGiB: 40, type: gp3}
---
apiVersion: hostler.dev/v1alpha1
kind: ControlPlane
metadata:
  name: cloud-control-plane
spec:
  replicas: 3
  version: v1.36.3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: hostler.dev, kind: EC2MachineTemplate, name: cloud-control-plane}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: cloud
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
    services: {cidrBlocks: [10.96.0.0/12]}
  infrastructureRef: {apiGroup: hostler.dev, kind: EC2Cluster, name: cloud}
  controlPlaneRef: {apiGroup: hostler.dev, kind: ControlPlane, name: cloud-control-plane}
---
# A member whose instance is stopped is replaced through this check.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: cloud-control-plane
spec:
  clusterName: cloud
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
apiVersion: hostler.dev/v1alpha1
kind: EC2MachineTemplate
metadata:
  name: cloud-workers
  labels: {cluster.x-k8s.io/cluster-name: cloud}
spec:
  template:
    spec:
      instanceTypes: [m6i.xlarge, m5.xlarge]
      market: SpotFirst
      image: {os: debian-12}
      rootVolume: {sizeGiB: 80, type: gp3}
---
apiVersion: hostler.dev/v1alpha1
kind: NodeBootstrapTemplate
metadata:
  name: cloud-workers
spec:
  template:
    spec:
      labels: {hostler.dev/pool: workers}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: cloud-workers
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "2"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "10"
    # Lets the workers be launched and installed while the control plane starts.
    machineset.cluster.x-k8s.io/skip-preflight-checks: ControlPlaneIsStable
spec:
  clusterName: cloud
  selector:
    matchLabels: {hostler.dev/pool: workers}
  template:
    metadata:
      labels: {hostler.dev/pool: workers}
    spec:
      clusterName: cloud
      version: v1.36.3
      bootstrap:
        configRef: {apiGroup: hostler.dev, kind: NodeBootstrapTemplate, name: cloud-workers}
      infrastructureRef: {apiGroup: hostler.dev, kind: EC2MachineTemplate, name: cloud-workers}
      # A reclaimed instance never reports that its volumes are detached.
      deletion: {nodeVolumeDetachTimeoutSeconds: 300}
