# Teaches Keelson what a Widget means. Every script is optional. Try them with no cluster:
#
#   keelson interpret -f customization.yaml --check
#   keelson interpret -f customization.yaml --operation reviseReplica --desired-file widget.yaml --desired-replica 2
#   keelson interpret -f customization.yaml --operation retain --desired-file widget.yaml --observed-file widget-in-member.yaml
#   keelson interpret -f customization.yaml --operation aggregateStatus --desired-file widget.yaml --status-file statuses.yaml
apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterCustomization
metadata:
  name: widgets
spec:
  target:
    apiVersion: example.com/v1
    kind: Widget
  customizations:
    replicaResource:
      luaScript: |
        local kube = require("kube")

        function GetReplicas(widget)
          local cpu = kube.resourceAdd(widget.spec.cpu, "100m") -- Each replica has a sidecar.
          return widget.spec.size, { resourceRequest = { cpu = cpu } }
        end
    componentResource:
      luaScript: |
        function GetComponents(widget)
          return { { name = "workers", replicas = widget.spec.size } }
        end
    replicaRevision:
      luaScript: |
        function ReviseReplica(widget, share)
          widget.spec.size = share
          return widget
        end
    retention:
      luaScript: |
        -- The member's own controller picks the shard.
        function Retain(desired, observed)
          desired.spec.shard = observed.spec.shard
          return desired
        end
    statusReflection:
      luaScript: |
        function ReflectStatus(copy)
          return { up = copy.status and copy.status.up }
        end
    healthInterpretation:
      luaScript: |
        function InterpretHealth(copy)
          return copy.status ~= nil and copy.status.up == copy.spec.size
        end
    statusAggregation:
      luaScript: |
        function AggregateStatus(widget, items)
          local up = 0
          for _, item in ipairs(items or {}) do
            up = up + (item.status and item.status.up or 0)
          end
          widget.status = { up = up }
          return widget
        end
    dependencyInterpretation:
      luaScript: |
        function GetDependencies(widget)
          if widget.spec.config == nil then
            return {}
          end
          return {
            { apiVersion = "v1", kind = "ConfigMap", namespace = widget.metadata.namespace, name = widget.spec.config },
          }
        end
