# Clusters on your own hosts.
apiVersion: hostler.dev/v1alpha1
kind: HostClusterTemplate
metadata:
  name: hostler
spec:
  template:
    spec:
      failureDomainLabel: topology.kubernetes.io/zone
---
apiVersion: hostler.dev/v1alpha1
kind: ControlPlaneTemplate
metadata:
  name: hostler
spec:
  template:
    spec:
      cni: flannel
---
apiVersion: hostler.dev/v1alpha1
kind: HostMachineTemplate
metadata:
  name: hostler-control-plane
spec:
  template:
    spec:
      hostSelector: {matchLabels: {}}
---
apiVersion: hostler.dev/v1alpha1
kind: HostMachineTemplate
metadata:
  name: hostler-workers
spec:
  template:
    spec:
      hostSelector: {matchLabels: {}}
---
apiVersion: hostler.dev/v1alpha1
kind: NodeBootstrapTemplate
metadata:
  name: hostler-workers
spec:
  template:
    spec:
      labels: {hostler.dev/pool: workers}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: hostler
spec:
  infrastructure:
    templateRef: {apiVersion: hostler.dev/v1alpha1, kind: HostClusterTemplate, name: hostler}
  controlPlane:
    templateRef: {apiVersion: hostler.dev/v1alpha1, kind: ControlPlaneTemplate, name: hostler}
    machineInfrastructure:
      templateRef: {apiVersion: hostler.dev/v1alpha1, kind: HostMachineTemplate, name: hostler-control-plane}
  workers:
    machineDeployments:
      - class: workers
        bootstrap:
          templateRef: {apiVersion: hostler.dev/v1alpha1, kind: NodeBootstrapTemplate, name: hostler-workers}
        infrastructure:
          templateRef: {apiVersion: hostler.dev/v1alpha1, kind: HostMachineTemplate, name: hostler-workers}
        rollout:
          strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  variables:
    - name: virtualIP
      required: true
      schema:
        openAPIV3Schema:
          description: An unused address on the control plane hosts' network. Several members need one.
          type: string
          default: ""
    - name: controlPlaneHosts
      required: true
      schema:
        openAPIV3Schema:
          description: The labels that a host needs to join the control plane.
          type: object
          additionalProperties: {type: string}
          default: {}
    - name: workerHosts
      required: true
      schema:
        openAPIV3Schema:
          description: The labels that a host needs to be a worker.
          type: object
          additionalProperties: {type: string}
          default: {}
  patches:
    - name: virtual-ip
      enabledIf: "{{ if .virtualIP }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: hostler.dev/v1alpha1
            kind: HostClusterTemplate
            matchResources: {infrastructureCluster: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/virtualIP, valueFrom: {variable: virtualIP}}
    - name: control-plane-hosts
      definitions:
        - selector:
            apiVersion: hostler.dev/v1alpha1
            kind: HostMachineTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/hostSelector/matchLabels, valueFrom: {variable: controlPlaneHosts}}
    - name: worker-hosts
      definitions:
        - selector:
            apiVersion: hostler.dev/v1alpha1
            kind: HostMachineTemplate
            matchResources: {machineDeploymentClass: {names: [workers]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/hostSelector/matchLabels, valueFrom: {variable: workerHosts}}
