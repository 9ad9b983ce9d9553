{{- $rules := .Values.monitoring.rules }}
{{- if $rules.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "tailrace.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) $rules.labels (include "tailrace.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "monitoring/rules.yaml"
    | replace "docs/runbook.md" $rules.runbookUrl
    | replace "tailrace_operator_leader == 1" (printf "tailrace_operator_leader{namespace=%q} == 1" .Release.Namespace)
    | nindent 2 }}
{{- end }}
