{{- /* Templates, since Helm never upgrades a chart's crds/ folder. Deleting a CRD would delete every pipeline. */}}
{{- if .Values.crds.install }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
---
{{ mergeOverwrite ($.Files.Get $path | fromYaml) (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- else }}
{{- fail "The chart's definitions/ link leads to no CRDs. Use a full checkout with symbolic links, or a packaged chart." }}
{{- end }}
{{- end }}
