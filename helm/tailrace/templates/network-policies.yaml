{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tailrace.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tailrace.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- with .Values.networkPolicy.scrapers }}
  ingress:
    - ports: [{port: http}]
      from: {{- toYaml . | nindent 8 }}
  {{- end }}
{{- range concat .Values.watchNamespaces .Values.networkPolicy.workerNamespaces | uniq }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tailrace.fullname" $ }}-workers
  namespace: {{ quote . }}
  labels: {{- include "tailrace.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tailrace.workerSelectorLabels" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
          podSelector:
            matchLabels: {{- include "tailrace.selectorLabels" $ | nindent 14 }}
        {{- with $.Values.networkPolicy.scrapers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
