# A cluster of the class hostler. It takes the variables of the default template.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods: {cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]}
    services: {cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]}
  topology:
    classRef: {name: hostler}
    version: ${KUBERNETES_VERSION}
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
        - class: workers
          name: workers
          replicas: ${WORKER_MACHINE_COUNT}
    variables:
      - name: virtualIP
        value: ${HOSTLER_VIRTUAL_IP:=""}
      - name: controlPlaneHosts
        value: {${HOSTLER_CONTROL_PLANE_HOSTS:= }}
      - name: workerHosts
        value: {${HOSTLER_WORKER_HOSTS:= }}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: ${CLUSTER_NAME}-control-plane
spec:
  clusterName: ${CLUSTER_NAME}
  selector:
    matchLabels: {hostler.dev/pool: control-plane, hostler.dev/joined: "true"}
  checks:
    nodeStartupTimeoutSeconds: 0
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 120}
      - {type: Ready, status: "False", timeoutSeconds: 300}
    unhealthyMachineConditions:
      - {type: EtcdMemberHealthy, status: "False", timeoutSeconds: 120}
