---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: nodebootstraptemplates.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: NodeBootstrapTemplate
    listKind: NodeBootstrapTemplateList
    plural: nodebootstraptemplates
    singular: nodebootstraptemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.labels
      name: Labels
      type: string
    - jsonPath: .spec.template.spec.taints
      name: Taints
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeBootstrapTemplate makes the NodeBootstraps of a pool.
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
            description: NodeBootstrapTemplateSpec holds the template.
            properties:
              template:
                description: NodeBootstrapTemplateResource is what each new NodeBootstrap
                  starts as.
                properties:
                  metadata:
                    description: |-
                      ObjectMeta is metadata that all persisted resources must have, which includes all objects
                      users must create. This is a copy of customizable fields from metav1.ObjectMeta.

                      ObjectMeta is embedded in `Machine.Spec`, `MachineDeployment.Template` and `MachineSet.Template`,
                      which are not top-level Kubernetes objects. Given that metav1.ObjectMeta has lots of special cases
                      and read-only fields which end up in the generated CRD validation, having it as a subset simplifies
                      the API and some issues that can impact user experience.

                      During the [upgrade to controller-tools@v2](https://github.com/kubernetes-sigs/cluster-api/pull/1054)
                      for v1alpha2, we noticed a failure would occur running Cluster API test suite against the new CRDs,
                      specifically `spec.metadata.creationTimestamp in body must be of type string: "null"`.
                      The investigation showed that `controller-tools@v2` behaves differently than its previous version
                      when handling types from [metav1](k8s.io/apimachinery/pkg/apis/meta/v1) package.

                      In more details, we found that embedded (non-top level) types that embedded `metav1.ObjectMeta`
                      had validation properties, including for `creationTimestamp` (metav1.Time).
                      The `metav1.Time` type specifies a custom json marshaller that, when IsZero() is true, returns `null`
                      which breaks validation because the field isn't marked as nullable.

                      In future versions, controller-tools@v2 might allow overriding the type and validation for embedded
                      types. When that happens, this hack should be revisited.
                    minProperties: 1
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: |-
                          annotations is an unstructured key value map stored with a resource that may be
                          set by external tools to store and retrieve arbitrary metadata. They are not
                          queryable and should be preserved when modifying objects.
                          More info: http://kubernetes.io/docs/user-guide/annotations
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: |-
                          labels is a map of string keys and values that can be used to organize and categorize
                          (scope and select) objects. May match selectors of replication controllers
                          and services.
                          More info: http://kubernetes.io/docs/user-guide/labels
                        type: object
                    type: object
                  spec:
                    default: {}
                    description: NodeBootstrapSpec holds one node's settings. They
                      are read when the node joins.
                    properties:
                      ignorePreflightErrors:
                        description: IgnorePreflightErrors names checks of kubeadm
                          whose failure is only a warning.
                        items:
                          maxLength: 256
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      kubeletConfiguration:
                        description: KubeletConfiguration holds fields of the kubelet's
                          configuration file. They win over Hostler's own.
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
                              description: Required. The taint key to be applied to
                                a node.
                              type: string
                            timeAdded:
                              description: TimeAdded represents the time at which
                                the taint was added.
                              format: date-time
                              type: string
                            value:
                              description: The taint value corresponding to the taint
                                key.
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
