---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: nodeconfigpools.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    kind: NodeConfigPool
    listKind: NodeConfigPoolList
    plural: nodeconfigpools
    singular: nodeconfigpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.rollout.revision
      name: Revision
      type: string
    - jsonPath: .status.machines
      name: Machines
      type: integer
    - jsonPath: .status.updated
      name: Updated
      type: integer
    - jsonPath: .status.degraded
      name: Degraded
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NodeConfigPool says how configuration reaches the nodes of one pool, and how far it has come. It has the name
          of the pool's MachineDeployment, or CLUSTER-control-plane. Hostler makes one for each pool that has none.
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
            description: NodeConfigPoolSpec holds the user's settings, and Hostler's
              record of the rollout.
            properties:
              checkTimeoutSeconds:
                description: |-
                  CheckTimeoutSeconds is how long a changed node has to pass its checks before it rolls back. The default
                  is 60. After a reboot it has four minutes more.
                format: int32
                maximum: 900
                minimum: 15
                type: integer
              drainTimeoutSeconds:
                description: |-
                  DrainTimeoutSeconds is how long a drain may take before the pool reports it as blocked. It is
                  never forced, and goes on when it can. The default is 600.
                format: int32
                minimum: 1
                type: integer
              drift:
                description: Drift is Repair by default.
                enum:
                - Repair
                - Report
                type: string
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxUnavailable is how many nodes are updated at once: a number, or a percentage that is rounded up.
                  The default is 1, and a control plane allows no other.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 1, or a percentage from 1% to 100%
                  rule: 'type(self) == int ? self >= 1 : self.matches(''^([1-9][0-9]?|100)%$'')'
              paused:
                description: Paused begins no further update. A node that is being
                  changed finishes.
                type: boolean
              pinnedRevision:
                description: PinnedRevision names one of the pool's revisions, to
                  be rolled out instead of the latest.
                maxLength: 253
                type: string
              rebootRequest:
                description: RebootRequest has every node drained and rebooted once,
                  each time that it gets a new value.
                maxLength: 63
                type: string
              rollout:
                description: Rollout is written by Hostler.
                properties:
                  failure:
                    description: Failure halts the rollout until the target changes.
                      Removing it has the same target tried again.
                    properties:
                      hostName:
                        type: string
                      message:
                        description: Message has the reason and the end of the log.
                        type: string
                    required:
                    - hostName
                    - message
                    type: object
                  proven:
                    description: Proven says that a first node has reached the target,
                      so that others may follow.
                    type: boolean
                  reboot:
                    type: string
                  revision:
                    description: Revision and Reboot are the target.
                    type: string
                  sequence:
                    description: Sequence grows with every order that is given.
                    format: int64
                    type: integer
                  stable:
                    description: Stable is the last revision that reached the whole
                      pool. New machines get it while the target is in doubt.
                    type: string
                  updates:
                    description: Updates are the nodes that have been chosen and are
                      not finished.
                    items:
                      description: NodeUpdate is one node's share of the pool's maxUnavailable.
                      properties:
                        claimID:
                          type: string
                        hostName:
                          type: string
                        machineName:
                          type: string
                        order:
                          description: ConfigOrder asks an agent for one revision.
                          properties:
                            id:
                              description: ID is new for every try. An order that
                                has failed or is done is never carried out again.
                              type: string
                            permit:
                              description: Permit is how far an agent may disturb
                                its node.
                              type: string
                            reboot:
                              description: Reboot is the pool's reboot request, which
                                the agent fulfils once.
                              type: string
                            revision:
                              description: Revision is empty to call off an order
                                that has not been begun.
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
                        previous:
                          description: Previous is the revision that the node had.
                            Undoing says that it is being sent back to that.
                          type: string
                        since:
                          description: Since is when the stage began.
                          format: date-time
                          type: string
                        stage:
                          description: UpdateStage is how far the server has come
                            with one node.
                          type: string
                        undoing:
                          type: boolean
                        wasDown:
                          description: WasDown says that the node was down when it
                            was chosen. It need not come back, and proves nothing.
                          type: boolean
                        watch:
                          description: Watch is set once the agent is done, while
                            the server waits for the Node.
                          properties:
                            leaseVersion:
                              description: LeaseVersion is that of the Node's Lease
                                at the first look. Another shows that the kubelet
                                reaches the cluster.
                              type: string
                            since:
                              format: date-time
                              type: string
                          required:
                          - since
                          type: object
                      required:
                      - claimID
                      - hostName
                      - machineName
                      - order
                      - since
                      - stage
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - revision
                - sequence
                type: object
                x-kubernetes-validations:
                - message: is an older copy; leave spec.rollout out of what you apply
                  rule: self.sequence >= oldSelf.sequence
              soakSeconds:
                description: |-
                  SoakSeconds is how long the first node runs with a change before others follow. Its Node must be Ready then. At
                  zero, the default, a change that restarts neither the kubelet nor containerd is judged by the agent's checks alone.
                format: int32
                maximum: 1800
                minimum: 0
                type: integer
            type: object
            x-kubernetes-validations:
            - message: spec.rollout is Hostler's record and cannot be removed; use
                apply or patch, not replace
              rule: '!has(oldSelf.rollout) || has(self.rollout)'
          status:
            description: NodeConfigPoolStatus is a pool's progress.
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
              degraded:
                format: int32
                type: integer
              history:
                description: History lists the revisions that are kept to be pinned,
                  the latest last.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              latestRevision:
                description: LatestRevision is the last merge of the fragments that
                  could be made.
                type: string
              machines:
                description: Machines counts those that have a host.
                format: int32
                type: integer
              updated:
                description: Updated counts those that have reached the target.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
