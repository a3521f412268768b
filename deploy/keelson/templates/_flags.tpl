{{/* Each role's flags, as a map. An empty value leaves the flag out. */}}
{{- define "keelson.flags.manager" -}}
{{- $manager := .Values.manager -}}
system-namespace: {{ include "keelson.systemNamespace" . | quote }}
duplicated-status: {{ $manager.duplicatedStatus }}
{{- with $manager.maxWithdrawals }}
max-withdrawals: {{ int . | quote }}
{{- end }}
{{- if .Values.hub.secretName }}
kubeconfig: /etc/keelson/hub/kubeconfig
{{- end }}
{{- if not $manager.registration }}
controllers: "*,-agentcsrapproving"
{{- end }}
{{- if include "keelson.servesApi" . }}
api-bind-address: ":7443"
{{- end }}
{{- if include "keelson.servesUi" . }}
ui-bind-address: ":8765"
{{- if $manager.ui.certSecretName }}
ui-cert-dir: /etc/keelson/ui
{{- end }}
{{- end }}
{{- with ($manager.clusterProfiles).namespaces }}
cluster-profile-namespaces: {{ join "," . | quote }}
cluster-profile-hub-url: {{ $manager.clusterProfiles.hubURL | quote }}
{{- end }}
{{- if $manager.admission.enabled }}
webhook-bind-address: ":8443"
enabled-admission: {{ join "," $manager.admission.webhooks | quote }}
{{- if $manager.admission.certSecretName }}
webhook-cert-dir: /etc/keelson/webhook
{{- end }}
{{- end }}
{{- end }}

{{- define "keelson.flags.agent" -}}
{{- $_ := required "an agent needs hub.secretName, a Secret with the hub's kubeconfig" .Values.hub.secretName -}}
cluster-name: {{ required "an agent needs agent.clusterName" .Values.agent.clusterName | quote }}
cluster-provider: {{ .Values.agent.provider | quote }}
cluster-region: {{ .Values.agent.region | quote }}
cluster-zones: {{ join "," .Values.agent.zones | quote }}
karmada-kubeconfig: /etc/keelson/hub/kubeconfig
karmada-kubeconfig-namespace: {{ .Release.Namespace | quote }}
leader-elect-resource-namespace: {{ .Release.Namespace | quote }}
report-secrets: None
tunnel: {{ if include "keelson.opensTunnel" . }}{{ .Values.agent.tunnel }}{{ else }}"off"{{ end }}
{{- end }}
