---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: disruptionbudgets.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: DisruptionBudget
    listKind: DisruptionBudgetList
    plural: disruptionbudgets
    singular: disruptionbudget
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.maxUnavailable
      name: Max unavailable
      type: string
    - jsonPath: .spec.turns[*].machineName
      name: Turn
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DisruptionBudget limits how many of a cluster's machines are down at once, and records whose turn it is.
          It has the name of its Cluster. Hostler makes it when the first turn is needed.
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
            description: DisruptionBudgetSpec holds the limit, and the turns that
              were given.
            properties:
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxUnavailable is how many workers may be down at once, for any reason: a number, or a percentage
                  that is rounded up. Unset, it is 25%. The control plane has a limit of its own, which is one.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 1, or a percentage from 1% to 100%
                  rule: 'type(self) == int ? self >= 1 : self.matches(''^([1-9][0-9]?|100)%$'')'
              turns:
                description: Turns are written by Hostler.
                items:
                  description: Turn lets one piece of planned work take one machine
                    down.
                  properties:
                    machineName:
                      type: string
                    noRepairUntil:
                      description: NoRepairUntil suspends the machine's repair, which
                        would take the planned work for a fault.
                      format: date-time
                      type: string
                    nodeName:
                      description: NodeName is set for maintenance, and is the name
                        of its Host too.
                      type: string
                    pool:
                      description: Pool is set for the deletion of a worker, whose
                        turn lasts until its successor is there.
                      properties:
                        deadline:
                          description: Deadline is set when the machine has left.
                            The turn ends then even without a successor, which may
                            have no host.
                          format: date-time
                          type: string
                        name:
                          description: Name is the MachineDeployment's.
                          type: string
                        size:
                          description: Size is how many of its machines had a Node
                            when the turn began.
                          format: int32
                          type: integer
                      required:
                      - name
                      - size
                      type: object
                    providerID:
                      description: ProviderID tells the Machine from another of the
                        same name.
                      type: string
                    work:
                      description: Work says what the turn is for, such as Deletion.
                      type: string
                  required:
                  - machineName
                  - providerID
                  - work
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
