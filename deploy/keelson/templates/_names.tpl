{{/* What every object's name starts with. It leaves room for a suffix. */}}
{{- define "keelson.name" -}}
{{- $name := ternary .Release.Name (printf "%s-keelson" .Release.Name) (contains "keelson" .Release.Name) -}}
{{- $name | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{/* The name of an object outside the release's namespace, where releases of one name could meet. */}}
{{- define "keelson.globalName" -}}
{{ include "keelson.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "keelson.selector" -}}
app.kubernetes.io/name: keelson
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: {{ .Values.role }}
{{- end }}

{{- define "keelson.labels" -}}
{{ include "keelson.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "keelson.metadata" -}}
name: {{ include "keelson.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "keelson.labels" . | nindent 2 }}
{{- end }}

{{- define "keelson.systemNamespace" -}}
{{ .Values.manager.systemNamespace | default .Release.Namespace }}
{{- end }}

{{/* Each of these is "true" or empty. */}}
{{- define "keelson.servesAdmission" -}}
{{ if and (eq .Values.role "manager") .Values.manager.admission.enabled }}true{{ end }}
{{- end }}

{{- /* `helm template` sees no cluster, and so can't tell a new release from an old one. */}}
{{- define "keelson.servesApi" -}}
{{- $enabled := (.Values.manager.api | default dict).enabled -}}
{{- if kindIs "invalid" $enabled -}}
{{- $isNew := and .Release.IsInstall .Values.rbac.create (not .Values.hub.secretName) (lookup "v1" "ServiceAccount" .Release.Namespace "" | empty | not) -}}
{{- $enabled = or $isNew (lookup "v1" "Service" .Release.Namespace (printf "%s-api" (include "keelson.name" .))) -}}
{{- end -}}
{{ if and (eq .Values.role "manager") $enabled }}true{{ end }}
{{- end }}

{{- define "keelson.opensTunnel" -}}
{{ if has .Values.agent.tunnel (list "full" "read-only") }}true{{ end }}
{{- end }}

{{- define "keelson.usesThisCluster" -}}
{{ if or (eq .Values.role "agent") (not .Values.hub.secretName) }}true{{ end }}
{{- end }}

{{- define "keelson.servesUi" -}}
{{- if and (eq .Values.role "manager") (.Values.manager.ui).enabled }}true{{ end }}
{{- end }}
