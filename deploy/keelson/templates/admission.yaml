{{- if include "keelson.servesAdmission" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "keelson.name" . }}-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "keelson.labels" . | nindent 4 }}
spec:
  selector: {{- include "keelson.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
{{- with .Values.manager.admission.configurations }}
{{- if $.Values.hub.secretName }}
{{- fail "manager.admission.configurations would go into this cluster, which is not the hub: apply them to the hub" }}
{{- end }}
{{- $service := dict "name" (printf "%s-webhook" (include "keelson.name" $)) "namespace" $.Release.Namespace }}
{{- range regexSplit "(?m)^---\\s*$" . -1 }}
{{- range (fromYaml .).webhooks }}
{{- with .clientConfig.service }}
{{- if not (deepEqual (pick . "name" "namespace") $service) }}
{{- fail (printf "manager.admission.configurations call the Service %s/%s: print them with -n %s --service %s" .namespace .name $service.namespace $service.name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
---
{{- /* The manager owns each caBundle, so a blank one would conflict with it in an upgrade. */}}
{{ regexReplaceAll "(?m)^ +caBundle: (\"\"|'')\\r?\\n" . "" }}
{{- end }}
{{- end }}
