---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: ec2clustertemplates.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: EC2ClusterTemplate
    listKind: EC2ClusterTemplateList
    plural: ec2clustertemplates
    singular: ec2clustertemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.region
      name: Region
      type: string
    - jsonPath: .spec.template.spec.network.cidr
      name: CIDR
      type: string
    - jsonPath: .spec.template.spec.network.vpcID
      name: VPC
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: EC2ClusterTemplate makes EC2Clusters for a ClusterClass.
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
            description: EC2ClusterTemplateSpec holds the template.
            properties:
              template:
                description: EC2ClusterTemplateResource is what each new EC2Cluster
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
                    description: EC2ClusterSettings is the part of an EC2Cluster that
                      people write.
                    properties:
                      balancer:
                        description: EC2Balancer is the network load balancer in front
                          of the API servers.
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
                            description: Internal keeps it off the internet. It cannot
                              change.
                            type: boolean
                        type: object
                      bastion:
                        description: Bastion is an instance in a public subnet, from
                          which SSH reaches the nodes.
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
                                description: Name takes the newest image of Owner
                                  that matches it, for the instance's architecture.
                                  It may have the wildcards * and ?.
                                maxLength: 255
                                type: string
                              os:
                                description: OS takes the newest stock image for the
                                  instance's architecture.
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
                            - message: name and owner go together, since anybody can
                                publish an image under any name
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
                      credentials:
                        description: Credentials may change to others for the same
                          account.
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
                              description: FromPort is needed for tcp and udp, and
                                is for no other.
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
                            description: CIDR is the new VPC's, from /16 to /21. Unset,
                              it is 10.0.0.0/16.
                            maxLength: 64
                            type: string
                          publicSubnetIDs:
                            description: PublicSubnetIDs are for a public balancer
                              and the bastion. Unset, they are SubnetIDs.
                            items:
                              maxLength: 32
                              pattern: ^subnet-[0-9a-f]+$
                              type: string
                            maxItems: 16
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: set
                          securityGroupIDs:
                            description: SecurityGroupIDs go on the instances and
                              the balancer, in place of groups that Hostler would
                              make.
                            items:
                              maxLength: 32
                              pattern: ^sg-[0-9a-f]+$
                              type: string
                            maxItems: 5
                            type: array
                            x-kubernetes-list-type: set
                          singleNATGateway:
                            description: SingleNATGateway saves the cost of one in
                              each zone. All zones then depend on the first.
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
                            description: Zones each get a public and a private subnet.
                              Unset, they are the region's first three.
                            items:
                              maxLength: 40
                              type: string
                            maxItems: 6
                            type: array
                            x-kubernetes-list-type: set
                        type: object
                        x-kubernetes-validations:
                        - message: cidr, zones and singleNATGateway are for a VPC
                            that Hostler makes, and do not go with vpcID
                          rule: '!has(self.vpcID) || !(has(self.cidr) || has(self.zones)
                            || has(self.singleNATGateway))'
                        - message: vpcID and subnetIDs go together
                          rule: has(self.vpcID) == has(self.subnetIDs)
                        - message: publicSubnetIDs and securityGroupIDs need vpcID
                          rule: has(self.vpcID) || !(has(self.publicSubnetIDs) ||
                            has(self.securityGroupIDs))
                      region:
                        description: Region cannot change.
                        maxLength: 32
                        pattern: ^[a-z]+(-[a-z]+)+-[0-9]+$
                        type: string
                      tags:
                        additionalProperties:
                          type: string
                        description: AWSTags are put on what Hostler makes, beside
                          its own.
                        maxProperties: 20
                        type: object
                    required:
                    - region
                    type: object
                required:
                - spec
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
