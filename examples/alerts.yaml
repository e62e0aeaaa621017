# Alerting rules for Prometheus, on what `hostler server --metrics-listen` serves. This is no manifest: name it under rule_files.
#
# Every replica reports the whole fleet, so each rule takes the max or the min over them.
groups:
  - name: hostler
    rules:
      - alert: HostlerHasNoLeader
        expr: absent(hostler_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No server is repairing, scaling or taking snapshots. The clusters keep running.
      - alert: HostlerClusterUnavailable
        expr: max by (object_namespace, cluster) (hostler_cluster_available) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Run `hostler cluster show {{ $labels.cluster }} -n {{ $labels.object_namespace }}`.
      - alert: HostlerEtcdQuorumLost
        expr: max by (object_namespace, cluster) (hostler_etcd_healthy_voters * 2 - hostler_etcd_voters and hostler_etcd_voters > 0) <= 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No agent of {{ $labels.cluster }} sees a quorum. If the hosts are gone for good, see `hostler etcd recover`.
      - alert: HostlerEtcdMemberDown
        expr: min by (object_namespace, cluster) (hostler_etcd_voters - hostler_etcd_healthy_voters) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A member of {{ $labels.cluster }} has not been repaired. There may be no free host.
      - alert: HostlerEtcdAlarm
        expr: max by (object_namespace, cluster) (hostler_etcd_alarms) > 0
        labels: {severity: critical}
        annotations:
          summary: The etcd of {{ $labels.cluster }} is full or corrupt.
      - alert: HostlerSnapshotOverdue
        expr: time() - max by (object_namespace, cluster) (hostler_etcd_last_snapshot_timestamp_seconds) > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: Run `hostler etcd list {{ $labels.cluster }} -n {{ $labels.object_namespace }}`.
      - alert: HostlerCertificateExpires
        expr: min by (object_namespace, cluster) (hostler_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: A certificate of {{ $labels.cluster }} should have been renewed by now.
      - alert: HostlerHostsNeedAttention
        expr: max by (object_namespace, state) (hostler_hosts{state=~"Lost|Quarantined"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} hosts are {{ $labels.state }}. Run `hostler doctor -n {{ $labels.object_namespace }}`."
      - alert: HostlerPoolShort
        expr: min by (object_namespace, pool) (hostler_pool_desired_machines - hostler_pool_ready_machines) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The pool {{ $labels.pool }} lacks {{ $value }} ready machines.
      - alert: HostlerConfigDegraded
        expr: max by (object_namespace, pool) (hostler_config_degraded_machines) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A rollout has halted in {{ $labels.pool }}. See `hostler config status`.
      - alert: HostlerWaitsLong
        expr: time() - max by (object_namespace, kind, name, reason) (hostler_waiting_since_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} has not been Ready for an hour ({{ $labels.reason }}).
      - alert: HostlerClusterPaused
        expr: max by (object_namespace, cluster) (hostler_cluster_paused) == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: Nothing of {{ $labels.cluster }} is repaired, scaled or upgraded while it is paused.
