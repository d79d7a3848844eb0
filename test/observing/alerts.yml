rule_files: [../../monitoring/prometheus-alerts.yml]
evaluation_interval: 5m

tests:
  - name: a leak fires; a warm-up, a single step and a saw do not
    interval: 5m
    input_series:
      - { series: 'rockpool_process_resident_bytes{instance="web",pid="leak"}', values: 209715200+2097152x72 }
      - { series: 'rockpool_process_resident_bytes{instance="web",pid="warm"}', values: 1e8+4e6x30 2.2e8+0x41 }
      - { series: 'rockpool_process_resident_bytes{instance="web",pid="step"}', values: 2e8+0x40 6e8+0x31 }
      - series: 'rockpool_process_resident_bytes{instance="web",pid="saw"}'
        values: 2e8+3e7x8 2e8+3e7x8 2e8+4e7x8 2e8+5e7x8 2e8+6e7x8 2e8+7e7x8 2e8+8e7x8 2e8+9e7x9
      - { series: 'rockpool_process_start_time_seconds{instance="web",pid="leak"}', values: 0+0x72 }
      - { series: 'rockpool_process_start_time_seconds{instance="web",pid="warm"}', values: 0+0x72 }
      - { series: 'rockpool_process_start_time_seconds{instance="web",pid="step"}', values: 0+0x72 }
      - { series: 'rockpool_process_start_time_seconds{instance="web",pid="saw"}', values: 0+0x72 }
    alert_rule_test:
      - { alertname: RockpoolSteadyGrowth, eval_time: 4h }
      - alertname: RockpoolSteadyGrowth
        eval_time: 5h
        exp_alerts:
          - exp_labels: { severity: warning, instance: web, pid: leak }
            exp_annotations:
              summary: Process leak on web grows by 24MiB an hour.
              description: Its lowest RSS has risen for three hours. `rockpool report` shows which part of it grows.

  - name: only a large share that is also large, and lasts, is fragmentation
    interval: 5m
    input_series:
      - { series: 'rockpool_process_memory_bytes{instance="web",pid="holes",part="free_in_pools"}', values: 3e8+0x24 }
      - { series: 'rockpool_process_memory_bytes{instance="web",pid="holes",part="live_malloc"}', values: 1e8+0x24 }
      - { series: 'rockpool_process_memory_bytes{instance="web",pid="holes",part="other"}', values: 9e8+0x24 }
      - { series: 'rockpool_process_memory_bytes{instance="web",pid="small",part="free_in_pools"}', values: 3e7+0x24 }
      - { series: 'rockpool_process_memory_bytes{instance="web",pid="small",part="live_malloc"}', values: 1e7+0x24 }
      - { series: 'rockpool_process_memory_bytes{instance="web",pid="full",part="free_in_pools"}', values: 3e8+0x24 }
      - { series: 'rockpool_process_memory_bytes{instance="web",pid="full",part="live_malloc"}', values: 3e9+0x24 }
    alert_rule_test:
      - { alertname: RockpoolFragmentation, eval_time: 55m }
      - alertname: RockpoolFragmentation
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, instance: web, pid: holes }
            exp_annotations:
              summary: The pools of process holes on web are 75% free.
              description: A few live blocks keep that memory from being returned. See the heap map in `rockpool report`.

  - name: lasting time in GC fires; a burst does not
    interval: 1m
    input_series:
      - { series: 'rockpool_process_gc_seconds_total{instance="web",pid="busy"}', values: 0+15x40 }
      - { series: 'rockpool_process_gc_seconds_total{instance="web",pid="calm"}', values: 0+3x40 }
      - { series: 'rockpool_process_gc_seconds_total{instance="web",pid="burst"}', values: 0+0x22 50+50x2 150+0x14 }
    alert_rule_test:
      - alertname: RockpoolTimeInGC
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance: web, pid: busy }
            exp_annotations:
              summary: Process busy on web spends 25% of its time in GC.
              description: "`rockpool top --sort objects` names the endpoints that allocate the most."
