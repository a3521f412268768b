{{- if include "keelson.servesUi" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "keelson.name" . }}-ui
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "keelson.labels" . | nindent 4 }}
spec:
  selector: {{- include "keelson.selector" . | nindent 4 }}
  ports:
    {{- if .Values.manager.ui.certSecretName }}
    - {name: https, port: 443, targetPort: ui}
    {{- else }}
    - {name: http, port: 80, targetPort: ui}
    {{- end }}
{{- end }}
