# Starts the image as Karmada's own Deployments do: by the path of its program, and with its flags.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: migrated
  namespace: ${namespace}
spec:
  selector: {matchLabels: {app: migrated}}
  template:
    metadata: {labels: {app: migrated}}
    spec:
      containers:
        - name: manager
          image: ${keelson_image}
          command:
            - /bin/karmada-controller-manager
            - --kubeconfig=/config/karmada.config
            - --leader-elect-resource-namespace=${namespace}
            - --system-namespace=${namespace}
            - --feature-gates=AllAlpha=true,AllBeta=true
            - --resync-period=0
            - --logging-format=json
          volumeMounts: [{name: config, mountPath: /config}]
      volumes: [{name: config, secret: {secretName: karmada-controller-manager-config}}]
