---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: bundles.hostler.dev
spec:
  group: hostler.dev
  names:
    categories:
    - hostler
    kind: Bundle
    listKind: BundleList
    plural: bundles
    singular: bundle
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .spec.architecture
      name: Architecture
      type: string
    - jsonPath: .spec.source
      name: Source
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Bundle says that the server can install one Kubernetes version on one architecture.
          The server keeps one in hostler-system for each bundle in its store.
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
            description: BundleSpec lists a bundle's content.
            properties:
              architecture:
                type: string
              cniPlugins:
                items:
                  description: Artifact is a file that the gateway serves by its digest.
                  properties:
                    digest:
                      type: string
                    name:
                      type: string
                    size:
                      format: int64
                      type: integer
                  required:
                  - digest
                  - name
                  - size
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              images:
                items:
                  description: BundleImage is an image archive. Its name is the image's
                    reference.
                  properties:
                    component:
                      description: Component says what the image is for, such as etcd
                        or pause.
                      type: string
                    digest:
                      type: string
                    name:
                      type: string
                    size:
                      format: int64
                      type: integer
                  required:
                  - component
                  - digest
                  - name
                  - size
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              programs:
                items:
                  description: Artifact is a file that the gateway serves by its digest.
                  properties:
                    digest:
                      type: string
                    name:
                      type: string
                    size:
                      format: int64
                      type: integer
                  required:
                  - digest
                  - name
                  - size
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              source:
                type: string
              version:
                type: string
            required:
            - architecture
            - cniPlugins
            - images
            - programs
            - source
            - version
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
