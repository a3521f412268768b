{{/*
A role and its binding to the release's account.
Takes root, rules (the name of a template), and for a Role, namespace and a purpose that ends its name.
*/}}
{{- define "keelson.grant" -}}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") -}}
{{- $name := list (include "keelson.globalName" .root) .purpose | compact | join ":" -}}
{{- $metadata := dict "name" $name "labels" (include "keelson.labels" .root | fromYaml) | merge (pick . "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- include .rules .root | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "keelson.name" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
