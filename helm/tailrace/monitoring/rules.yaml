# Thresholds live in each resource's `wal` and `alerts`, so most rules follow its conditions.
groups:
  - name: tailrace
    rules:
      - alert: TailraceOperatorDown
        expr: |-
          absent(tailrace_operator_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No Tailrace operator is leading, so no WAL cap is enforced."
          runbook_url: "docs/runbook.md#the-operator-is-down"
      - alert: TailraceSlotApproachingCap
        expr: |-
          max by (namespace, name, reason) (tailrace_condition{kind="ReplicationSlot", type="WalWithinCap", status="False", reason="ApproachingCap"})
        labels: {severity: warning}
        annotations:
          summary: "The slot of {{ $labels.namespace }}/{{ $labels.name }} is past its warning level."
          runbook_url: "docs/runbook.md#approachingcap"
      - alert: TailraceSlotCapImminent
        expr: |-
          min by (namespace, name) (tailrace_slot_time_to_cap_seconds) < 1800
          and on (namespace, name) tailrace_condition{kind="ReplicationSlot", type="WalWithinCap", status="False", reason="ApproachingCap"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The slot of {{ $labels.namespace }}/{{ $labels.name }} reaches its cap in {{ $value | humanizeDuration }}."
          runbook_url: "docs/runbook.md#approachingcap"
      - alert: TailraceSlotGone
        expr: |-
          max by (namespace, name, reason) (tailrace_condition{kind="ReplicationSlot", type="WalWithinCap", status="False", reason=~"CapExceeded|SlotLost|SlotMissing"})
        labels: {severity: critical}
        annotations:
          summary: "The slot of {{ $labels.namespace }}/{{ $labels.name }} is gone, and its stream has a gap."
          runbook_url: "docs/runbook.md#{{ $labels.reason | toLower }}"
      - alert: TailraceCapUnenforceable
        expr: |-
          max by (namespace, name, reason) (tailrace_condition{kind="ReplicationSlot", type="WalWithinCap", status="False", reason="CapUnenforceable"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The cap on the slot of {{ $labels.namespace }}/{{ $labels.name }} cannot be enforced."
          runbook_url: "docs/runbook.md#capunenforceable"
      - alert: TailraceSlotUnguarded
        expr: |-
          max by (namespace, name) (tailrace_condition{kind="ReplicationSlot", type="WalWithinCap", status="Unknown"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The slot of {{ $labels.namespace }}/{{ $labels.name }} cannot be measured, so its cap is not enforced."
          runbook_url: "docs/runbook.md#notmeasured"
      - alert: TailraceSlotLagging
        expr: |-
          max by (namespace, name, reason) (tailrace_condition{kind="ReplicationSlot", type="LagWithinLimit", status="False"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The consumer of {{ $labels.namespace }}/{{ $labels.name }} is behind."
          runbook_url: "docs/runbook.md#lagtoohigh"
      - alert: TailraceSlotInactive
        expr: |-
          max by (namespace, name, reason) (tailrace_condition{kind="ReplicationSlot", type="Active", status="False"})
        labels: {severity: warning}
        annotations:
          summary: "The slot of {{ $labels.namespace }}/{{ $labels.name }} has no consumer."
          runbook_url: "docs/runbook.md#noconsumer"
      - alert: TailraceSlotHoldsBackVacuum
        expr: |-
          max by (namespace, name, reason) (tailrace_condition{kind="ReplicationSlot", type="XminAgeWithinLimit", status="False"})
        labels: {severity: critical}
        annotations:
          summary: "The slot of {{ $labels.namespace }}/{{ $labels.name }} holds back vacuum."
          runbook_url: "docs/runbook.md#xmintooold"
      - alert: TailraceFailoverNotReady
        expr: |-
          max by (namespace, name, reason) (tailrace_condition{kind="ReplicationSlot", type="FailoverReady", status="False"})
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "A failover would break the stream of {{ $labels.namespace }}/{{ $labels.name }}."
          runbook_url: "docs/runbook.md#{{ $labels.reason | toLower }}"
      # A slot that is gone has its own alert.
      - alert: TailracePipelineStalled
        expr: |-
          max by (namespace, name, reason) (tailrace_condition{kind="CdcPipeline", type="Stalled", status="True", reason!~"CapExceeded|SlotLost|SlotMissing"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Pipeline {{ $labels.namespace }}/{{ $labels.name }} needs somebody to act: {{ $labels.reason }}."
          runbook_url: "docs/runbook.md#{{ $labels.reason | toLower }}"
      # Without the reason, so that a changing one does not restart the wait.
      - alert: TailracePipelineNotReady
        expr: |-
          max by (namespace, name) (tailrace_condition{kind="CdcPipeline", type="Reconciling", status="True"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Pipeline {{ $labels.namespace }}/{{ $labels.name }} has not been ready for 5 minutes."
          runbook_url: "docs/runbook.md#finding-the-cause"
      - alert: TailraceResourceStalled
        expr: |-
          max by (kind, namespace, name, reason) (
            tailrace_condition{kind!="CdcPipeline", type="Stalled", status="True", reason!~"CapExceeded|SlotLost|SlotMissing"}
          )
          unless on (namespace, name) tailrace_condition{kind="CdcPipeline", type="Stalled", status="True"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} needs somebody to act: {{ $labels.reason }}."
          runbook_url: "docs/runbook.md#{{ $labels.reason | toLower }}"
      - alert: TailraceDeadLetters
        expr: |-
          sum by (namespace, pipeline) (increase(tailrace_worker_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Pipeline {{ $labels.namespace }}/{{ $labels.pipeline }} has set records aside as dead letters."
          runbook_url: "docs/runbook.md#deadlettered"
