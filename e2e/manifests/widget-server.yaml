apiVersion: v1
kind: Pod
metadata: {name: widgets, namespace: default, labels: {app: widgets}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: webhook
      image: ${webhook_image}
      command: [/bin/widget_webhook, --address=0.0.0.0:8443, --cert=/tls/tls.crt, --key=/tls/tls.key]
      readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 2}
      volumeMounts: [{name: tls, mountPath: /tls}]
    - name: shell
      image: ${busybox_image}
      command: [busybox, sleep, inf]
  volumes: [{name: tls, secret: {secretName: widgets}}]
