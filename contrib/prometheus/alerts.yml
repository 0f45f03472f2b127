# Alerts on the metrics of `roceway stat --listen`. The thresholds are a start, to be tuned.
groups:
  - name: roceway
    rules:
      - alert: RocewayRailDown
        expr: >-
          min by (host, rail) (roceway_rail_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Rail {{ $labels.rail }} is down on {{ $labels.host }}"
          description: "Check its cable and its switch port."
      - alert: RocewayJobHangs
        expr: >-
          sum by (user, mpi_job) (roceway_ranks_waiting) == sum by (user, mpi_job) (roceway_ranks)
          unless sum by (user, mpi_job) (rate(roceway_sends_network_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "All ranks of job {{ $labels.mpi_job }} wait, and none sends"
          description: "roceway stat on its hosts shows which rank waits for which."
      - alert: RocewayRetransmits
        expr: >-
          sum by (host) (rate(roceway_retransmissions_total[5m]))
          > 10 + 0.01 * sum by (host) (rate(roceway_packets_sent_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} sends more than 1% of its packets again"
          description: "roceway check finds a lossy link."
      - alert: RocewaySocketOverflows
        expr: >-
          sum by (host) (rate(roceway_socket_overflows_total[5m])) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Sockets overflow on {{ $labels.host }}"
          description: "Raise net.core.rmem_max, as roceway info says."
      - alert: RocewayCorruptPackets
        expr: >-
          sum by (host) (increase(roceway_dropped_icrc_total[15m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Packets reach {{ $labels.host }} with a wrong ICRC"
          description: "Look for a bad cable or NIC, or for address translation on the way."
      - alert: RocewayStrayPackets
        expr: >-
          sum by (host) (rate(roceway_dropped_stray_total[5m]) + rate(roceway_dropped_malformed_total[5m])) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Packets that are no job's own reach the ranks on {{ $labels.host }}"
          description: "Let only the cluster's hosts reach the ports of ROCEWAY_PORTS."
      - alert: RocewayInterfaceLoses
        expr: >-
          sum by (instance, interface) (rate(roceway_interface_events_total{kind="loss"}[5m])) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.interface }} of {{ $labels.instance }} loses packets"
          description: "roceway stat names the counters that grow."
      - alert: RocewayInterfacePauses
        expr: >-
          sum by (instance, interface) (rate(roceway_interface_events_total{kind="pause"}[5m])) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.interface }} of {{ $labels.instance }} is paused again and again"
          description: "Look for a slow receiver, and let the switches mark with ECN before they pause."
      - alert: RocewayJobsNotExported
        expr: >-
          roceway_processes_refused + roceway_jobs_omitted > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} runs jobs that have no metrics"
          description: "They are of another version of Roceway than the exporter, or too many. The exporter's log names the former."
