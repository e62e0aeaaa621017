# A pool of GPU hosts for the cluster in cluster.yaml. It has no machines until a pod waits for one.
#
#   hostler kubectl apply -f examples/autoscaled-pool.yaml
#   hostler pool list example
#
# `hostler pool add example gpu --min 0 --max 8 --dry-run` prints the like of it.
apiVersion: hostler.dev/v1alpha1
kind: HostMachineTemplate
metadata:
  name: example-gpu
spec:
  template:
    spec:
      hostSelector:
        matchLabels: {role: gpu}
---
apiVersion: hostler.dev/v1alpha1
kind: NodeBootstrapTemplate
metadata:
  name: example-gpu
spec:
  template:
    spec:
      labels: {example.com/gpu: a100}
      taints:
        - {key: nvidia.com/gpu, value: "true", effect: NoSchedule}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: example-gpu
  annotations:
    # These two make it an autoscaled pool.
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "8"
    hostler.dev/scale-down-after: 30m
    # Pools with a higher priority grow first and shrink last. The default is 0.
    hostler.dev/priority: "-10"
    # No agent sees GPUs, and a pool at zero has no Node to learn of them from.
    hostler.dev/capacity: nvidia.com/gpu=2
    # Only the Kubernetes cluster-autoscaler reads these two. Hostler's reads the template above.
    capacity.cluster-autoscaler.kubernetes.io/labels: example.com/gpu=a100
    capacity.cluster-autoscaler.kubernetes.io/taints: nvidia.com/gpu=true:NoSchedule
    machineset.cluster.x-k8s.io/skip-preflight-checks: ControlPlaneIsStable
spec:
  clusterName: example
  # There are no replicas here, so applying this again does not undo what the autoscaler did.
  selector: {}
  rollout:
    # There may be no spare host to surge onto.
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    spec:
      clusterName: example
      version: v1.36.3
      bootstrap:
        configRef: {apiGroup: hostler.dev, kind: NodeBootstrapTemplate, name: example-gpu}
      infrastructureRef: {apiGroup: hostler.dev, kind: HostMachineTemplate, name: example-gpu}
