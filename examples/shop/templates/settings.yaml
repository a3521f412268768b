{{- with .Values.settings }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
