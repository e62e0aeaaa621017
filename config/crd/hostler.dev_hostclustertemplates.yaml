---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: hostclustertemplates.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    - cluster-api
    kind: HostClusterTemplate
    listKind: HostClusterTemplateList
    plural: hostclustertemplates
    singular: hostclustertemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.virtualIP
      name: Virtual IP
      type: string
    - jsonPath: .spec.template.spec.nodeNetworks
      name: Node networks
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: HostClusterTemplate makes HostClusters for a ClusterClass.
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
            description: HostClusterTemplateSpec holds the template.
            properties:
              template:
                description: HostClusterTemplateResource is what each new HostCluster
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
                    default: {}
                    description: HostClusterSpec says how a cluster is reached and
                      how its hosts are grouped.
                    properties:
                      controlPlaneEndpoint:
                        description: |-
                          ControlPlaneEndpoint is your own balancer or DNS name in front of the API server.
                          Without it the cluster is reached at its virtual IP, or else at the address of its one control plane host.
                        minProperties: 1
                        properties:
                          host:
                            description: host is the hostname on which the API server
                              is serving.
                            maxLength: 512
                            minLength: 1
                            type: string
                          port:
                            description: port is the port on which the API server
                              is serving.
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
                        description: FailureDomainLabel is the host label whose values
                          are the failure domains.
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
                    - message: 'controlPlaneEndpoint cannot change: it is in every
                        certificate and kubeconfig'
                      rule: has(self.controlPlaneEndpoint) == has(oldSelf.controlPlaneEndpoint)
                        && (!has(self.controlPlaneEndpoint) || self.controlPlaneEndpoint
                        == oldSelf.controlPlaneEndpoint)
                    - message: 'virtualIP cannot change: it is in every certificate
                        and kubeconfig'
                      rule: has(self.virtualIP) == has(oldSelf.virtualIP) && (!has(self.virtualIP)
                        || self.virtualIP == oldSelf.virtualIP)
                    - message: 'nodeNetworks cannot change: the nodes'' addresses
                        are in their certificates and in etcd'
                      rule: has(self.nodeNetworks) == has(oldSelf.nodeNetworks) &&
                        (!has(self.nodeNetworks) || self.nodeNetworks == oldSelf.nodeNetworks)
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
