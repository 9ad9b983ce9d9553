{{- /* Whoever may edit a namespace can already read its Secrets, so these grant no new reach. */}}
{{- if not .Values.watchNamespaces }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tailrace.fullname" $ }}-{{ $role }}
  labels:
    {{- include "tailrace.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [tailrace.dev]
    resources: [cdcpipelines, publications, replicationslots]
    verbs: [{{ $verbs }}]
{{- end }}
{{- end }}
