---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: hostclusters.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: HostCluster
    listKind: HostClusterList
    plural: hostclusters
    singular: hostcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: Endpoint
      type: string
    - jsonPath: .status.conditions[?(@.type=="HostsClaimed")].status
      name: Hosts claimed
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: HostCluster is the infrastructure of a cluster on your own hosts.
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
            description: HostClusterSpec says how a cluster is reached and how its
              hosts are grouped.
            properties:
              controlPlaneEndpoint:
                description: |-
                  ControlPlaneEndpoint is your own balancer or DNS name in front of the API server.
                  Without it the cluster is reached at its virtual IP, or else at the address of its one control plane host.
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
                x-kubernetes-validations:
                - message: needs both host and port
                  rule: has(self.host) && has(self.port)
              failureDomainLabel:
                default: topology.kubernetes.io/zone
                description: FailureDomainLabel is the host label whose values are
                  the failure domains.
                maxLength: 317
                type: string
              nodeNetworks:
                description: |-
                  NodeNetworks, in CIDR notation, pick the address of each host for the kubelet, etcd and the pod network: the first
                  of them that has one wins. A host with none is not claimed. Without them, a node uses the default route's interface.
                items:
                  maxLength: 49
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              virtualIP:
                description: |-
                  VirtualIP is an unused IPv4 address on the control plane hosts' network. Their agents keep it
                  on one host whose API server is healthy.
                maxLength: 45
                type: string
            type: object
            x-kubernetes-validations:
            - message: 'controlPlaneEndpoint cannot change: it is in every certificate
                and kubeconfig'
              rule: has(self.controlPlaneEndpoint) == has(oldSelf.controlPlaneEndpoint)
                && (!has(self.controlPlaneEndpoint) || self.controlPlaneEndpoint ==
                oldSelf.controlPlaneEndpoint)
            - message: 'virtualIP cannot change: it is in every certificate and kubeconfig'
              rule: has(self.virtualIP) == has(oldSelf.virtualIP) && (!has(self.virtualIP)
                || self.virtualIP == oldSelf.virtualIP)
            - message: 'nodeNetworks cannot change: the nodes'' addresses are in their
                certificates and in etcd'
              rule: has(self.nodeNetworks) == has(oldSelf.nodeNetworks) && (!has(self.nodeNetworks)
                || self.nodeNetworks == oldSelf.nodeNetworks)
          status:
            description: HostClusterStatus reports to Cluster API.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
