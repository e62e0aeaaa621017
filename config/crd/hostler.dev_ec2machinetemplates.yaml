---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: ec2machinetemplates.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: EC2MachineTemplate
    listKind: EC2MachineTemplateList
    plural: ec2machinetemplates
    singular: ec2machinetemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.instanceTypes
      name: Types
      type: string
    - jsonPath: .status.conditions[?(@.type=="Usable")].status
      name: Usable
      type: string
    - jsonPath: .status.conditions[?(@.type=="Usable")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: EC2MachineTemplate makes the EC2Machines of a pool.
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
            description: EC2MachineTemplateSpec holds the template.
            properties:
              template:
                description: EC2MachineTemplateResource is what each new EC2Machine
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
                    description: EC2MachineSettings is the part of an EC2Machine that
                      people write. Only the credentials, the tags and the deadline
                      can change.
                    properties:
                      credentials:
                        description: AWSCredentials say as whom Hostler calls AWS.
                        properties:
                          externalID:
                            maxLength: 1224
                            type: string
                          roleARN:
                            description: RoleARN is assumed with those credentials.
                              It may be in another account.
                            maxLength: 2048
                            pattern: ^arn:aws[a-z-]*:iam::[0-9]{12}:role/[\w+=,.@/-]+$
                            type: string
                          secretName:
                            description: |-
                              SecretName names a Secret in this namespace, with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
                              Without it the server's own credentials are used, if its --aws-namespaces allows that.
                            maxLength: 253
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: externalID needs roleARN
                          rule: has(self.roleARN) || !has(self.externalID)
                      enrolWithinSeconds:
                        description: EnrolWithinSeconds is how long an instance has
                          to reach the server before it is replaced. Unset, it is
                          20 minutes.
                        format: int32
                        maximum: 3600
                        minimum: 10
                        type: integer
                      image:
                        description: EC2Image is an image that has systemd, cloud-init
                          and curl. Empty is the newest Ubuntu 24.04.
                        properties:
                          id:
                            maxLength: 32
                            pattern: ^ami-[0-9a-f]+$
                            type: string
                          name:
                            description: Name takes the newest image of Owner that
                              matches it, for the instance's architecture. It may
                              have the wildcards * and ?.
                            maxLength: 255
                            type: string
                          os:
                            description: OS takes the newest stock image for the instance's
                              architecture.
                            enum:
                            - ubuntu-24.04
                            - debian-12
                            - debian-13
                            type: string
                          owner:
                            description: Owner is an account's ID, or self.
                            maxLength: 12
                            pattern: ^([0-9]{12}|self|amazon)$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: give one of id, os and name
                          rule: '[has(self.id), has(self.os), has(self.name)].filter(given,
                            given).size() <= 1'
                        - message: name and owner go together, since anybody can publish
                            an image under any name
                          rule: has(self.name) == has(self.owner)
                      instanceProfile:
                        description: InstanceProfile is a name or an ARN.
                        maxLength: 2048
                        type: string
                      instanceTypes:
                        description: InstanceTypes are tried in order.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9-]+\.[a-z0-9-]+$
                          type: string
                        maxItems: 20
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      keyPair:
                        maxLength: 255
                        type: string
                      market:
                        description: Market is OnDemand if unset.
                        enum:
                        - OnDemand
                        - SpotFirst
                        - SpotOnly
                        type: string
                      publicIP:
                        description: PublicIP is for an instance in a public subnet.
                        type: boolean
                      region:
                        description: Region, Credentials and SubnetIDs are the EC2Cluster's
                          if unset. A cluster on your own hosts has none.
                        maxLength: 32
                        pattern: ^[a-z]+(-[a-z]+)+-[0-9]+$
                        type: string
                      rootVolume:
                        description: EC2Volume is an EBS volume. It is always encrypted.
                        properties:
                          iops:
                            format: int32
                            minimum: 100
                            type: integer
                          kmsKeyID:
                            description: KMSKeyID is the account's default key if
                              unset.
                            maxLength: 2048
                            type: string
                          sizeGiB:
                            description: SizeGiB of a root volume is the image's if
                              unset.
                            format: int32
                            maximum: 65536
                            minimum: 1
                            type: integer
                          throughput:
                            description: Throughput is in MiB a second.
                            format: int32
                            minimum: 125
                            type: integer
                          type:
                            description: Type of a root volume is the image's if unset,
                              and that of another is gp3.
                            enum:
                            - gp2
                            - gp3
                            - io1
                            - io2
                            - st1
                            - sc1
                            type: string
                        type: object
                      securityGroupIDs:
                        description: SecurityGroupIDs are added to the EC2Cluster's.
                          With neither, AWS uses the VPC's default group.
                        items:
                          maxLength: 32
                          pattern: ^sg-[0-9a-f]+$
                          type: string
                        maxItems: 5
                        type: array
                        x-kubernetes-list-type: set
                      subnetIDs:
                        description: SubnetIDs name subnets.
                        items:
                          maxLength: 32
                          pattern: ^subnet-[0-9a-f]+$
                          type: string
                        maxItems: 16
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      tags:
                        additionalProperties:
                          type: string
                        description: Tags are added to the EC2Cluster's.
                        maxProperties: 20
                        type: object
                      volumes:
                        description: Volumes are attached, not formatted, and deleted
                          with the instance.
                        items:
                          description: EC2ExtraVolume is one more volume.
                          properties:
                            device:
                              maxLength: 32
                              pattern: ^/dev/(sd[b-z]|xvd[b-z][a-z]?)$
                              type: string
                            iops:
                              format: int32
                              minimum: 100
                              type: integer
                            kmsKeyID:
                              description: KMSKeyID is the account's default key if
                                unset.
                              maxLength: 2048
                              type: string
                            sizeGiB:
                              description: SizeGiB of a root volume is the image's
                                if unset.
                              format: int32
                              maximum: 65536
                              minimum: 1
                              type: integer
                            throughput:
                              description: Throughput is in MiB a second.
                              format: int32
                              minimum: 125
                              type: integer
                            type:
                              description: Type of a root volume is the image's if
                                unset, and that of another is gp3.
                              enum:
                              - gp2
                              - gp3
                              - io1
                              - io2
                              - st1
                              - sc1
                              type: string
                          required:
                          - device
                          type: object
                          x-kubernetes-validations:
                          - message: needs sizeGiB
                            rule: has(self.sizeGiB)
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - device
                        x-kubernetes-list-type: map
                    required:
                    - instanceTypes
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: EC2MachineTemplateStatus tells autoscalers what the template's
              machines can be, and where.
            properties:
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: Capacity is the least of each resource that such a machine
                  has.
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
              instanceTypes:
                description: InstanceTypes are in the order of the spec.
                items:
                  description: InstanceType is what AWS says of one.
                  properties:
                    architecture:
                      description: Architecture is amd64 or arm64.
                      maxLength: 16
                      type: string
                    cpus:
                      format: int64
                      type: integer
                    disk:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Disk is the size of the root volume.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    gpus:
                      description: GPUs counts those from NVIDIA.
                      format: int64
                      type: integer
                    memory:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Memory is what Linux is expected to find, which
                        is less than AWS advertises.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    name:
                      maxLength: 63
                      type: string
                  required:
                  - architecture
                  - cpus
                  - memory
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              nodeInfo:
                description: NodeInfo is what such machines run.
                properties:
                  architecture:
                    description: Architecture is empty if they differ.
                    type: string
                  operatingSystem:
                    type: string
                type: object
              region:
                description: AWSRegion is a name such as eu-west-1.
                maxLength: 32
                pattern: ^[a-z]+(-[a-z]+)+-[0-9]+$
                type: string
              spot:
                description: Spot says that a machine's first try is for a spot instance.
                type: boolean
              zones:
                description: Zones are empty until the subnets exist.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
