---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: hosts.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: Host
    listKind: HostList
    plural: hosts
    singular: host
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .spec.claim.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.claim.machineName
      name: Machine
      type: string
    - jsonPath: .status.facts.addresses[0]
      name: Address
      type: string
    - jsonPath: .status.facts.os
      name: OS
      priority: 1
      type: string
    - jsonPath: .status.facts.architecture
      name: Architecture
      priority: 1
      type: string
    - jsonPath: .status.work.software.version
      name: Kubernetes
      priority: 1
      type: string
    - jsonPath: .status.facts.agentVersion
      name: Agent
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Host is an enrolled machine. Its name is also its node name.
          Deleting it revokes its agent.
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
            description: HostSpec is a host's identity and who holds it. Hostler writes
              it; people set labels and maintenance.
            properties:
              agentUpdate:
                description: AgentUpdate is set while the agent is to take the server's
                  build.
                properties:
                  digest:
                    maxLength: 71
                    type: string
                  size:
                    format: int64
                    type: integer
                required:
                - digest
                - size
                type: object
              assignment:
                description: Assignment is the version of what the agent is told.
                properties:
                  counter:
                    format: int64
                    minimum: 0
                    type: integer
                  epoch:
                    format: int64
                    minimum: 0
                    type: integer
                  hash:
                    description: Hash is that of the content. It is empty when the
                      host is asked for nothing.
                    type: string
                required:
                - counter
                - epoch
                type: object
              claim:
                description: Claim is the one record of who holds the host.
                properties:
                  address:
                    description: Address is the node's, if the cluster's node networks
                      picked it.
                    maxLength: 45
                    type: string
                  clusterName:
                    type: string
                  config:
                    description: Config is written by the machine's NodeConfigPool.
                    properties:
                      checkTimeoutSeconds:
                        format: int32
                        type: integer
                      drift:
                        description: DriftPolicy says what an agent does when something
                          that it manages has been changed.
                        enum:
                        - Repair
                        - Report
                        type: string
                      order:
                        description: ConfigOrder asks an agent for one revision.
                        properties:
                          id:
                            description: ID is new for every try. An order that has
                              failed or is done is never carried out again.
                            type: string
                          permit:
                            description: Permit is how far an agent may disturb its
                              node.
                            type: string
                          reboot:
                            description: Reboot is the pool's reboot request, which
                              the agent fulfils once.
                            type: string
                          revision:
                            description: Revision is empty to call off an order that
                              has not been begun.
                            type: string
                          sequence:
                            description: Sequence keeps an earlier order from replacing
                              a later one.
                            format: int64
                            type: integer
                        required:
                        - id
                        - sequence
                        type: object
                    required:
                    - order
                    type: object
                  holder:
                    description: Holder is the infrastructure machine that made the
                      claim.
                    properties:
                      id:
                        description: ID is the holder's spec.id, which tells it from
                          a later object of the same name.
                        type: string
                      kind:
                        type: string
                      name:
                        type: string
                    required:
                    - id
                    - kind
                    - name
                    type: object
                  id:
                    description: ID is new for every claim.
                    maxLength: 63
                    minLength: 1
                    type: string
                  machineName:
                    description: MachineName names the Cluster API Machine.
                    type: string
                  providerID:
                    description: ProviderID is what the Machine and the Node carry
                      under this claim.
                    type: string
                  quarantine:
                    description: Quarantine orders the agent to stop Kubernetes and
                      keep its data. The machine was replaced.
                    type: boolean
                  release:
                    description: Release orders the agent to undo this claim.
                    type: boolean
                  upgrade:
                    description: Upgrade is set while the node is on its way to another
                      version.
                    properties:
                      addOns:
                        description: AddOns makes that an order for the cluster's
                          kube-proxy and CoreDNS, which disturbs no node.
                        type: boolean
                      order:
                        description: Order lets the agent go ahead. It makes one try
                          for each value.
                        maxLength: 128
                        type: string
                      version:
                        maxLength: 64
                        type: string
                    required:
                    - version
                    type: object
                required:
                - id
                type: object
                x-kubernetes-validations:
                - message: a claim must be released before the host takes another
                  rule: self.id == oldSelf.id
                - message: a release cannot be taken back
                  rule: '!oldSelf.?release.orValue(false) || self.?release.orValue(false)'
                - message: a quarantine cannot be taken back; release the host
                  rule: '!oldSelf.?quarantine.orValue(false) || self.?quarantine.orValue(false)'
              hardware:
                description: |-
                  Hardware tells this machine from a copy of its disk. After a change of mainboard, remove the
                  field: the next machine to connect with this identity fills it in again.
                properties:
                  macAddresses:
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  systemUUID:
                    type: string
                type: object
              id:
                description: ID is minted at enrolment. A host that is removed and
                  enrolled again gets another.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: is fixed at enrolment
                  rule: self == oldSelf
              keyFingerprint:
                description: KeyFingerprint is the SHA-256 of the agent's public key,
                  in hex.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: is fixed at enrolment
                  rule: self == oldSelf
              maintenance:
                description: Maintenance, while it is set, drains the host and keeps
                  it from being repaired or claimed.
                properties:
                  allowOutage:
                    description: AllowOutage lets it begin on a control plane host
                      without which etcd has no quorum.
                    type: boolean
                  reason:
                    description: Reason is a note for people.
                    maxLength: 256
                    type: string
                type: object
            required:
            - id
            - keyFingerprint
            type: object
          status:
            description: HostStatus is what the agent last reported, and what follows
              from it.
            properties:
              agentFailure:
                description: AgentFailure stops the updates to its build, for as long
                  as the host runs another.
                properties:
                  digest:
                    type: string
                  message:
                    type: string
                required:
                - digest
                - message
                type: object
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
              config:
                description: Config is set from the claim's first order for a configuration.
                properties:
                  claimID:
                    type: string
                  current:
                    description: Current is the last revision that passed its checks.
                    type: string
                  desired:
                    type: string
                  drift:
                    description: Drift is what differs from the current revision now.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  failure:
                    description: Failure is why the order failed, with the end of
                      the log. It is set from the start of the rollback.
                    type: string
                  needs:
                    description: Needs is the permit that the agent waits for. Until
                      it has that, it has changed nothing.
                    type: string
                  orderID:
                    description: OrderID is the last order that the agent took up.
                    type: string
                  rebooted:
                    description: Rebooted is the last reboot request that was fulfilled.
                    type: string
                  rebooting:
                    description: Rebooting says that the agent is about to reboot
                      the host, or is away for that.
                    type: boolean
                  repaired:
                    description: Repaired is the last drift that was put right under
                      this revision.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  state:
                    description: ConfigState sums a host's configuration up in one
                      word.
                    type: string
                  step:
                    type: string
                required:
                - claimID
                - orderID
                - state
                type: object
              connection:
                description: Connection is set while the agent is attached.
                properties:
                  gateway:
                    description: Gateway is the holder of a gateway's Lease. The connection
                      counts only while that Lease does.
                    type: string
                  session:
                    type: string
                required:
                - gateway
                - session
                type: object
              facts:
                description: Facts describe a host.
                properties:
                  addresses:
                    description: Addresses start with those of the default route's
                      interface.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  agentDigest:
                    description: AgentDigest is that of the running program.
                    type: string
                  agentVersion:
                    type: string
                  architecture:
                    type: string
                  bootID:
                    type: string
                  cgroupVersion:
                    format: int64
                    type: integer
                  container:
                    description: Container is true for a host that shares its kernel
                      and disk with others.
                    type: boolean
                  cpus:
                    format: int64
                    type: integer
                  disk:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Disk is the size of the filesystem on which the kubelet
                      keeps pods' data.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  hostname:
                    type: string
                  kernel:
                    type: string
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  networks:
                    description: Networks are those that the host is on, in CIDR notation.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  os:
                    type: string
                type: object
              member:
                description: Member is set on a control plane host from the start
                  of its join.
                properties:
                  apiReady:
                    description: APIReady says that the host's own API server is ready.
                    type: boolean
                  certificatesExpire:
                    description: CertificatesExpire is when the first of kubeadm's
                      certificates on the host does, its authorities included.
                    format: date-time
                    type: string
                  claimID:
                    type: string
                  confirmedRemoval:
                    description: ConfirmedRemoval is the ID of the Removal that this
                      host has found done.
                    type: string
                  defragmented:
                    description: Defragmented is the last order for that which the
                      agent has finished with.
                    type: string
                  etcd:
                    description: Etcd is what the host's own member says. It is set
                      only while that member is part of a quorum.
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
                        description: DatabaseSize follows the true size in steps,
                          so that growth does not cost a write each time.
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
                              description: Healthy says that the member serves reads
                                that need a quorum.
                              type: boolean
                            id:
                              description: ID is in hex, as etcdctl prints it.
                              type: string
                            learner:
                              type: boolean
                            name:
                              description: Name is that of the host. It is empty for
                                a member that has never started.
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
                  etcdFailure:
                    description: EtcdFailure is why Etcd is not set.
                    type: string
                  fragmented:
                    description: Fragmented says that defragmenting the member pays.
                    type: boolean
                  holdsVirtualIP:
                    type: boolean
                  leaving:
                    description: Leaving says that the agent knows that the member
                      is to go, runs no kubeadm, and will start none.
                    type: boolean
                  rebuilt:
                    description: Rebuilt is the ID of the last recovery that the host
                      has carried out.
                    type: string
                  removalFailure:
                    description: RemovalFailure is why the host does not carry out
                      the Removal that it was given.
                    type: string
                  renewalFailure:
                    description: RenewalFailure is why they were not renewed.
                    type: string
                  revision:
                    description: Revision is that of the member's data. It is set
                      only while the member runs without a quorum.
                    format: int64
                    type: integer
                  virtualIPFailure:
                    description: VirtualIPFailure is why the host could not put the
                      virtual IP on an interface.
                    type: string
                required:
                - claimID
                type: object
              problems:
                description: Problems keep the host from being claimed.
                items:
                  description: Problem is a failed preflight check.
                  properties:
                    controlPlaneOnly:
                      description: ControlPlaneOnly is true when the host can still
                        be a worker.
                      type: boolean
                    message:
                      description: Message gives the cause and the remedy.
                      type: string
                    reason:
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              releasedClaimID:
                description: ReleasedClaimID is the last claim of which the agent
                  confirmed that nothing is left.
                type: string
              state:
                description: HostState sums a host up in one word.
                type: string
              work:
                description: Work is the claim that the agent's journal holds.
                properties:
                  claimID:
                    type: string
                  failedAttempts:
                    format: int64
                    type: integer
                  failure:
                    description: Failure is why the last attempt failed, with the
                      end of its output.
                    type: string
                  phase:
                    description: WorkPhase is how far an agent has come with a claim.
                    type: string
                  software:
                    description: Software is set once the host is a node.
                    properties:
                      ended:
                        description: Ended is the last order of an upgrade that the
                          agent is finished with.
                        type: string
                      failure:
                        description: Failure is why that one failed, with the end
                          of the output.
                        type: string
                      fetchFailure:
                        description: FetchFailure is why a bundle or an image is not.
                          The agent goes on trying.
                        type: string
                      fetched:
                        description: Fetched is a version whose bundle is ready on
                          the host.
                        type: string
                      images:
                        description: Images are those that were imported.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      version:
                        description: Version is the one that it runs.
                        type: string
                    required:
                    - version
                    type: object
                  step:
                    type: string
                  stuck:
                    description: |-
                      Stuck says that a join failed after the host's etcd member had started. That member may have
                      a vote, so the agent leaves everything running and does not try again.
                    type: boolean
                required:
                - claimID
                - phase
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
