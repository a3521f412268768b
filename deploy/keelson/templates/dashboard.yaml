{{- if and (.Values.dashboard).enabled (eq .Values.role "manager") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "keelson.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "keelson.labels" . | fromYaml) (.Values.dashboard.labels | default dict) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  keelson.json: {{ .Files.Get "dashboards/keelson.json" | toJson }}
{{- end }}
