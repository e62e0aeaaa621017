---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: ec2clusters.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: EC2Cluster
    listKind: EC2ClusterList
    plural: ec2clusters
    singular: ec2cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .spec.region
      name: Region
      type: string
    - jsonPath: .status.vpcID
      name: VPC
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
        description: EC2Cluster is a cluster's network and load balancer on AWS.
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
            description: EC2ClusterSpec holds the settings, and the record of what
              Hostler has made from them.
            properties:
              balancer:
                description: EC2Balancer is the network load balancer in front of
                  the API servers.
                properties:
                  allowedCIDRs:
                    description: |-
                      AllowedCIDRs may reach the API. Unset, all may. They must include Hostler's server and, for a public balancer, the addresses
                      that nodes reach the internet from. Those of the NAT gateways that Hostler makes are added.
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 40
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  internal:
                    description: Internal keeps it off the internet. It cannot change.
                    type: boolean
                type: object
              bastion:
                description: Bastion is an instance in a public subnet, from which
                  SSH reaches the nodes.
                properties:
                  allowedCIDRs:
                    description: AllowedCIDRs may reach its SSH port.
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 40
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  image:
                    description: EC2Image is an image that has systemd, cloud-init
                      and curl. Empty is the newest Ubuntu 24.04.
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
                    - message: name and owner go together, since anybody can publish
                        an image under any name
                      rule: has(self.name) == has(self.owner)
                  instanceType:
                    description: InstanceType is t3.micro if unset.
                    maxLength: 63
                    type: string
                  keyPair:
                    maxLength: 255
                    minLength: 1
                    type: string
                required:
                - allowedCIDRs
                - keyPair
                type: object
              controlPlaneEndpoint:
                description: ControlPlaneEndpoint is the load balancer's, and is set
                  by Hostler.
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
              credentials:
                description: Credentials may change to others for the same account.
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
              ingress:
                description: Ingress opens the nodes to more than each other.
                items:
                  description: IngressRule lets traffic in.
                  properties:
                    cidrs:
                      description: CIDRs are IPv4 networks.
                      items:
                        maxLength: 64
                        type: string
                      maxItems: 40
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    controlPlaneOnly:
                      description: ControlPlaneOnly leaves the workers out.
                      type: boolean
                    description:
                      maxLength: 255
                      pattern: ^[a-zA-Z0-9 ._:/()#,@\[\]+=&;{}!$*-]*$
                      type: string
                    fromPort:
                      description: FromPort is needed for tcp and udp, and is for
                        no other.
                      format: int32
                      maximum: 65535
                      minimum: 0
                      type: integer
                    protocol:
                      description: Protocol is tcp, udp, icmp, all, or a protocol's
                        number, such as "4" for IP-in-IP.
                      maxLength: 4
                      pattern: ^(tcp|udp|icmp|all|[0-9]{1,3})$
                      type: string
                    toPort:
                      description: ToPort is FromPort if unset.
                      format: int32
                      maximum: 65535
                      minimum: 0
                      type: integer
                  required:
                  - cidrs
                  - protocol
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              network:
                description: Network cannot change.
                properties:
                  cidr:
                    description: CIDR is the new VPC's, from /16 to /21. Unset, it
                      is 10.0.0.0/16.
                    maxLength: 64
                    type: string
                  publicSubnetIDs:
                    description: PublicSubnetIDs are for a public balancer and the
                      bastion. Unset, they are SubnetIDs.
                    items:
                      maxLength: 32
                      pattern: ^subnet-[0-9a-f]+$
                      type: string
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  securityGroupIDs:
                    description: SecurityGroupIDs go on the instances and the balancer,
                      in place of groups that Hostler would make.
                    items:
                      maxLength: 32
                      pattern: ^sg-[0-9a-f]+$
                      type: string
                    maxItems: 5
                    type: array
                    x-kubernetes-list-type: set
                  singleNATGateway:
                    description: SingleNATGateway saves the cost of one in each zone.
                      All zones then depend on the first.
                    type: boolean
                  subnetIDs:
                    description: SubnetIDs are for the nodes, and for an internal
                      balancer.
                    items:
                      maxLength: 32
                      pattern: ^subnet-[0-9a-f]+$
                      type: string
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  vpcID:
                    maxLength: 32
                    pattern: ^vpc-[0-9a-f]+$
                    type: string
                  zones:
                    description: Zones each get a public and a private subnet. Unset,
                      they are the region's first three.
                    items:
                      maxLength: 40
                      type: string
                    maxItems: 6
                    type: array
                    x-kubernetes-list-type: set
                type: object
                x-kubernetes-validations:
                - message: cidr, zones and singleNATGateway are for a VPC that Hostler
                    makes, and do not go with vpcID
                  rule: '!has(self.vpcID) || !(has(self.cidr) || has(self.zones) ||
                    has(self.singleNATGateway))'
                - message: vpcID and subnetIDs go together
                  rule: has(self.vpcID) == has(self.subnetIDs)
                - message: publicSubnetIDs and securityGroupIDs need vpcID
                  rule: has(self.vpcID) || !(has(self.publicSubnetIDs) || has(self.securityGroupIDs))
              record:
                description: Record is written by Hostler.
                properties:
                  account:
                    description: Account is where it all is. Credentials for another
                      are refused, since they would find nothing.
                    type: string
                  clusterTag:
                    description: ClusterTag is the name by which a cloud controller
                      in the cluster knows what is its own.
                    type: string
                  doubtedAt:
                    description: DoubtedAt is when a request to create was last repeated
                      that AWS cannot tell from the first. There may be a duplicate.
                    format: date-time
                    type: string
                  id:
                    description: ID is in a tag of all that belongs to the cluster.
                    maxLength: 63
                    type: string
                  object:
                    description: Object is the EC2Cluster's namespace and name. A
                      copy under another name owns nothing.
                    type: string
                  parts:
                    items:
                      description: EC2Part is one resource. It is stored before the
                        request to create it is sent.
                      properties:
                        at:
                          description: At is when it was last asked for.
                          format: date-time
                          type: string
                        id:
                          description: ID is AWS's. It is empty until the reply has
                            come.
                          type: string
                        name:
                          description: Name is its kind and its role, such as subnet/private-eu-west-1a.
                          type: string
                        token:
                          description: Token is the request's client token, where
                            AWS takes one.
                          type: string
                      required:
                      - at
                      - name
                      - token
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  revision:
                    description: Revision grows with every change.
                    format: int64
                    type: integer
                  tagKeys:
                    description: TagKeys are the extra tags that Hostler may have
                      set, and so may remove.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  zones:
                    description: Zones are those of a VPC that Hostler makes.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - account
                - clusterTag
                - id
                - object
                - revision
                type: object
              region:
                description: Region cannot change.
                maxLength: 32
                pattern: ^[a-z]+(-[a-z]+)+-[0-9]+$
                type: string
              tags:
                additionalProperties:
                  type: string
                description: AWSTags are put on what Hostler makes, beside its own.
                maxProperties: 20
                type: object
            required:
            - region
            type: object
            x-kubernetes-validations:
            - message: record is Hostler's to write, and this copy is out of date;
                leave it out of the YAML
              rule: '!has(oldSelf.record) || has(self.record) && self.record.id ==
                oldSelf.record.id && self.record.revision >= oldSelf.record.revision'
            - message: 'controlPlaneEndpoint cannot change: it is in every certificate
                and kubeconfig'
              rule: '!has(oldSelf.controlPlaneEndpoint) || has(self.controlPlaneEndpoint)
                && self.controlPlaneEndpoint == oldSelf.controlPlaneEndpoint'
          status:
            description: EC2ClusterStatus reports to Cluster API, and tells machines
              where they go.
            properties:
              bastionAddress:
                type: string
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
              controlPlaneGroupIDs:
                description: ControlPlaneGroupIDs are those that control plane nodes
                  have as well.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              failureDomains:
                items:
                  description: |-
                    FailureDomain is the Schema for Cluster API failure domains.
                    It allows controllers to understand how many failure domains a cluster can optionally span across.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: attributes is a free form map of attributes an
                        infrastructure provider might use or require.
                      type: object
                    controlPlane:
                      description: controlPlane determines if this failure domain
                        is suitable for use by control plane machines.
                      type: boolean
                    name:
                      description: name is the name of the failure domain.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              initialization:
                description: Provisioning tells Cluster API that it can go on.
                properties:
                  provisioned:
                    type: boolean
                type: object
              nodeGroupIDs:
                description: NodeGroupIDs are the security groups of every node.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              subnetIDs:
                description: SubnetIDs are those for nodes.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              targetGroupARN:
                type: string
              vpcID:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
