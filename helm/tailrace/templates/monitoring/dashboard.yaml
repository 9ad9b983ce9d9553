{{- $dashboard := .Values.monitoring.dashboard }}
{{- if $dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tailrace.fullname" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) $dashboard.labels (include "tailrace.labels" . | fromYaml) | toYaml | nindent 4 }}
data:
  tailrace.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
