{{- define "keelson.rules.api" }}
{{- /* Requests for Clusters and registries are relayed to the hub as their callers. */}}
- apiGroups: [""]
  resources: [users, groups, serviceaccounts]
  verbs: [impersonate]
- apiGroups: [authentication.k8s.io]
  resources: ["*"]
  verbs: [impersonate]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings]
  verbs: [get, list, watch]
- apiGroups: [search.karmada.io]
  resources: [resourceregistries]
  verbs: [get, list, watch]
- apiGroups: [search.karmada.io]
  resources: [resourceregistries/status]
  verbs: [update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [extension-apiserver-authentication]
  verbs: [get, list, watch]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames:
    - v1alpha1.tunnel.keelson.dev
    - v1alpha1.cluster.karmada.io
    - v1alpha1.search.karmada.io
    - v1beta1.metrics.k8s.io
    - v1beta1.custom.metrics.k8s.io
    - v1beta2.custom.metrics.k8s.io
  verbs: [get, list, watch, patch]
{{- end }}

{{- define "keelson.rules.api.own" }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [keelson-api-cert]
  verbs: [get, list, watch, patch]
{{- /* Which replica holds each agent's tunnel. */}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, patch]
{{- end }}

{{- if include "keelson.servesApi" . }}
{{- $api := .Values.manager.api | default dict }}
{{- $service := printf "%s-api" (include "keelson.name" .) }}
{{- $labels := merge (dict "keelson.dev/api" "true") (include "keelson.labels" . | fromYaml) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $service }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector: {{- include "keelson.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: api}
{{- if not .Values.hub.secretName }}

{{- $names := list "v1alpha1.tunnel.keelson.dev" "v1alpha1.cluster.karmada.io" "v1alpha1.search.karmada.io" }}
{{- if $api.metrics }}
{{- $names = concat $names (list "v1beta1.metrics.k8s.io" "v1beta1.custom.metrics.k8s.io" "v1beta2.custom.metrics.k8s.io") }}
{{- end }}
{{- range $name := $names }}
{{- /* Helm can't take over one that exists: another server's, or the one that the hub makes for a CRD. */}}
{{- $stored := lookup "apiregistration.k8s.io/v1" "APIService" "" $name }}
{{- $owner := list (dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $stored) (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $stored) }}
{{- if or (not $stored) (deepEqual $owner (list $.Release.Namespace $.Release.Name)) }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $name }}
  labels: {{- merge (dict "kube-aggregator.kubernetes.io/automanaged" "false") $labels | toYaml | nindent 4 }}
spec:
  group: {{ splitList "." $name | rest | join "." }}
  version: {{ splitList "." $name | first }}
  groupPriorityMinimum: {{ ternary 2000 100 (hasSuffix "karmada.io" $name) }}
  versionPriority: 200
  service: {namespace: {{ $.Release.Namespace | quote }}, name: {{ $service }}, port: 443}
{{- end }}
{{- end }}

{{- if .Values.rbac.create }}
{{- include "keelson.grant" (dict "root" . "rules" "keelson.rules.api" "purpose" "api") }}
{{- include "keelson.grant" (dict "root" . "rules" "keelson.rules.api.own" "namespace" (include "keelson.systemNamespace" .) "purpose" "api") }}
{{- $tunnel := dict "group" "tunnel.keelson.dev" "resource" "tunnels/proxy" "verb" "get" "kind" "Group" "subjects" (list "system:karmada:agents") }}
{{- $proxy := dict "group" "cluster.karmada.io" "resource" "clusters/proxy" "verb" "*" "kind" "User" "subjects" $api.admins }}
{{- range $purpose, $grant := dict "tunnel" $tunnel "proxy" $proxy }}
{{- if $grant.subjects }}
{{- $name := printf "%s:%s" (include "keelson.globalName" $) $purpose }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
rules:
  - apiGroups: [{{ $grant.group }}]
    resources: [{{ $grant.resource }}]
    verbs: [{{ quote $grant.verb }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
subjects:
  {{- range $grant.subjects }}
  - {apiGroup: rbac.authorization.k8s.io, kind: {{ $grant.kind }}, name: {{ quote . }}}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
