# Installs an add-on in every cluster of this namespace that has the label:
#   hostler kubectl apply -f examples/add-on.yaml
#   hostler kubectl label cluster NAME add-ons=standard
# For a larger one: hostler kubectl create configmap NAME --from-file add-on.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: local-storage
data:
  local-storage.yaml: |
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: local
      annotations: {storageclass.kubernetes.io/is-default-class: "true"}
    provisioner: kubernetes.io/no-provisioner
    volumeBindingMode: WaitForFirstConsumer
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: standard
spec:
  clusterSelector:
    matchLabels: {add-ons: standard}
  strategy: Reconcile # applies it again when the ConfigMap changes
  resources:
    - {kind: ConfigMap, name: local-storage}
