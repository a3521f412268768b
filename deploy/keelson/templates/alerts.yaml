{{- if .Values.alerts.enabled }}
{{- $name := include "keelson.name" . }}
{{- $ours := printf "{job=\"%s-metrics\",namespace=\"%s\"}" $name .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "keelson.labels" . | fromYaml) .Values.alerts.labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: keelson-{{ .Values.role }}
      rules:
        - alert: KeelsonDown
          expr: absent(karmada_build_info{{ $ours }})
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of the {{ .Values.role }} {{ .Release.Namespace }}/{{ $name }} answers, so no change is propagated.
        - alert: KeelsonMemberNotReady
          expr: max by (namespace, member_cluster) (cluster_ready_state{{ $ours }}) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The member {{ "{{ $labels.member_cluster }}" }} is not Ready. Its Cluster's conditions say why.
        - alert: KeelsonReconcilesFailing
          expr: sum by (namespace, name) (rate(workqueue_retries_total{{ $ours }}[5m])) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Something in the queue {{ "{{ $labels.name }}" }} keeps failing. The hub's Warning events name it.
        - alert: KeelsonQueueBacklog
          expr: max by (namespace, name) (workqueue_depth{{ $ours }}) > 100
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: More than 100 keys have been waiting in the queue {{ "{{ $labels.name }}" }}.
        {{- if eq .Values.role "agent" }}
        - alert: KeelsonAgentCertificateExpiring
          expr: min by (namespace) (agent_certificate_ttl_seconds{{ $ours }}) < 7 * 86400
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: The certificate of the agent of {{ .Values.agent.clusterName }} has less than a week left. Once it expires, the member has to register again.
        {{- end }}
{{- end }}
