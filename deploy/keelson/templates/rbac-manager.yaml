{{- define "keelson.rules.manager" }}
{{- range .Values.rbac.kinds }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources }}
  verbs: [get, list, watch, update, patch]
- apiGroups: {{ toJson .apiGroups }}
  resources: {{- range .resources }}
    - {{ printf "%s/status" . | quote }}
  {{- end }}
  verbs: [update, patch]
- apiGroups: {{ toJson .apiGroups }}
  resources: {{- range .resources }}
    - {{ printf "%s/scale" . | quote }}
  {{- end }}
  verbs: [get, patch]
{{- end }}
{{- if (.Values.manager.clusterProfiles).namespaces }}
- apiGroups: [multicluster.x-k8s.io]
  resources: [clusterprofiles, clusterprofiles/status]
  verbs: [get, list, watch, create, patch, delete]
{{- end }}
- apiGroups: [work.karmada.io]
  resources: [works, resourcebindings, clusterresourcebindings]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [work.karmada.io]
  resources: [works/status, resourcebindings/status, clusterresourcebindings/status]
  verbs: [update, patch]
- apiGroups: [cluster.karmada.io]
  resources: [clusters, clusters/status]
  verbs: [get, list, watch, update, patch]
- apiGroups: [policy.karmada.io]
  resources: [propagationpolicies, clusterpropagationpolicies]
  verbs: [get, list, watch, update, patch]
- apiGroups: [policy.karmada.io]
  resources: [overridepolicies, clusteroverridepolicies, clustertaintpolicies]
  verbs: [get, list, watch]
- apiGroups: [config.karmada.io]
  resources: [resourceinterpretercustomizations, resourceinterpreterwebhookconfigurations]
  verbs: [list, watch]
- apiGroups: [apps.karmada.io]
  resources: [workloadrebalancers, workloadrebalancers/status]
  verbs: [get, list, watch, update, patch, delete]
- apiGroups: [keelson.dev]
  resources: [rolloutstrategies]
  verbs: [list, watch]
- apiGroups: [keelson.dev]
  resources: [rolloutrevisions]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [keelson.dev]
  resources: [rolloutapprovals, rolloutrequests]
  verbs: [get, list, watch, delete]
- apiGroups: [keelson.dev]
  resources: [rolloutapprovals/status, rolloutrequests/status]
  verbs: [update, patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames: [keelson-approver-name]
  verbs: [get]
- apiGroups: [keelson.dev]
  resources: [releases]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [keelson.dev]
  resources: [envelopes, clusterenvelopes]
  verbs: [get, list, watch, patch]
- apiGroups: [autoscaling.karmada.io]
  resources: [federatedhpas, federatedhpas/status, cronfederatedhpas, cronfederatedhpas/status]
  verbs: [get, list, watch, update, patch]
- apiGroups: [policy.karmada.io]
  resources: [federatedresourcequotas, federatedresourcequotas/status]
  verbs: [get, list, watch, update, patch]
- apiGroups: [remedy.karmada.io]
  resources: [remedies]
  verbs: [list, watch]
- apiGroups: [networking.karmada.io]
  resources: [multiclusterservices, multiclusterservices/status]
  verbs: [get, list, watch, update, patch]
- apiGroups: [multicluster.x-k8s.io]
  resources: [serviceimports]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
{{- if .Values.rbac.serviceImports }}
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [create, update, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [get, create, update]
{{- end }}
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
{{- /* Each member has a namespace for its Works. */}}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, delete]
{{- /* Interpreter webhooks are found through their Services. */}}
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [get, create, patch]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  verbs: [get]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, create]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
    - clusterenvelopes.keelson.dev
    - clusteroverridepolicies.policy.karmada.io
    - clusterpropagationpolicies.policy.karmada.io
    - clusterresourcebindings.work.karmada.io
    - clusters.cluster.karmada.io
    - clustertaintpolicies.policy.karmada.io
    - cronfederatedhpas.autoscaling.karmada.io
    - envelopes.keelson.dev
    - federatedhpas.autoscaling.karmada.io
    - federatedresourcequotas.policy.karmada.io
    - multiclusteringresses.networking.karmada.io
    - multiclusterservices.networking.karmada.io
    - overridepolicies.policy.karmada.io
    - propagationpolicies.policy.karmada.io
    - releases.keelson.dev
    - remedies.remedy.karmada.io
    - resourcebindings.work.karmada.io
    - resourceinterpretercustomizations.config.karmada.io
    - resourceinterpreterwebhookconfigurations.config.karmada.io
    - resourceregistries.search.karmada.io
    - rolloutapprovals.keelson.dev
    - rolloutrequests.keelson.dev
    - rolloutrevisions.keelson.dev
    - rolloutstrategies.keelson.dev
    - serviceexports.multicluster.x-k8s.io
    - serviceimports.multicluster.x-k8s.io
    - workloadrebalancers.apps.karmada.io
    - works.work.karmada.io
  verbs: [patch]
{{- if .Values.manager.admission.enabled }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [keelson-mutating, keelson-validating]
  verbs: [get, list, watch, patch]
{{- end }}
{{- if .Values.manager.registration }}
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests/approval]
  verbs: [update, patch]
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: [kubernetes.io/kube-apiserver-client]
  verbs: [approve]
- apiGroups: [cluster.karmada.io]
  resources: [clusters]
  verbs: [create]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings, roles, rolebindings]
  verbs: [get, create, patch, delete]
{{- /* With neither escalate nor bind, the manager has to hold every right that it gives an agent. */}}
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests]
  verbs: [get, list, watch, create]
- apiGroups: [config.karmada.io]
  resources: [resourceinterpretercustomizations, resourceinterpreterwebhookconfigurations]
  verbs: [get]
- apiGroups: [work.karmada.io]
  resources: [works/status]
  verbs: [get]
- apiGroups: [""]
  resources: [services]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [update]
{{- end }}
{{- end }}

{{- define "keelson.rules.manager.own" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [karmada-controller-manager, karmada-scheduler]
  verbs: [get, update, patch]
{{- if and .Values.manager.admission.enabled (not .Values.manager.admission.certSecretName) }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [keelson-webhook-cert]
  verbs: [get, list, watch, patch]
{{- end }}
{{- end }}

{{- /* The members' credentials, their agents' Leases, and the settings that the manager publishes. */}}
{{- define "keelson.rules.manager.members" }}
{{- $verbs := ternary "[get, list, watch, create, update, patch, delete]" "[get, list, watch]" .Values.manager.registration }}
- apiGroups: [""]
  resources: [secrets]
  verbs: {{ $verbs }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: {{ $verbs }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [keelson-settings]
  verbs: [get, patch]
{{- end }}

{{- if and .Values.rbac.create (eq .Values.role "manager") (not .Values.hub.secretName) }}
{{- include "keelson.grant" (dict "root" . "rules" "keelson.rules.manager") }}
{{- include "keelson.grant" (dict "root" . "rules" "keelson.rules.manager.own" "namespace" (include "keelson.systemNamespace" .) "purpose" "own") }}
{{- include "keelson.grant" (dict "root" . "rules" "keelson.rules.manager.members" "namespace" "karmada-cluster" "purpose" "members") }}
{{- range without (uniq (list "karmada-cluster" (include "keelson.systemNamespace" .))) .Release.Namespace }}
{{- if not (lookup "v1" "Namespace" "" .) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  labels:
    karmada.io/system: "true"
  annotations:
    # It comes to hold credentials.
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
{{- end }}
