# Add this file to `rule_files` in prometheus.yml. docs/metrics.md explains each alert.
groups:
  - name: rockpool
    rules:
      # Floors, not means: a large request that is collected again leaves the floor where it was.
      - alert: RockpoolSteadyGrowth
        expr: |
          min_over_time(rockpool_process_resident_bytes[1h])
            - min_over_time(rockpool_process_resident_bytes[1h] offset 1h) > 16 * 1024 * 1024
          and
          min_over_time(rockpool_process_resident_bytes[1h] offset 1h)
            - min_over_time(rockpool_process_resident_bytes[1h] offset 2h) > 16 * 1024 * 1024
          and
          time() - rockpool_process_start_time_seconds > 4 * 3600
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Process {{ $labels.pid }} on {{ $labels.instance }} grows by {{ $value | humanize1024 }}B an hour.
          description: Its lowest RSS has risen for three hours. `rockpool report` shows which part of it grows.

      - alert: RockpoolFragmentation
        expr: |
          sum without (part) (rockpool_process_memory_bytes{part="free_in_pools"})
            / sum without (part) (rockpool_process_memory_bytes{part=~"free_in_pools|live_malloc"}) > 0.4
          and
          sum without (part) (rockpool_process_memory_bytes{part="free_in_pools"}) > 128 * 1024 * 1024
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The pools of process {{ $labels.pid }} on {{ $labels.instance }} are {{ $value | humanizePercentage }} free.
          description: A few live blocks keep that memory from being returned. See the heap map in `rockpool report`.

      - alert: RockpoolTimeInGC
        expr: rate(rockpool_process_gc_seconds_total[10m]) > 0.15
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Process {{ $labels.pid }} on {{ $labels.instance }} spends {{ $value | humanizePercentage }} of its time in GC.
          description: "`rockpool top --sort objects` names the endpoints that allocate the most."
