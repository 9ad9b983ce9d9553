{{- $monitors := .Values.monitoring.podMonitors }}
{{- if $monitors.enabled }}
{{- range $component := list "operator" "worker" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "tailrace.fullname" $ }}-{{ $component }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (dict) $monitors.labels (include "tailrace.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- if eq $component "operator" }}
  selector:
    matchLabels:
      {{- include "tailrace.selectorLabels" $ | nindent 6 }}
  {{- else }}
  selector:
    matchLabels:
      {{- include "tailrace.workerSelectorLabels" $ | nindent 6 }}
  namespaceSelector:
    {{- if $.Values.watchNamespaces }}
    matchNames: {{ toJson $.Values.watchNamespaces }}
    {{- else }}
    any: true
    {{- end }}
  {{- end }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: {{ $monitors.interval | quote }}
      # A series' namespace is its resource's, not the operator's.
      honorLabels: true
{{- end }}
{{- end }}
