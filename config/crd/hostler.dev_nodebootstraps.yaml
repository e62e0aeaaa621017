---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: nodebootstraps.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: NodeBootstrap
    listKind: NodeBootstrapList
    plural: nodebootstraps
    singular: nodebootstrap
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeBootstrap turns a Machine's host into a node with kubeadm.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: NodeBootstrapSpec holds one node's settings. They are read
              when the node joins.
            properties:
              ignorePreflightErrors:
                description: IgnorePreflightErrors names checks of kubeadm whose failure
                  is only a warning.
                items:
                  maxLength: 256
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              kubeletConfiguration:
                description: KubeletConfiguration holds fields of the kubelet's configuration
                  file. They win over Hostler's own.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubeletExtraArgs:
                description: Args are command line flags. A name may repeat.
                items:
                  description: Arg is one flag.
                  properties:
                    name:
                      description: Name has no leading dashes.
                      maxLength: 256
                      pattern: ^[a-zA-Z0-9][a-zA-Z0-9._-]*$
                      type: string
                    value:
                      maxLength: 1024
                      type: string
                  required:
                  - name
                  - value
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              labels:
                additionalProperties:
                  type: string
                description: |-
                  Labels are set by the kubelet as it registers. Those that a kubelet may not set, such as
                  node-role.kubernetes.io/*, belong on the Machine, from where Cluster API copies them.
                type: object
              patches:
                description: Patches are kubeadm's patches, applied in order.
                items:
                  description: Patch changes something that kubeadm writes.
                  properties:
                    patch:
                      description: Patch is YAML or JSON.
                      maxLength: 16384
                      minLength: 1
                      type: string
                    target:
                      enum:
                      - kube-apiserver
                      - kube-controller-manager
                      - kube-scheduler
                      - etcd
                      - kubeletconfiguration
                      - corednsdeployment
                      type: string
                    type:
                      default: strategic
                      enum:
                      - strategic
                      - merge
                      - json
                      type: string
                  required:
                  - patch
                  - target
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              taints:
                description: Taints are on the node from the moment it registers.
                items:
                  description: |-
                    The node this Taint is attached to has the "effect" on
                    any pod that does not tolerate the Taint.
                  properties:
                    effect:
                      description: |-
                        Required. The effect of the taint on pods
                        that do not tolerate the taint.
                        Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: Required. The taint key to be applied to a node.
                      type: string
                    timeAdded:
                      description: TimeAdded represents the time at which the taint
                        was added.
                      format: date-time
                      type: string
                    value:
                      description: The taint value corresponding to the taint key.
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            description: NodeBootstrapStatus reports to Cluster API.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dataSecretName:
                description: DataSecretName names the Secret that holds what kubeadm
                  needs, for as long as it needs it.
                type: string
              initialization:
                description: BootstrapInitialization tells Cluster API that it can
                  go on.
                properties:
                  dataSecretCreated:
                    type: boolean
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
