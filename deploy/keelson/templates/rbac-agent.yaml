{{- define "keelson.rules.agent" }}
{{- range .Values.rbac.kinds }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources }}
  verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, update, patch, delete]
{{- /* The member's capacity. */}}
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [list, watch]
{{- /* Why a copy is unhealthy. */}}
- apiGroups: [""]
  resources: [events]
  verbs: [list]
{{- end }}

{{- define "keelson.rules.agent.own" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [karmada-agent-{{ .Values.agent.clusterName }}]
  verbs: [get, update, patch]
{{- /* A renewed certificate is kept here. */}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [karmada-kubeconfig]
  verbs: [get, patch]
{{- end }}

{{- if and .Values.rbac.create (eq .Values.role "agent") }}
{{- include "keelson.grant" (dict "root" . "rules" "keelson.rules.agent") }}
{{- include "keelson.grant" (dict "root" . "rules" "keelson.rules.agent.own" "namespace" .Release.Namespace "purpose" "own") }}
{{- end }}
