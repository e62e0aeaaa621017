# Configuration for the nodes of the cluster in cluster.yaml.
#
#   hostler config diff -f examples/node-config.yaml      # what would change, and where
#   hostler kubectl apply -f examples/node-config.yaml
#   hostler config status example --wait
#
# Fragments merge in the order of their names, and the later one wins for each path, unit or key.
apiVersion: hostler.dev/v1alpha1
kind: NodeConfig
metadata:
  name: 10-base
spec:
  clusterName: example # With no pools, it is for all of them.
  sysctls:
    net.core.somaxconn: "4096"
    fs.inotify.max_user_instances: "1024"
  files:
    - path: /etc/systemd/journald.conf.d/50-size.conf
      mode: "0644"
      content: |
        [Journal]
        SystemMaxUse=1G
  onChange:
    restart: [systemd-journald.service]
  check:
    command: [systemctl, is-active, systemd-journald.service]
---
apiVersion: v1
kind: Secret
metadata:
  name: registry-login
stringData:
  config.json: |
    {"auths": {"registry.example.com": {"username": "nodes", "password": "replace-me"}}}
---
apiVersion: hostler.dev/v1alpha1
kind: NodeConfig
metadata:
  name: 50-workers
spec:
  clusterName: example
  pools: [workers]
  files:
    - path: /var/lib/kubelet/config.json
      contentFrom:
        secretKeyRef: {name: registry-login, key: config.json}
  units:
    - name: scratch.service
      enabled: true
      content: |
        [Unit]
        Description=Make the folder for scratch data

        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=mkdir -p /var/scratch

        [Install]
        WantedBy=multi-user.target
  kubelet:
    maxPods: 150
  registryMirrors:
    - registry: docker.io
      endpoints: [https://registry.example.com]
