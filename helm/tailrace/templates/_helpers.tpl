{{- define "tailrace.fullname" -}}
{{- if contains "tailrace" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-tailrace{{ end }}
{{- end }}

{{- define "tailrace.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "tailrace.selectorLabels" -}}
app.kubernetes.io/name: tailrace
app.kubernetes.io/component: operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tailrace.workerSelectorLabels" -}}
app.kubernetes.io/name: tailrace
app.kubernetes.io/component: worker
{{- end }}

{{- define "tailrace.labels" -}}
{{ include "tailrace.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "tailrace.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "tailrace.fullname" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
