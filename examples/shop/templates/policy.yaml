apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: {{ .Release.Name }}
  {{- with .Values.strategy }}
  annotations:
    keelson.dev/rollout-strategy: {{ quote . }}
  {{- end }}
spec:
  resourceSelectors:
    - apiVersion: apps/v1
      kind: Deployment
      name: {{ .Release.Name }}
    - apiVersion: v1
      kind: Service
      name: {{ .Release.Name }}
    - apiVersion: v1
      kind: ConfigMap
      name: {{ .Release.Name }}
  placement:
    replicaScheduling:
      replicaSchedulingType: {{ .Values.scheduling }}
