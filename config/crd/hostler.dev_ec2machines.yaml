---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: ec2machines.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: EC2Machine
    listKind: EC2MachineList
    plural: ec2machines
    singular: ec2machine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .spec.instanceID
      name: Instance
      type: string
    - jsonPath: .spec.launch.instanceType.name
      name: Type
      type: string
    - jsonPath: .spec.launch.zone
      name: Zone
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
        description: EC2Machine is one instance for a Machine. The instance enrols
          as a Host.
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
            description: EC2MachineSpec holds the settings, and the record of the
              launch.
            properties:
              credentials:
                description: AWSCredentials say as whom Hostler calls AWS.
                properties:
                  externalID:
                    maxLength: 1224
                    type: string
                  roleARN:
                    description: RoleARN is assumed with those credentials. It may
                      be in another account.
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
                description: EnrolWithinSeconds is how long an instance has to reach
                  the server before it is replaced. Unset, it is 20 minutes.
                format: int32
                maximum: 3600
                minimum: 10
                type: integer
              id:
                description: ID is minted with the first launch, and is in a tag of
                  the instance.
                maxLength: 63
                type: string
              image:
                description: EC2Image is an image that has systemd, cloud-init and
                  curl. Empty is the newest Ubuntu 24.04.
                properties:
                  id:
                    maxLength: 32
                    pattern: ^ami-[0-9a-f]+$
                    type: string
                  name:
                    description: Name takes the newest image of Owner that matches
                      it, for the instance's architecture. It may have the wildcards
                      * and ?.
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
                - message: name and owner go together, since anybody can publish an
                    image under any name
                  rule: has(self.name) == has(self.owner)
              instanceID:
                maxLength: 32
                type: string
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
              launch:
                description: Launch is stored before its request is sent, so that
                  a repeat can only find the same instance.
                properties:
                  account:
                    type: string
                  at:
                    format: date-time
                    type: string
                  credentials:
                    description: Credentials are those of the launch. They serve again
                      if the EC2Cluster is gone.
                    properties:
                      externalID:
                        maxLength: 1224
                        type: string
                      roleARN:
                        description: RoleARN is assumed with those credentials. It
                          may be in another account.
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
                  id:
                    description: ID is the request's client token, and the ID of the
                      instance's enrolment token and of its Host's claim.
                    maxLength: 63
                    type: string
                  instanceType:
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
                  object:
                    description: Object is the EC2Machine's namespace and name. A
                      copy under another name owns nothing.
                    type: string
                  region:
                    description: AWSRegion is a name such as eu-west-1.
                    maxLength: 32
                    pattern: ^[a-z]+(-[a-z]+)+-[0-9]+$
                    type: string
                  spot:
                    type: boolean
                  subnetID:
                    type: string
                  tagKeys:
                    description: TagKeys are the extra tags that Hostler may have
                      set, and so may remove.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  wish:
                    description: Wish is the autoscaler's name for the node that this
                      launch is to stand for.
                    type: string
                  zone:
                    type: string
                required:
                - account
                - at
                - id
                - instanceType
                - object
                - region
                - subnetID
                - zone
                type: object
              market:
                description: Market is OnDemand if unset.
                enum:
                - OnDemand
                - SpotFirst
                - SpotOnly
                type: string
              providerID:
                maxLength: 512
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
                    description: KMSKeyID is the account's default key if unset.
                    maxLength: 2048
                    type: string
                  sizeGiB:
                    description: SizeGiB of a root volume is the image's if unset.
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
                    description: Type of a root volume is the image's if unset, and
                      that of another is gp3.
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
                description: SecurityGroupIDs are added to the EC2Cluster's. With
                  neither, AWS uses the VPC's default group.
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
                description: Volumes are attached, not formatted, and deleted with
                  the instance.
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
                      description: KMSKeyID is the account's default key if unset.
                      maxLength: 2048
                      type: string
                    sizeGiB:
                      description: SizeGiB of a root volume is the image's if unset.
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
            x-kubernetes-validations:
            - message: id cannot change
              rule: '!has(oldSelf.id) || (has(self.id) && self.id == oldSelf.id)'
            - message: instanceID, providerID and launch cannot change once the machine
                has an instance
              rule: '!has(oldSelf.instanceID) || (has(self.instanceID) && self.instanceID
                == oldSelf.instanceID && has(self.launch) && self.launch.id == oldSelf.launch.id
                && has(self.providerID) && self.providerID == oldSelf.providerID)'
            - message: id, launch, instanceID and providerID are Hostler's to set
              rule: has(self.instanceID) == has(self.providerID) && (!has(self.instanceID)
                || has(self.launch)) && (!has(self.launch) || has(self.id))
          status:
            description: MachineStatus is how a HostMachine or an EC2Machine reports
              to Cluster API.
            properties:
              addresses:
                items:
                  description: MachineAddress contains information for the node's
                    address.
                  properties:
                    address:
                      description: address is the machine address.
                      maxLength: 256
                      minLength: 1
                      type: string
                    type:
                      description: type is the machine address type, one of Hostname,
                        ExternalIP, InternalIP, ExternalDNS or InternalDNS.
                      enum:
                      - Hostname
                      - ExternalIP
                      - InternalIP
                      - ExternalDNS
                      - InternalDNS
                      type: string
                  required:
                  - address
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
              failureDomain:
                type: string
              initialization:
                description: Provisioning tells Cluster API that it can go on.
                properties:
                  provisioned:
                    type: boolean
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
