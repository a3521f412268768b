{{- $admission := include "keelson.servesAdmission" . }}
{{- $api := include "keelson.servesApi" . }}
{{- $certificate := and $admission .Values.manager.admission.certSecretName }}
{{- $ui := include "keelson.servesUi" . }}
{{- $uiCertificate := and $ui .Values.manager.ui.certSecretName }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "keelson.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "keelson.selector" . | nindent 6 }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels: {{- merge (include "keelson.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "keelson.name" . }}
      automountServiceAccountToken: {{ not (empty (include "keelson.usesThisCluster" .)) }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: {{ .Values.role }}
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - {{ .Values.role }}
            {{- range $flag, $value := include (printf "keelson.flags.%s" .Values.role) . | fromYaml }}
            {{- if $value }}
            - {{ printf "--%s=%s" $flag $value | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 10357}
            {{- if $admission }}
            - {name: webhook, containerPort: 8443}
            {{- end }}
            {{- if $api }}
            - {name: api, containerPort: 7443}
            {{- end }}
            {{- if $ui }}
            - {name: ui, containerPort: 8765}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if and (or $admission $api) (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
          # It goes on serving until no node sends requests here.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- if or .Values.hub.secretName $certificate $uiCertificate }}
          volumeMounts:
            {{- if .Values.hub.secretName }}
            - {name: hub, mountPath: /etc/keelson/hub, readOnly: true}
            {{- end }}
            {{- if $certificate }}
            - {name: webhook, mountPath: /etc/keelson/webhook, readOnly: true}
            {{- end }}
            {{- if $uiCertificate }}
            - {name: ui, mountPath: /etc/keelson/ui, readOnly: true}
            {{- end }}
      volumes:
        {{- with $uiCertificate }}
        - name: ui
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with .Values.hub.secretName }}
        - name: hub
          secret:
            secretName: {{ quote . }}
            items:
              - {key: {{ quote $.Values.hub.secretKey }}, path: kubeconfig}
        {{- end }}
        {{- with $certificate }}
        - name: webhook
          secret:
            secretName: {{ quote . }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "keelson.selector" . | nindent 14 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
