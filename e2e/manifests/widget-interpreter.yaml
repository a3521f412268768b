apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterWebhookConfiguration
metadata: {name: widgets}
webhooks:
  - name: widgets.example.com
    interpreterContextVersions: [v1alpha1]
    rules: [{operations: ["*"], apiGroups: [example.com], apiVersions: [v1], kinds: [Widget]}]
    clientConfig:
      service: {namespace: default, name: widgets, port: 443}
      caBundle: ${authority}
