{{- define "tailrace.rules" -}}
rules:
  # patch is for finalizers, and for the Publication and ReplicationSlot that a pipeline owns.
  - apiGroups: [tailrace.dev]
    resources: [cdcpipelines]
    verbs: [get, list, watch, patch]
  - apiGroups: [tailrace.dev]
    resources: [publications, replicationslots]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [tailrace.dev]
    resources: [cdcpipelines/status, publications/status, replicationslots/status]
    verbs: [patch]
  # list and watch ask for metadata only, to notice a rotation.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
{{- end }}
{{- $name := include "tailrace.fullname" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
{{- /* The empty namespace stands for the whole cluster. */}}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "tailrace.labels" $ | nindent 4 }}
{{ include "tailrace.rules" $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "tailrace.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
{{ include "tailrace.subjects" $ }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-leader
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-leader
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-leader}
{{ include "tailrace.subjects" . }}
