---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: controlplanetemplates.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: ControlPlaneTemplate
    listKind: ControlPlaneTemplateList
    plural: controlplanetemplates
    singular: controlplanetemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.cni
      name: CNI
      type: string
    - jsonPath: .spec.template.spec.schedulable
      name: Schedulable
      type: boolean
    - jsonPath: .spec.template.spec.snapshots.every
      name: Snapshots
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ControlPlaneTemplate makes ControlPlanes for a ClusterClass.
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
            description: ControlPlaneTemplateSpec holds the template.
            properties:
              template:
                description: ControlPlaneTemplateResource is what each new ControlPlane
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
                    description: ControlPlaneSettings is the part of a ControlPlane
                      that a template can give.
                    properties:
                      cni:
                        default: flannel
                        description: CNI is the pod network that Hostler installs.
                          With none, nodes are not Ready until you bring one.
                        enum:
                        - flannel
                        - none
                        type: string
                        x-kubernetes-validations:
                        - message: cannot change
                          rule: self == oldSelf
                      kubeadm:
                        description: KubeadmSettings are fields of kubeadm's ClusterConfiguration.
                          Subnets and the DNS domain come from the Cluster.
                        properties:
                          apiServer:
                            description: APIServerSettings configure the API server.
                            properties:
                              certSANs:
                                description: CertSANs are further names and addresses
                                  for its certificate.
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 100
                                type: array
                                x-kubernetes-list-type: set
                              extraArgs:
                                description: Args are command line flags. A name may
                                  repeat.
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
                              extraVolumes:
                                items:
                                  description: HostPathMount gives a static pod a
                                    path of its host.
                                  properties:
                                    hostPath:
                                      pattern: ^/
                                      type: string
                                    mountPath:
                                      pattern: ^/
                                      type: string
                                    name:
                                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                      type: string
                                    pathType:
                                      enum:
                                      - DirectoryOrCreate
                                      - Directory
                                      - FileOrCreate
                                      - File
                                      - Socket
                                      type: string
                                    readOnly:
                                      type: boolean
                                  required:
                                  - hostPath
                                  - mountPath
                                  - name
                                  type: object
                                maxItems: 32
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            type: object
                          certificateValidity:
                            description: |-
                              CertificateValidity is how long the certificates that kubeadm signs last.
                              It is a year by default. They are renewed at half of that.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a time from 2m to 87600h
                              rule: duration(self) >= duration('2m') && duration(self)
                                <= duration('87600h')
                          controllerManager:
                            description: ComponentSettings configure one static pod.
                            properties:
                              extraArgs:
                                description: Args are command line flags. A name may
                                  repeat.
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
                              extraVolumes:
                                items:
                                  description: HostPathMount gives a static pod a
                                    path of its host.
                                  properties:
                                    hostPath:
                                      pattern: ^/
                                      type: string
                                    mountPath:
                                      pattern: ^/
                                      type: string
                                    name:
                                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                      type: string
                                    pathType:
                                      enum:
                                      - DirectoryOrCreate
                                      - Directory
                                      - FileOrCreate
                                      - File
                                      - Socket
                                      type: string
                                    readOnly:
                                      type: boolean
                                  required:
                                  - hostPath
                                  - mountPath
                                  - name
                                  type: object
                                maxItems: 32
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            type: object
                          etcd:
                            description: EtcdSettings configure etcd.
                            properties:
                              extraArgs:
                                description: Args are command line flags. A name may
                                  repeat.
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
                            type: object
                          featureGates:
                            additionalProperties:
                              type: boolean
                            description: FeatureGates are kubeadm's own. A component's
                              gates go in its extraArgs.
                            type: object
                          scheduler:
                            description: ComponentSettings configure one static pod.
                            properties:
                              extraArgs:
                                description: Args are command line flags. A name may
                                  repeat.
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
                              extraVolumes:
                                items:
                                  description: HostPathMount gives a static pod a
                                    path of its host.
                                  properties:
                                    hostPath:
                                      pattern: ^/
                                      type: string
                                    mountPath:
                                      pattern: ^/
                                      type: string
                                    name:
                                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                      type: string
                                    pathType:
                                      enum:
                                      - DirectoryOrCreate
                                      - Directory
                                      - FileOrCreate
                                      - File
                                      - Socket
                                      type: string
                                    readOnly:
                                      type: boolean
                                  required:
                                  - hostPath
                                  - mountPath
                                  - name
                                  type: object
                                maxItems: 32
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            type: object
                        type: object
                      node:
                        description: Node holds the settings of the control plane's
                          own nodes.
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
                            description: KubeletConfiguration holds fields of the
                              kubelet's configuration file. They win over Hostler's
                              own.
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
                            description: Patches are kubeadm's patches, applied in
                              order.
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
                            description: Taints are on the node from the moment it
                              registers.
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
                                  description: Required. The taint key to be applied
                                    to a node.
                                  type: string
                                timeAdded:
                                  description: TimeAdded represents the time at which
                                    the taint was added.
                                  format: date-time
                                  type: string
                                value:
                                  description: The taint value corresponding to the
                                    taint key.
                                  type: string
                              required:
                              - effect
                              - key
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      schedulable:
                        description: Schedulable lets workloads run on the control
                          plane.
                        type: boolean
                      snapshots:
                        default: {}
                        description: Snapshots are daily unless this says otherwise.
                          A change here replaces no member.
                        properties:
                          every:
                            default: 24h
                            description: Every is the time between scheduled snapshots,
                              counted from the cluster's creation. 0s turns them off.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a time of at least 10s, such as 6h,
                                or 0s for none
                              rule: duration(self) == duration('0s') || duration(self)
                                >= duration('10s')
                          keep:
                            default: 7
                            description: Keep is how many scheduled snapshots stay.
                              An old one goes only once a newer one is stored.
                            format: int32
                            maximum: 1000
                            minimum: 1
                            type: integer
                          s3:
                            description: S3 takes the place of the server's own folder,
                              for new snapshots.
                            properties:
                              bucket:
                                maxLength: 63
                                pattern: ^[a-z0-9][-a-z0-9.]+[a-z0-9]$
                                type: string
                              endpoint:
                                description: Endpoint is the URL of a server other
                                  than AWS's.
                                maxLength: 512
                                pattern: ^https?://[^/@?#\s]+/?$
                                type: string
                              prefix:
                                description: Prefix goes before each object's name.
                                maxLength: 512
                                pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.]*(/[A-Za-z0-9_][-A-Za-z0-9_.]*)*$
                                type: string
                              region:
                                default: us-east-1
                                maxLength: 63
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9]*$
                                type: string
                              secretName:
                                description: SecretName names a Secret with AWS_ACCESS_KEY_ID
                                  and AWS_SECRET_ACCESS_KEY.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - bucket
                            - secretName
                            type: object
                        type: object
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
