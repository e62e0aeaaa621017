# One control plane and two workers, with some of kubeadm's own settings.
#
#   hostler host label HOST role=control     # one host
#   hostler host label HOST role=work        # two more
#   hostler kubectl apply -f examples/cluster.yaml
#
# Each object stands before those that refer to it.
apiVersion: hostler.dev/v1alpha1
kind: HostCluster
metadata:
  name: example
spec:
  failureDomainLabel: topology.kubernetes.io/zone
---
apiVersion: hostler.dev/v1alpha1
kind: HostMachineTemplate
metadata:
  name: example-control-plane
spec:
  template:
    spec:
      hostSelector:
        matchLabels: {role: control}
---
apiVersion: hostler.dev/v1alpha1
kind: ControlPlane
metadata:
  name: example-control-plane
spec:
  version: v1.36.3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: hostler.dev, kind: HostMachineTemplate, name: example-control-plane}
  kubeadm:
    apiServer:
      certSANs: [kubernetes.example.com]
      extraArgs:
        - {name: event-ttl, value: 2h}
  node:
    patches:
      - target: etcd
        patch: |
          spec:
            containers:
              - name: etcd
                resources:
                  requests: {cpu: 150m}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: example
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
    services: {cidrBlocks: [10.96.0.0/12]}
  infrastructureRef: {apiGroup: hostler.dev, kind: HostCluster, name: example}
  controlPlaneRef: {apiGroup: hostler.dev, kind: ControlPlane, name: example-control-plane}
---
apiVersion: hostler.dev/v1alpha1
kind: HostMachineTemplate
metadata:
  name: example-workers
spec:
  template:
    spec:
      hostSelector:
        matchLabels: {role: work}
---
apiVersion: hostler.dev/v1alpha1
kind: NodeBootstrapTemplate
metadata:
  name: example-workers
spec:
  template:
    spec:
      labels: {example.com/disk: ssd}
      kubeletConfiguration:
        maxPods: 200
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: example-workers
  annotations:
    # Lets the workers be claimed and installed while the control plane starts.
    machineset.cluster.x-k8s.io/skip-preflight-checks: ControlPlaneIsStable
spec:
  clusterName: example
  replicas: 2
  selector: {}
  rollout:
    # There may be no spare host to surge onto.
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    metadata:
      # A kubelet may not set this label, so Cluster API copies it from the Machine.
      labels: {node-role.kubernetes.io/worker: ""}
    spec:
      clusterName: example
      version: v1.36.3
      bootstrap:
        configRef: {apiGroup: hostler.dev, kind: NodeBootstrapTemplate, name: example-workers}
      infrastructureRef: {apiGroup: hostler.dev, kind: HostMachineTemplate, name: example-workers}
