---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: controlplanes.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: ControlPlane
    listKind: ControlPlaneList
    plural: controlplanes
    singular: controlplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="EtcdHealthy")].status
      name: Etcd healthy
      priority: 1
      type: string
    - jsonPath: .status.virtualIPHolder
      name: Virtual IP holder
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ControlPlane runs a cluster's API server and etcd on Machines,
          with kubeadm.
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
            description: ControlPlaneSpec holds the settings, and the records that
              make init happen once and members change one at a time.
            properties:
              cni:
                default: flannel
                description: CNI is the pod network that Hostler installs. With none,
                  nodes are not Ready until you bring one.
                enum:
                - flannel
                - none
                type: string
                x-kubernetes-validations:
                - message: cannot change
                  rule: self == oldSelf
              controlPlaneEndpoint:
                description: ControlPlaneEndpoint is set by Hostler as it commits
                  init.
                minProperties: 1
                properties:
                  host:
                    description: host is the hostname on which the API server is serving.
                    maxLength: 512
                    minLength: 1
                    type: string
                  port:
                    description: port is the port on which the API server is serving.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
              init:
                description: Init is written by Hostler.
                properties:
                  committed:
                    description: Committed says that the cluster exists. From then
                      on init is never offered again.
                    type: boolean
                  direct:
                    description: Direct says that the endpoint is the address of this
                      machine's host, so that no other can take its place.
                    type: boolean
                  endpoint:
                    description: APIEndpoint represents a reachable Kubernetes API
                      endpoint.
                    minProperties: 1
                    properties:
                      host:
                        description: host is the hostname on which the API server
                          is serving.
                        maxLength: 512
                        minLength: 1
                        type: string
                      port:
                        description: port is the port on which the API server is serving.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                    type: object
                  machineName:
                    maxLength: 253
                    type: string
                  providerID:
                    description: ProviderID tells the Machine from another of the
                      same name.
                    maxLength: 512
                    type: string
                  virtualIP:
                    description: VirtualIP is the address that the members keep on
                      one of them.
                    maxLength: 45
                    type: string
                required:
                - endpoint
                - machineName
                - providerID
                type: object
              kubeadm:
                description: KubeadmSettings are fields of kubeadm's ClusterConfiguration.
                  Subnets and the DNS domain come from the Cluster.
                properties:
                  apiServer:
                    description: APIServerSettings configure the API server.
                    properties:
                      certSANs:
                        description: CertSANs are further names and addresses for
                          its certificate.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: set
                      extraArgs:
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
                      extraVolumes:
                        items:
                          description: HostPathMount gives a static pod a path of
                            its host.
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
                      rule: duration(self) >= duration('2m') && duration(self) <=
                        duration('87600h')
                  controllerManager:
                    description: ComponentSettings configure one static pod.
                    properties:
                      extraArgs:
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
                      extraVolumes:
                        items:
                          description: HostPathMount gives a static pod a path of
                            its host.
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
                    type: object
                  featureGates:
                    additionalProperties:
                      type: boolean
                    description: FeatureGates are kubeadm's own. A component's gates
                      go in its extraArgs.
                    type: object
                  scheduler:
                    description: ComponentSettings configure one static pod.
                    properties:
                      extraArgs:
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
                      extraVolumes:
                        items:
                          description: HostPathMount gives a static pod a path of
                            its host.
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
              machineTemplate:
                description: ControlPlaneMachineTemplate describes the control plane's
                  Machines.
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
                    description: ControlPlaneMachineSpec says where the Machines come
                      from.
                    properties:
                      infrastructureRef:
                        description: InfrastructureRef names a template, such as a
                          HostMachineTemplate.
                        properties:
                          apiGroup:
                            description: |-
                              apiGroup is the group of the resource being referenced.
                              apiGroup must be fully qualified domain name.
                              The corresponding version for this reference will be looked up from the contract
                              labels of the corresponding CRD of the resource being referenced.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          kind:
                            description: |-
                              kind of the resource being referenced.
                              kind must consist of alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                            type: string
                          name:
                            description: |-
                              name of the resource being referenced.
                              name must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - apiGroup
                        - kind
                        - name
                        type: object
                    required:
                    - infrastructureRef
                    type: object
                required:
                - spec
                type: object
              membership:
                description: Membership is written by Hostler.
                properties:
                  failedJoin:
                    description: FailedJoin is set from a join that failed until one
                      succeeds.
                    properties:
                      at:
                        format: date-time
                        type: string
                      count:
                        description: Count is how many have failed in a row with these
                          settings.
                        format: int32
                        type: integer
                      message:
                        description: Message names the host, and has the end of kubeadm's
                          output.
                        maxLength: 8192
                        type: string
                      settingsHash:
                        maxLength: 63
                        type: string
                    required:
                    - at
                    - count
                    - message
                    - settingsHash
                    type: object
                  formerPeers:
                    description: |-
                      FormerPeers are the peer URLs of the latest machines that went. An etcd member that turns up
                      at one of them comes from a join that was given up.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  members:
                    items:
                      description: Member is one machine of a control plane.
                      properties:
                        etcdID:
                          description: EtcdID is etcd's ID for the member, in hex,
                            once it has been seen.
                          maxLength: 16
                          type: string
                        machineName:
                          maxLength: 253
                          type: string
                        peerURL:
                          maxLength: 256
                          type: string
                        providerID:
                          description: ProviderID and PeerURL are set as the join
                            begins.
                          maxLength: 512
                          type: string
                        since:
                          description: Since is when the stage began.
                          format: date-time
                          type: string
                        stage:
                          description: MemberStage is how far a control plane machine
                            has come.
                          enum:
                          - Planned
                          - Waiting
                          - Joining
                          - Voting
                          - Leaving
                          - Removed
                          type: string
                      required:
                      - machineName
                      - since
                      - stage
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  rebuild:
                    description: Rebuild answers the latest request for a recovery.
                    properties:
                      id:
                        maxLength: 63
                        type: string
                      number:
                        format: int64
                        type: integer
                      refusal:
                        description: Refusal is why the request of this number was
                          not taken up. A recovery that was under way goes on.
                        maxLength: 4096
                        type: string
                      seed:
                        description: Seed names the Machine that starts etcd. It is
                          unset until a new one has a host.
                        maxLength: 253
                        type: string
                      snapshot:
                        maxLength: 253
                        type: string
                      stage:
                        description: RebuildStage is how far a recovery has come.
                        enum:
                        - Fencing
                        - Seeding
                        - Tidying
                        - Done
                        - Refused
                        type: string
                      written:
                        description: Written is the version of Kubernetes that wrote
                          the snapshot.
                        maxLength: 64
                        type: string
                    required:
                    - number
                    - stage
                    type: object
                  removal:
                    description: Removal is the one removal from etcd that the agents
                      are asked for.
                    properties:
                      etcdID:
                        description: EtcdID names the member to remove. Without it
                          nothing is removed, and only the absence is confirmed.
                        maxLength: 16
                        type: string
                      id:
                        description: ID is new for each request. A survivor confirms
                          it by this.
                        maxLength: 63
                        type: string
                      peerURL:
                        maxLength: 256
                        type: string
                    required:
                    - id
                    - peerURL
                    type: object
                  revision:
                    description: Revision grows with every change.
                    format: int64
                    type: integer
                  superseded:
                    description: Superseded are the provider IDs of the latest members
                      that a recovery gave up.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - revision
                type: object
                x-kubernetes-validations:
                - message: is Hostler's to write, and this copy is out of date; leave
                    it out of the YAML
                  rule: self.revision >= oldSelf.revision
              node:
                description: Node holds the settings of the control plane's own nodes.
                properties:
                  ignorePreflightErrors:
                    description: IgnorePreflightErrors names checks of kubeadm whose
                      failure is only a warning.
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
                          description: Required. The taint key to be applied to a
                            node.
                          type: string
                        timeAdded:
                          description: TimeAdded represents the time at which the
                            taint was added.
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
              recovery:
                description: Recovery is what `hostler etcd recover` and `hostler
                  etcd restore` write.
                properties:
                  hostName:
                    description: HostName names the member to rebuild on. Hostler
                      chooses if it is unset.
                    maxLength: 253
                    type: string
                  number:
                    description: Number has to be higher than that of any earlier
                      request, so that applying an old copy repeats nothing.
                    format: int64
                    minimum: 1
                    type: integer
                  snapshot:
                    description: Snapshot names the EtcdSnapshot to go back to. Without
                      one, a cluster that has lost its quorum goes on with the data
                      of a survivor.
                    maxLength: 253
                    type: string
                required:
                - number
                type: object
              replicas:
                default: 1
                description: Replicas above one need a virtual IP or an endpoint.
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: 'must be 1, 3, 5, 7 or 9: with an even number, etcd survives
                    no more failures than with one less'
                  rule: self >= 1 && self <= 9 && self % 2 == 1
              schedulable:
                description: Schedulable lets workloads run on the control plane.
                type: boolean
              snapshots:
                default: {}
                description: Snapshots are daily unless this says otherwise. A change
                  here replaces no member.
                properties:
                  every:
                    default: 24h
                    description: Every is the time between scheduled snapshots, counted
                      from the cluster's creation. 0s turns them off.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time of at least 10s, such as 6h, or 0s for
                        none
                      rule: duration(self) == duration('0s') || duration(self) >=
                        duration('10s')
                  keep:
                    default: 7
                    description: Keep is how many scheduled snapshots stay. An old
                      one goes only once a newer one is stored.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  s3:
                    description: S3 takes the place of the server's own folder, for
                      new snapshots.
                    properties:
                      bucket:
                        maxLength: 63
                        pattern: ^[a-z0-9][-a-z0-9.]+[a-z0-9]$
                        type: string
                      endpoint:
                        description: Endpoint is the URL of a server other than AWS's.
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
              upgrade:
                description: Upgrade is written by Hostler.
                properties:
                  from:
                    maxLength: 64
                    type: string
                  id:
                    maxLength: 63
                    type: string
                  snapshot:
                    description: Snapshot names the EtcdSnapshot that is taken first.
                    maxLength: 253
                    type: string
                  started:
                    description: Started lets members change. From then on there is
                      no way back.
                    type: boolean
                  to:
                    maxLength: 64
                    type: string
                required:
                - from
                - id
                - to
                type: object
              version:
                description: Version is the Kubernetes version. It needs a Bundle.
                  A higher one upgrades the cluster.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must look like v1.36.3
                  rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+(-[0-9a-z.-]+)?$')
            required:
            - machineTemplate
            - version
            type: object
            x-kubernetes-validations:
            - message: init cannot change once it is committed
              rule: '!oldSelf.?init.?committed.orValue(false) || (has(self.init) &&
                self.init == oldSelf.init)'
            - message: membership is Hostler's to write, and cannot be removed
              rule: '!has(oldSelf.membership) || has(self.membership)'
            - message: this cluster is reached at the address of its one control plane
                host, so it cannot have more replicas; that takes a cluster that is
                made with a virtual IP or an endpoint
              rule: self.?replicas.orValue(1) == 1 || !self.?init.?direct.orValue(false)
          status:
            description: ControlPlaneStatus reports to Cluster API.
            properties:
              availableReplicas:
                format: int32
                type: integer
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
              etcd:
                description: Etcd is what the members' agents see. It is unset while
                  none of them sees a quorum.
                properties:
                  alarms:
                    description: Alarms are etcd's own, such as NOSPACE.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  databaseSize:
                    anyOf:
                    - type: integer
                    - type: string
                    description: DatabaseSize follows the true size in steps, so that
                      growth does not cost a write each time.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  leader:
                    description: Leader is the leader's ID.
                    type: string
                  members:
                    items:
                      description: EtcdMember is one entry of etcd's member list.
                      properties:
                        healthy:
                          description: Healthy says that the member serves reads that
                            need a quorum.
                          type: boolean
                        id:
                          description: ID is in hex, as etcdctl prints it.
                          type: string
                        learner:
                          type: boolean
                        name:
                          description: Name is that of the host. It is empty for a
                            member that has never started.
                          type: string
                        peerURL:
                          type: string
                      required:
                      - healthy
                      - id
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              initialization:
                description: ControlPlaneInitialization tells Cluster API that it
                  can go on.
                properties:
                  controlPlaneInitialized:
                    type: boolean
                type: object
              readyReplicas:
                format: int32
                type: integer
              replicas:
                format: int32
                type: integer
              selector:
                type: string
              upToDateReplicas:
                format: int32
                type: integer
              version:
                description: Version is the lowest Kubernetes version that a member
                  runs.
                type: string
              versions:
                items:
                  description: StatusVersion groups version-related status information.
                  properties:
                    replicas:
                      description: replicas is the number of replicas at this version.
                      format: int32
                      minimum: 1
                      type: integer
                    version:
                      description: version is the Kubernetes version.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - version
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - version
                x-kubernetes-list-type: map
              virtualIPHolder:
                description: VirtualIPHolder names the host that has the virtual IP.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
