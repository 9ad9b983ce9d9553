rule_files: [rules.yaml]
tests:
  - name: health, advice and a suspension raise nothing
    interval: 1m
    input_series:
      - series: 'tailrace_operator_leader{pod="a"}'
        values: 1x60
      - series: 'tailrace_condition{kind="CdcPipeline", namespace="shop", name="a", type="Ready", status="True", reason="Streaming"}'
        values: 1x60
      - series: 'tailrace_condition{kind="CdcPipeline", namespace="shop", name="b", type="Ready", status="False", reason="Suspended"}'
        values: 1x60
      - series: 'tailrace_condition{kind="CdcPipeline", namespace="shop", name="b", type="Reconciling", status="False", reason="Suspended"}'
        values: 1x60
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="a", type="WalWithinCap", status="True", reason="CapTooSmall"}'
        values: 1x60
      - series: 'tailrace_slot_time_to_cap_seconds{namespace="shop", name="a"}'
        values: 60x60
      - series: 'tailrace_worker_dead_letters_total{namespace="shop", pipeline="a"}'
        values: 3x60
    promql_expr_test:
      - eval_time: 45m
        expr: &firing count by (alertname, name) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: a handover is no outage, but a follower alone or no operator at all is
    interval: 1m
    input_series:
      - series: 'tailrace_operator_leader{pod="a"}'
        values: 1x4 stale
      - series: 'tailrace_operator_leader{pod="b"}'
        values: 0x5 1x4 0x9 stale
    promql_expr_test:
      - eval_time: 8m
        expr: *firing
        exp_samples: []
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailraceOperatorDown"}', value: 1}
      - eval_time: 40m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailraceOperatorDown"}', value: 1}

  - name: a slot warns, then pages as the forecast shortens, then pages once as gone
    interval: 1m
    input_series:
      - series: 'tailrace_operator_leader{pod="a"}'
        values: 1x60
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="a", type="WalWithinCap", status="False", reason="ApproachingCap"}'
        values: 1x29 stale
      - series: 'tailrace_slot_time_to_cap_seconds{namespace="shop", name="a"}'
        values: 2400-60x29 stale
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="a", type="WalWithinCap", status="False", reason="CapExceeded"}'
        values: _x30 1x30
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="a", type="Stalled", status="True", reason="CapExceeded"}'
        values: _x30 1x30
      - series: 'tailrace_condition{kind="CdcPipeline", namespace="shop", name="a", type="Stalled", status="True", reason="CapExceeded"}'
        values: _x30 1x30
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailraceSlotApproachingCap", name="a"}', value: 1}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailraceSlotApproachingCap", name="a"}', value: 1}
          - {labels: '{alertname="TailraceSlotCapImminent", name="a"}', value: 1}
      - eval_time: 45m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailraceSlotGone", name="a"}', value: 1}
    alert_rule_test:
      - eval_time: 45m
        alertname: TailraceSlotGone
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, name: a, reason: CapExceeded}
            exp_annotations:
              summary: "The slot of shop/a is gone, and its stream has a gap."
              runbook_url: docs/runbook.md#capexceeded

  - name: each of a slot's conditions alerts after its wait
    interval: 1m
    input_series:
      - series: 'tailrace_operator_leader{pod="a"}'
        values: 1x60
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="a", type="WalWithinCap", status="False", reason="CapUnenforceable"}'
        values: 1x60
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="b", type="WalWithinCap", status="Unknown", reason="NotMeasured"}'
        values: 1x60
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="c", type="LagWithinLimit", status="False", reason="LagTooHigh"}'
        values: 1x60
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="d", type="Active", status="False", reason="NoConsumer"}'
        values: 1x60
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="e", type="XminAgeWithinLimit", status="False", reason="XminTooOld"}'
        values: 1x60
      - series: 'tailrace_condition{kind="ReplicationSlot", namespace="shop", name="f", type="FailoverReady", status="False", reason="NotFailoverSlot"}'
        values: 1x60
    promql_expr_test:
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailraceSlotInactive", name="d"}', value: 1}
          - {labels: '{alertname="TailraceSlotHoldsBackVacuum", name="e"}', value: 1}
      - eval_time: 35m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailraceSlotInactive", name="d"}', value: 1}
          - {labels: '{alertname="TailraceSlotHoldsBackVacuum", name="e"}', value: 1}
          - {labels: '{alertname="TailraceCapUnenforceable", name="a"}', value: 1}
          - {labels: '{alertname="TailraceSlotUnguarded", name="b"}', value: 1}
          - {labels: '{alertname="TailraceSlotLagging", name="c"}', value: 1}
          - {labels: '{alertname="TailraceFailoverNotReady", name="f"}', value: 1}

  - name: a pipeline that fails for changing reasons still alerts
    interval: 1m
    input_series:
      - series: 'tailrace_operator_leader{pod="a"}'
        values: 1x60
      - series: 'tailrace_condition{kind="CdcPipeline", namespace="shop", name="a", type="Reconciling", status="True", reason="SinkUnavailable"}'
        values: 1x2 stale
      - series: 'tailrace_condition{kind="CdcPipeline", namespace="shop", name="a", type="Reconciling", status="True", reason="WorkerUnavailable"}'
        values: _x3 1x10
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailracePipelineNotReady", name="a"}', value: 1}

  - name: a stalled child alerts through its pipeline, and by itself when it has none
    interval: 1m
    input_series:
      - series: 'tailrace_operator_leader{pod="a"}'
        values: 1x60
      - series: 'tailrace_condition{kind="CdcPipeline", namespace="shop", name="a", type="Stalled", status="True", reason="GapDetected"}'
        values: 1x60
      - series: 'tailrace_condition{kind="Publication", namespace="shop", name="a", type="Stalled", status="True", reason="InvalidSpec"}'
        values: 1x60
      - series: 'tailrace_condition{kind="Publication", namespace="shop", name="b", type="Stalled", status="True", reason="InvalidSpec"}'
        values: 1x60
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailracePipelineStalled", name="a"}', value: 1}
          - {labels: '{alertname="TailraceResourceStalled", name="b"}', value: 1}
    alert_rule_test:
      - eval_time: 10m
        alertname: TailracePipelineStalled
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, name: a, reason: GapDetected}
            exp_annotations:
              summary: "Pipeline shop/a needs somebody to act: GapDetected."
              runbook_url: docs/runbook.md#gapdetected

  - name: a dead letter alerts for a while
    interval: 1m
    input_series:
      - series: 'tailrace_operator_leader{pod="a"}'
        values: 1x60
      - series: 'tailrace_worker_dead_letters_total{namespace="shop", pipeline="a"}'
        values: 0x5 1x55
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="TailraceDeadLetters"}', value: 1}
      - eval_time: 30m
        expr: *firing
        exp_samples: []
