{{- if and .Values.watchNamespaces .Values.excludeNamespaces }}
{{- fail "Set watchNamespaces or excludeNamespaces, not both." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tailrace.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 2
  # The successor is up before the leader lets go, so WAL caps go unwatched for a moment only.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "tailrace.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "tailrace.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "tailrace.fullname" . }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ include "tailrace.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - --cluster-name={{ required "Set clusterName, as in --set clusterName=prod-eu. It keeps this cluster's slots and checkpoints apart from any other's." .Values.clusterName }}
            - --lease-name={{ include "tailrace.fullname" . }}
            - --connections-per-database={{ .Values.connectionsPerDatabase }}
            - --worker-image={{ include "tailrace.image" . }}
            - --worker-pull-policy={{ .Values.image.pullPolicy }}
            - {{ print "--worker-resources=" (toJson .Values.workers.resources) | quote }}
            - --max-concurrent-upgrades={{ .Values.workers.maxConcurrentUpgrades }}
            {{- range .Values.image.pullSecrets }}
            - --worker-pull-secret={{ . }}
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- range .Values.excludeNamespaces }}
            - --exclude-namespace={{ . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: TAILRACE_LOG
              value: {{ .Values.log.level | quote }}
            - name: TAILRACE_LOG_FORMAT
              value: {{ lower .Values.log.format }}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tailrace.selectorLabels" . | nindent 14 }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "tailrace.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
spec:
  minAvailable: 1
  selector:
    matchLabels: {{- include "tailrace.selectorLabels" . | nindent 6 }}
{{- end }}
