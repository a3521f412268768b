apiVersion: v1
kind: ServiceAccount
metadata: {{- include "keelson.metadata" . | nindent 2 }}
