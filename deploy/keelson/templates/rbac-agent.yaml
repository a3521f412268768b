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
{{- /* The estimator's quotas, the descheduler's ReplicaSets, and the endpoints of shared Services. */}}
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [list]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [list]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
{{- /* What a FederatedHPA goes by. */}}
{{- range .Values.rbac.kinds }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{- range .resources }}
    - {{ printf "%s/scale" . | quote }}
    {{- end }}
  verbs: [get]
{{- end }}
- apiGroups: [metrics.k8s.io, custom.metrics.k8s.io]
  resources: ["*"]
  verbs: [get, list]
{{- /* Why a copy is unhealthy. */}}
- apiGroups: [""]
  resources: [events]
  verbs: [list]
{{- if include "keelson.opensTunnel" . }}
{{- /* The hub says who may be impersonated, in two roles. The agent can hand on only the rights that it has. */}}
- apiGroups: [""]
  resources: [users, groups, serviceaccounts]
  verbs: [impersonate]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings]
  verbs: [get, list, watch, create]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings]
  resourceNames: [karmada-impersonator, keelson-impersonator]
  verbs: [update, patch, delete]
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get, create]
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: [karmada-impersonator]
  verbs: [create]
{{- end }}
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
