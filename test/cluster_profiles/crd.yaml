# The fields that Keelson writes, with the limits that the inventory API sets on them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterprofiles.multicluster.x-k8s.io}
spec:
  group: multicluster.x-k8s.io
  scope: Namespaced
  names: {kind: ClusterProfile, plural: clusterprofiles}
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [clusterManager]
              properties:
                displayName: {type: string}
                clusterManager:
                  type: object
                  required: [name]
                  x-kubernetes-validations: [{rule: self == oldSelf}]
                  properties:
                    name: {type: string, minLength: 1, maxLength: 63}
            status:
              type: object
              properties:
                version:
                  type: object
                  properties:
                    kubernetes: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string, pattern: "^[A-Za-z]+$"}
                      message: {type: string, maxLength: 32768}
                      lastTransitionTime: {type: string, format: date-time}
                properties:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, value]
                    properties:
                      name: {type: string, minLength: 1, maxLength: 253}
                      value: {type: string, minLength: 1, maxLength: 1024}
                accessProviders:
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, cluster]
                    properties:
                      name: {type: string, minLength: 1, maxLength: 253}
                      cluster:
                        type: object
                        required: [server]
                        properties:
                          server:
                            type: string
                            maxLength: 2048
                            x-kubernetes-validations: [{rule: isURL(self)}]
                          tls-server-name: {type: string, maxLength: 253}
                          certificate-authority-data: {type: string, format: byte}
                          extensions:
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys: [name]
                            items:
                              type: object
                              required: [name, extension]
                              properties:
                                name: {type: string, minLength: 1, maxLength: 253}
                                extension: {x-kubernetes-preserve-unknown-fields: true}
