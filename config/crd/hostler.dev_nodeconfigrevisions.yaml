---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: nodeconfigrevisions.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    kind: NodeConfigRevision
    listKind: NodeConfigRevisionList
    plural: nodeconfigrevisions
    singular: nodeconfigrevision
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.poolName
      name: Pool
      type: string
    - jsonPath: .spec.fragments[*].name
      name: Fragments
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NodeConfigRevision is the merge of a pool's fragments, named by its content. Hostler makes it.
          What hosts are sent, with the content of any Secrets, is in a Secret of the same name.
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
            description: NodeConfigRevisionSpec cannot be changed.
            properties:
              fragments:
                description: Fragments lack whatever a later one overrides.
                items:
                  description: Fragment is what one NodeConfig gives to a revision.
                  properties:
                    check:
                      description: Check has to pass before a node counts as updated.
                      properties:
                        command:
                          items:
                            type: string
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - command
                      type: object
                    extraCAs:
                      description: ExtraCAs are certificates, in PEM, that containerd
                        trusts beside the system's and those of other fragments.
                      type: string
                    files:
                      items:
                        description: File is a regular file. It has one of content,
                          data and contentFrom.
                        properties:
                          content:
                            type: string
                          contentFrom:
                            description: ContentSource says where a file's content
                              is kept.
                            properties:
                              secretKeyRef:
                                description: SecretKey is one key of a Secret in the
                                  same namespace.
                                properties:
                                  key:
                                    minLength: 1
                                    type: string
                                  name:
                                    minLength: 1
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - secretKeyRef
                            type: object
                          data:
                            description: Data is the content in base64, for what is
                              not text.
                            format: byte
                            type: string
                          mode:
                            description: 'Mode is octal, in quotes: "0600". The default
                              is "0644", and "0600" for content from a Secret.'
                            x-kubernetes-int-or-string: true
                          owner:
                            description: Owner is USER or USER:GROUP, by name or number.
                              The default is root.
                            x-kubernetes-int-or-string: true
                          path:
                            description: Path is absolute. Missing folders are made.
                            type: string
                        required:
                        - path
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    kernelModules:
                      description: KernelModules are loaded at once and at every boot.
                      items:
                        description: KernelModule is a module to load.
                        properties:
                          name:
                            type: string
                          options:
                            description: Options are its parameters, as KEY=VALUE.
                              Changing them drains and reboots the node.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    kubelet:
                      description: Kubelet holds fields of the kubelet's configuration
                        file. They win over those that the node joined with.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      type: string
                    onChange:
                      description: OnChange says what a change to the fragment's files
                        needs. In a fragment without files it covers all the rest.
                      properties:
                        drain:
                          description: Drain moves the node's pods away first.
                          type: boolean
                        reboot:
                          description: Reboot drains the node and reboots it. A new
                            machine is not rebooted.
                          type: boolean
                        rebootBeforeJoin:
                          description: RebootBeforeJoin is Reboot, and also reboots
                            a new machine before it joins. It is for what only a boot
                            reads.
                          type: boolean
                        reload:
                          description: Reload names units.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        restart:
                          description: Restart names units.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    proxy:
                      description: Proxy is the one through which containerd pulls
                        images. An empty one overrides an earlier fragment's.
                      properties:
                        noProxy:
                          description: NoProxy lists names, domains and networks to
                            reach directly. Hostler adds the cluster's own.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        url:
                          description: 'URL has a port and no password: http://proxy.example.com:3128.'
                          type: string
                        urlFrom:
                          description: URLFrom is for a URL with a password.
                          properties:
                            secretKeyRef:
                              description: SecretKey is one key of a Secret in the
                                same namespace.
                              properties:
                                key:
                                  minLength: 1
                                  type: string
                                name:
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                      type: object
                    registryMirrors:
                      items:
                        description: RegistryMirror sends containerd to other servers
                          before a registry itself.
                        properties:
                          caFile:
                            description: CAFile is the path, on the host, of the certificates
                              that the endpoints are checked against.
                            type: string
                          endpoints:
                            description: Endpoints are URLs, tried in order.
                            items:
                              type: string
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          registry:
                            description: Registry is a host with an optional port,
                              such as docker.io, or _default for all that have no
                              entry.
                            type: string
                        required:
                        - endpoints
                        - registry
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    secretFingerprints:
                      additionalProperties:
                        type: string
                      description: SecretFingerprints stand for the content that files
                        take from Secrets, by path. They are keyed, so no guess can
                        be tried against one.
                      type: object
                    sshAuthorizedKeys:
                      items:
                        description: AuthorizedKeys are added to a user's ~/.ssh/authorized_keys.
                          Keys that others put there stay.
                        properties:
                          keys:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          user:
                            description: User must exist on the host.
                            type: string
                        required:
                        - keys
                        - user
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    sysctls:
                      additionalProperties:
                        description: Scalar is text that may also be written as a
                          whole number without quotes. Unlike an IntOrString, it holds
                          numbers of any size.
                        x-kubernetes-int-or-string: true
                      description: Sysctls are set at once and at every boot.
                      type: object
                    units:
                      items:
                        description: Unit is a systemd unit, or additions to one that
                          the host has.
                        properties:
                          content:
                            type: string
                          dropIns:
                            items:
                              description: DropIn is a file that adds to a unit.
                              properties:
                                content:
                                  type: string
                                name:
                                  description: Name ends in .conf.
                                  type: string
                              required:
                              - content
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          enabled:
                            description: Enabled true runs the unit now and at boot,
                              and false does neither. Unset leaves that as it is.
                            type: boolean
                          name:
                            description: 'Name has the unit''s type at its end: scratch.service.'
                            type: string
                        required:
                        - name
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              poolName:
                description: PoolName is the NodeConfigPool's.
                type: string
            required:
            - poolName
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
