# Lets Helm 4 pass a chart through `keelson wrap`: helm install ... --post-renderer keelson-wrap
apiVersion: v1
type: postrenderer/v1
name: keelson-wrap
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: keelson
      args: [wrap]
