# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: each alert fires on its fault
    interval: 1m
    input_series:
      - {series: 'roceway_rail_up{host="h1", mpi_job="7", rail="eth0"}', values: 0x40}
      - {series: 'roceway_ranks_waiting{host="h1", mpi_job="7"}', values: 4x40}
      - {series: 'roceway_ranks{host="h1", mpi_job="7"}', values: 4x40}
      - {series: 'roceway_sends_network_total{host="h1", mpi_job="7"}', values: 9x40}
      - {series: 'roceway_retransmissions_total{host="h1", mpi_job="7"}', values: 0+6000x40}
      - {series: 'roceway_packets_sent_total{host="h1", mpi_job="7"}', values: 0+120000x40}
      - {series: 'roceway_socket_overflows_total{host="h1", mpi_job="7"}', values: 0+6000x40}
      - {series: 'roceway_dropped_icrc_total{host="h1", mpi_job="7"}', values: 0+5x40}
      - {series: 'roceway_dropped_stray_total{host="h1", mpi_job="7"}', values: 0+6000x40}
      - {series: 'roceway_dropped_malformed_total{host="h1", mpi_job="7"}', values: 0+6000x40}
      - {series: 'roceway_interface_events_total{instance="h1:9791", interface="eth0", kind="loss"}', values: 0+6000x40}
      - {series: 'roceway_interface_events_total{instance="h1:9791", interface="eth0", kind="pause"}', values: 0+600000x40}
      - {series: 'roceway_processes_refused{instance="h1:9791"}', values: 2x40}
      - {series: 'roceway_jobs_omitted{instance="h1:9791"}', values: 0x40}
    alert_rule_test:
      - alertname: RocewayRailDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: "critical", host: "h1", rail: "eth0"}
            exp_annotations:
              summary: "Rail eth0 is down on h1"
              description: "Check its cable and its switch port."
      - alertname: RocewayJobHangs
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: "warning", mpi_job: "7"}
            exp_annotations:
              summary: "All ranks of job 7 wait, and none sends"
              description: "roceway stat on its hosts shows which rank waits for which."
      - alertname: RocewayRetransmits
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: "warning", host: "h1"}
            exp_annotations:
              summary: "h1 sends more than 1% of its packets again"
              description: "roceway check finds a lossy link."
      - alertname: RocewaySocketOverflows
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: "warning", host: "h1"}
            exp_annotations:
              summary: "Sockets overflow on h1"
              description: "Raise net.core.rmem_max, as roceway info says."
      - alertname: RocewayCorruptPackets
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: "warning", host: "h1"}
            exp_annotations:
              summary: "Packets reach h1 with a wrong ICRC"
              description: "Look for a bad cable or NIC, or for address translation on the way."
      - alertname: RocewayStrayPackets
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: "warning", host: "h1"}
            exp_annotations:
              summary: "Packets that are no job's own reach the ranks on h1"
              description: "Let only the cluster's hosts reach the ports of ROCEWAY_PORTS."
      - alertname: RocewayInterfaceLoses
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: "warning", instance: "h1:9791", interface: "eth0"}
            exp_annotations:
              summary: "eth0 of h1:9791 loses packets"
              description: "roceway stat names the counters that grow."
      - alertname: RocewayInterfacePauses
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: "warning", instance: "h1:9791", interface: "eth0"}
            exp_annotations:
              summary: "eth0 of h1:9791 is paused again and again"
              description: "Look for a slow receiver, and let the switches mark with ECN before they pause."
      - alertname: RocewayJobsNotExported
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: "info", instance: "h1:9791"}
            exp_annotations:
              summary: "h1:9791 runs jobs that have no metrics"
              description: "They are of another version of Roceway than the exporter, or too many. The exporter's log names the former."
  - name: none fires on a busy, healthy job
    interval: 1m
    input_series:
      - {series: 'roceway_rail_up{host="h1", mpi_job="7", rail="eth0"}', values: 1x40}
      - {series: 'roceway_ranks_waiting{host="h1", mpi_job="7"}', values: 3x40}
      - {series: 'roceway_ranks{host="h1", mpi_job="7"}', values: 4x40}
      - {series: 'roceway_sends_network_total{host="h1", mpi_job="7"}', values: 9x40}
      - {series: 'roceway_retransmissions_total{host="h1", mpi_job="7"}', values: 0+1200x40}
      - {series: 'roceway_packets_sent_total{host="h1", mpi_job="7"}', values: 0+120000x40}
      - {series: 'roceway_socket_overflows_total{host="h1", mpi_job="7"}', values: 0+60x40}
      - {series: 'roceway_dropped_icrc_total{host="h1", mpi_job="7"}', values: 3x40}
      - {series: 'roceway_dropped_stray_total{host="h1", mpi_job="7"}', values: 0+60x40}
      - {series: 'roceway_dropped_malformed_total{host="h1", mpi_job="7"}', values: 0x40}
      - {series: 'roceway_interface_events_total{instance="h1:9791", interface="eth0", kind="loss"}', values: 0+60x40}
      - {series: 'roceway_interface_events_total{instance="h1:9791", interface="eth0", kind="pause"}', values: 0+600x40}
      - {series: 'roceway_processes_refused{instance="h1:9791"}', values: 0x40}
      - {series: 'roceway_jobs_omitted{instance="h1:9791"}', values: 0x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}
