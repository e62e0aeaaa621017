---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io/move: ""
  name: etcdsnapshots.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    kind: EtcdSnapshot
    listKind: EtcdSnapshotList
    plural: etcdsnapshots
    singular: etcdsnapshot
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.stored.size
      name: Bytes
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: EtcdSnapshot asks for a copy of a cluster's etcd, and says where
          that is kept. It outlives its cluster. Deleting it deletes the copy.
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
            description: EtcdSnapshotSpec names the cluster. Hostler writes the rest.
            properties:
              attempt:
                description: Attempt is stored before a host is asked, and fixes where
                  the copy goes.
                properties:
                  began:
                    format: date-time
                    type: string
                  claimID:
                    maxLength: 63
                    type: string
                  failure:
                    description: Failure is why this try is given up.
                    maxLength: 1024
                    type: string
                  hostName:
                    maxLength: 253
                    type: string
                  id:
                    maxLength: 63
                    pattern: ^[a-z0-9]{1,63}$
                    type: string
                  lineage:
                    description: Lineage tells the cluster from another of the same
                      name.
                    maxLength: 512
                    type: string
                  number:
                    description: Number counts the tries, from 1.
                    format: int32
                    type: integer
                  receiving:
                    description: Receiving says that a gateway has taken the host's
                      one upload.
                    type: boolean
                  s3:
                    description: S3 is unset for the server's own folder.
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
                  version:
                    description: Version is that of Kubernetes.
                    maxLength: 64
                    type: string
                required:
                - began
                - claimID
                - hostName
                - id
                - lineage
                - number
                - version
                type: object
              clusterName:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: cannot change
                  rule: self == oldSelf
              stored:
                description: Stored is set once the copy is whole, verified and kept.
                properties:
                  location:
                    description: Location is a path on the server's machine, or an
                      s3:// URL.
                    maxLength: 4096
                    type: string
                  sha256:
                    description: SHA256 is that of the whole file, in hex.
                    maxLength: 64
                    type: string
                  size:
                    format: int64
                    type: integer
                required:
                - location
                - sha256
                - size
                type: object
            required:
            - clusterName
            type: object
            x-kubernetes-validations:
            - message: a snapshot that is stored cannot change
              rule: '!has(oldSelf.stored) || has(self.stored) && self.stored == oldSelf.stored
                && has(self.attempt) && self.attempt == oldSelf.attempt'
          status:
            description: EtcdSnapshotStatus says what a snapshot waits for.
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
