---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: 55625c570090d792
  creationTimestamp: "2026-12-26T12:46:33Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: clusteroverridepolicies.policy.karmada.io
  resourceVersion: "2042"
  uid: 50a2005e-35ba-4e3b-8919-747aaa404f0d
spec:
  conversion:
    strategy: None
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterOverridePolicy
    listKind: ClusterOverridePolicyList
    plural: clusteroverridepolicies
    shortNames:
    - cop
    singular: clusteroverridepolicy
  scope: Cluster
  versions: [{"additionalPrinterColumns":[{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"Edits any object on its way to members, before the namespaced override policies do.","properties":{"spec":{"description":"Which objects are edited, for which clusters, and how.","properties":{"overrideRules":{"description":"Applied in order.","items":{"properties":{"overriders":{"description":"Edits, applied in this order: image, command, args, labels, annotations, field, plaintext.","properties":{"annotationsOverrider":{"items":{"description":"Edits labels or annotations. Replace and remove skip absent keys.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"value":{"additionalProperties":{"type":"string"},"type":"object"}},"required":["operator","value"],"type":"object"},"type":"array"},"argsOverrider":{"items":{"description":"Appends items to a container's command or args, or drops the equal ones.","properties":{"containerName":{"type":"string"},"operator":{"enum":["add","remove"],"type":"string"},"value":{"items":{"type":"string"},"type":"array"}},"required":["containerName","operator"],"type":"object"},"type":"array"},"commandOverrider":{"items":{"description":"Appends items to a container's command or args, or drops the equal ones.","properties":{"containerName":{"type":"string"},"operator":{"enum":["add","remove"],"type":"string"},"value":{"items":{"type":"string"},"type":"array"}},"required":["containerName","operator"],"type":"object"},"type":"array"},"fieldOverrider":{"items":{"description":"Edits a JSON or YAML document that the object holds in a string.","properties":{"fieldPath":{"description":"A JSON Pointer to the string.","type":"string"},"json":{"description":"Excludes yaml.","items":{"properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"subPath":{"description":"A JSON Pointer into the document.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","subPath"],"type":"object"},"type":"array"},"yaml":{"description":"Excludes json.","items":{"properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"subPath":{"description":"A JSON Pointer into the document.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","subPath"],"type":"object"},"type":"array"}},"required":["fieldPath"],"type":"object"},"type":"array"},"imageOverrider":{"items":{"description":"Edits one part of an image reference.","properties":{"component":{"enum":["Registry","Repository","Tag"],"type":"string"},"operator":{"enum":["add","remove","replace"],"type":"string"},"predicate":{"description":"Unset means every container of a Pod, Deployment, ReplicaSet, DaemonSet, StatefulSet or Job.","properties":{"path":{"description":"A JSON Pointer to the image.","type":"string"}},"required":["path"],"type":"object"},"value":{"type":"string"}},"required":["component","operator"],"type":"object"},"type":"array"},"labelsOverrider":{"items":{"description":"Edits labels or annotations. Replace and remove skip absent keys.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"value":{"additionalProperties":{"type":"string"},"type":"object"}},"required":["operator","value"],"type":"object"},"type":"array"},"plaintext":{"items":{"description":"One JSON Patch operation on the object.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"path":{"description":"A JSON Pointer.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","path"],"type":"object"},"type":"array"}},"type":"object"},"targetCluster":{"description":"Unset means every cluster.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"}},"required":["overriders"],"type":"object"},"type":"array"},"overriders":{"description":"With targetCluster, the older form of a single rule. Excludes overrideRules.","properties":{"annotationsOverrider":{"items":{"description":"Edits labels or annotations. Replace and remove skip absent keys.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"value":{"additionalProperties":{"type":"string"},"type":"object"}},"required":["operator","value"],"type":"object"},"type":"array"},"argsOverrider":{"items":{"description":"Appends items to a container's command or args, or drops the equal ones.","properties":{"containerName":{"type":"string"},"operator":{"enum":["add","remove"],"type":"string"},"value":{"items":{"type":"string"},"type":"array"}},"required":["containerName","operator"],"type":"object"},"type":"array"},"commandOverrider":{"items":{"description":"Appends items to a container's command or args, or drops the equal ones.","properties":{"containerName":{"type":"string"},"operator":{"enum":["add","remove"],"type":"string"},"value":{"items":{"type":"string"},"type":"array"}},"required":["containerName","operator"],"type":"object"},"type":"array"},"fieldOverrider":{"items":{"description":"Edits a JSON or YAML document that the object holds in a string.","properties":{"fieldPath":{"description":"A JSON Pointer to the string.","type":"string"},"json":{"description":"Excludes yaml.","items":{"properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"subPath":{"description":"A JSON Pointer into the document.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","subPath"],"type":"object"},"type":"array"},"yaml":{"description":"Excludes json.","items":{"properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"subPath":{"description":"A JSON Pointer into the document.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","subPath"],"type":"object"},"type":"array"}},"required":["fieldPath"],"type":"object"},"type":"array"},"imageOverrider":{"items":{"description":"Edits one part of an image reference.","properties":{"component":{"enum":["Registry","Repository","Tag"],"type":"string"},"operator":{"enum":["add","remove","replace"],"type":"string"},"predicate":{"description":"Unset means every container of a Pod, Deployment, ReplicaSet, DaemonSet, StatefulSet or Job.","properties":{"path":{"description":"A JSON Pointer to the image.","type":"string"}},"required":["path"],"type":"object"},"value":{"type":"string"}},"required":["component","operator"],"type":"object"},"type":"array"},"labelsOverrider":{"items":{"description":"Edits labels or annotations. Replace and remove skip absent keys.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"value":{"additionalProperties":{"type":"string"},"type":"object"}},"required":["operator","value"],"type":"object"},"type":"array"},"plaintext":{"items":{"description":"One JSON Patch operation on the object.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"path":{"description":"A JSON Pointer.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","path"],"type":"object"},"type":"array"}},"type":"object"},"resourceSelectors":{"description":"Empty selects every object.","items":{"description":"Selects objects of one kind.","properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"},"name":{"description":"When set, labelSelector is ignored.","type":"string"},"namespace":{"description":"Empty means the policy's own namespace, or every namespace for a cluster-scoped policy.","type":"string"}},"required":["apiVersion","kind"],"type":"object"},"type":"array"},"targetCluster":{"description":"With overriders, the older form of a single rule. Excludes overrideRules.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"}},"type":"object"}},"required":["spec"],"title":"ClusterOverridePolicy","type":"object"}},"served":true,"storage":true}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: ClusterOverridePolicy
    listKind: ClusterOverridePolicyList
    plural: clusteroverridepolicies
    shortNames:
    - cop
    singular: clusteroverridepolicy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: 11a52ba56ef1a176
  creationTimestamp: "2026-12-26T12:46:33Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: clusterpropagationpolicies.policy.karmada.io
  resourceVersion: "2029"
  uid: 762e9e8e-17b4-4a1e-81f4-9d06ff0034a5
spec:
  conversion:
    strategy: None
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterPropagationPolicy
    listKind: ClusterPropagationPolicyList
    plural: clusterpropagationpolicies
    shortNames:
    - cpp
    singular: clusterpropagationpolicy
  scope: Cluster
  versions: [{"additionalPrinterColumns":[{"jsonPath":".spec.conflictResolution","name":"Conflict-Resolution","type":"string"},{"jsonPath":".spec.priority","name":"Priority","type":"integer"},{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"Sends cluster-scoped objects, and objects of any namespace, to member clusters.","properties":{"spec":{"description":"Which objects are sent to which clusters.","properties":{"activationPreference":{"description":"With Lazy, a policy change waits for each object's next edit.","enum":["Lazy"],"type":"string"},"association":{"description":"Has no effect. Use propagateDeps.","type":"boolean"},"conflictResolution":{"default":"Abort","description":"What to do when a member already has an object of the same name.","enum":["Abort","Overwrite"],"type":"string"},"dependentOverrides":{"description":"Override policies that must exist before anything is claimed.","items":{"type":"string"},"type":"array"},"failover":{"description":"How a workload leaves a cluster that fails it.","properties":{"application":{"description":"Applies when the workload itself is unhealthy.","properties":{"decisionConditions":{"properties":{"tolerationSeconds":{"default":300,"description":"How long the workload may stay unhealthy.","format":"int32","type":"integer"}},"type":"object"},"gracePeriodSeconds":{"description":"The longest that a graceful purge waits for the new copy.","format":"int32","type":"integer"},"purgeMode":{"default":"Gracefully","description":"When the old copy is removed.","enum":["Directly","Gracefully","Never","Immediately","Graciously"],"type":"string"},"statePreservation":{"description":"Carries values from the old copy's status to labels on the new copy.","properties":{"rules":{"items":{"properties":{"aliasLabelName":{"description":"The label to set.","type":"string"},"jsonPath":{"description":"Where the value lies in the status.","type":"string"}},"required":["aliasLabelName","jsonPath"],"type":"object"},"type":"array"}},"required":["rules"],"type":"object"}},"required":["decisionConditions"],"type":"object"},"cluster":{"description":"Applies when the cluster has a NoExecute taint.","properties":{"purgeMode":{"default":"Gracefully","description":"When the old copy is removed.","enum":["Directly","Gracefully"],"type":"string"},"statePreservation":{"description":"Carries values from the old copy's status to labels on the new copy.","properties":{"rules":{"items":{"properties":{"aliasLabelName":{"description":"The label to set.","type":"string"},"jsonPath":{"description":"Where the value lies in the status.","type":"string"}},"required":["aliasLabelName","jsonPath"],"type":"object"},"type":"array"}},"required":["rules"],"type":"object"}},"type":"object"}},"type":"object"},"placement":{"description":"Empty means every cluster.","properties":{"clusterAffinities":{"description":"Groups of clusters, tried in order until one fits.","items":{"description":"A named group of clusters.","properties":{"affinityName":{"type":"string"},"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"},"overflowAffinities":{"description":"Further groups, filled in order once this one is full.","items":{"description":"Selects clusters. Every part that is set must hold.","properties":{"affinityName":{"type":"string"},"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"required":["affinityName"],"type":"object"},"type":"array"}},"required":["affinityName"],"type":"object"},"type":"array"},"clusterAffinity":{"description":"The clusters that may be chosen. Excludes clusterAffinities.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"},"clusterTolerations":{"description":"The cluster taints that are no obstacle.","items":{"description":"Permission to run despite a taint.","properties":{"effect":{"description":"Empty matches every effect.","type":"string"},"key":{"description":"Empty matches every key.","type":"string"},"operator":{"description":"Exists, or Equal (the default).","type":"string"},"tolerationSeconds":{"description":"How long a NoExecute taint is borne. Unset means for ever.","format":"int64","type":"integer"},"value":{"type":"string"}},"type":"object"},"type":"array"},"replicaScheduling":{"description":"Unset gives every chosen cluster the full count.","properties":{"replicaDivisionPreference":{"description":"Weighted (the default) follows weightPreference. Aggregated uses the fewest clusters.","enum":["Aggregated","Weighted"],"type":"string"},"replicaSchedulingType":{"default":"Divided","description":"Duplicated gives each cluster the full count. Divided shares it out.","enum":["Duplicated","Divided"],"type":"string"},"weightPreference":{"description":"Unset gives every cluster the same weight.","properties":{"dynamicWeight":{"description":"Weighs clusters by their free capacity, in place of staticWeightList.","enum":["AvailableReplicas"],"type":"string"},"staticWeightList":{"description":"A cluster gets the largest weight that matches it.","items":{"properties":{"targetCluster":{"description":"Selects clusters. Every part that is set must hold.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"},"weight":{"format":"int64","minimum":1,"type":"integer"}},"required":["targetCluster","weight"],"type":"object"},"type":"array"}},"type":"object"}},"type":"object"},"spreadConstraints":{"items":{"description":"Bounds the number of groups that the chosen clusters span.","properties":{"maxGroups":{"format":"int64","type":"integer"},"minGroups":{"format":"int64","type":"integer"},"spreadByField":{"description":"Groups clusters by this field. Excludes spreadByLabel.","enum":["cluster","region","zone","provider"],"type":"string"},"spreadByLabel":{"description":"Groups clusters by this label's value.","type":"string"}},"type":"object"},"type":"array"},"workloadAffinity":{"description":"Keeps groups of workloads together, or apart.","properties":{"affinity":{"properties":{"groupByLabelKey":{"description":"Templates with the same value of this label form a group.","type":"string"}},"required":["groupByLabelKey"],"type":"object"},"antiAffinity":{"properties":{"groupByLabelKey":{"description":"Templates with the same value of this label form a group.","type":"string"}},"required":["groupByLabelKey"],"type":"object"}},"type":"object"}},"type":"object"},"preemption":{"default":"Never","description":"Whether this policy takes objects that a lower one has claimed.","enum":["Always","Never"],"type":"string"},"preserveResourcesOnDeletion":{"description":"Leave the copies in the members when they are withdrawn.","type":"boolean"},"priority":{"default":0,"description":"Among the policies that match an unclaimed object, the highest wins.","format":"int32","type":"integer"},"propagateDeps":{"description":"Also send the ConfigMaps, Secrets and other objects that a selected object needs.","type":"boolean"},"resourceSelectors":{"description":"An object is selected if any entry matches it.","items":{"description":"Selects objects of one kind.","properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"},"name":{"description":"When set, labelSelector is ignored.","type":"string"},"namespace":{"description":"Empty means the policy's own namespace, or every namespace for a cluster-scoped policy.","type":"string"}},"required":["apiVersion","kind"],"type":"object"},"minItems":1,"type":"array"},"schedulePriority":{"description":"Where a binding's place in the scheduling queue comes from.","properties":{"priorityClassName":{"type":"string"},"priorityClassSource":{"enum":["KubePriorityClass"],"type":"string"}},"required":["priorityClassName","priorityClassSource"],"type":"object"},"schedulerName":{"default":"default-scheduler","description":"The scheduler that places the selected objects.","type":"string"},"suspension":{"description":"Pauses creation, updates and repair in members. Deletion goes on.","properties":{"dispatching":{"description":"Pause every cluster.","type":"boolean"},"dispatchingOnClusters":{"description":"Pause only these clusters.","properties":{"clusterNames":{"items":{"type":"string"},"type":"array"}},"type":"object"}},"type":"object"}},"required":["resourceSelectors"],"type":"object"}},"required":["spec"],"title":"ClusterPropagationPolicy","type":"object"}},"served":true,"storage":true}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: ClusterPropagationPolicy
    listKind: ClusterPropagationPolicyList
    plural: clusterpropagationpolicies
    shortNames:
    - cpp
    singular: clusterpropagationpolicy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:33Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: 92233333415b981f
  creationTimestamp: "2026-12-26T12:46:34Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:34Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: clusterresourcebindings.work.karmada.io
  resourceVersion: "2050"
  uid: 65483e82-4a10-48e9-b030-83ea678f157d
spec:
  conversion:
    strategy: None
  group: work.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterResourceBinding
    listKind: ClusterResourceBindingList
    plural: clusterresourcebindings
    shortNames:
    - crb
    singular: clusterresourcebinding
  scope: Cluster
  versions: [{"additionalPrinterColumns":[{"jsonPath":".status.conditions[?(@.type==\"Scheduled\")].status","name":"Scheduled","type":"string"},{"jsonPath":".status.conditions[?(@.type==\"FullyApplied\")].status","name":"FullyApplied","type":"string"},{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha2","schema":{"openAPIV3Schema":{"description":"The placement of one cluster-scoped template.","properties":{"spec":{"description":"One template, the rules that its policy gave it, and the clusters that the scheduler chose.","properties":{"clusters":{"description":"The scheduler's choice.","items":{"properties":{"name":{"type":"string"},"replicas":{"format":"int32","type":"integer"}},"required":["name"],"type":"object"},"type":"array"},"components":{"items":{"description":"One of the pod templates of a workload that has several.","properties":{"name":{"type":"string"},"replicaRequirements":{"description":"What one replica of a component needs.","properties":{"nodeClaim":{"description":"The nodes on which a replica can run.","properties":{"hardNodeAffinity":{"properties":{"nodeSelectorTerms":{"description":"A node must match one of these.","items":{"properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchFields":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"type":"array"}},"required":["nodeSelectorTerms"],"type":"object"},"nodeSelector":{"additionalProperties":{"type":"string"},"type":"object"},"tolerations":{"items":{"description":"Permission to run despite a taint.","properties":{"effect":{"description":"Empty matches every effect.","type":"string"},"key":{"description":"Empty matches every key.","type":"string"},"operator":{"description":"Exists, or Equal (the default).","type":"string"},"tolerationSeconds":{"description":"How long a NoExecute taint is borne. Unset means for ever.","format":"int64","type":"integer"},"value":{"type":"string"}},"type":"object"},"type":"array"}},"type":"object"},"priorityClassName":{"type":"string"},"resourceRequest":{"additionalProperties":{"x-kubernetes-int-or-string":true},"type":"object"}},"type":"object"},"replicas":{"format":"int32","type":"integer"}},"required":["name","replicas"],"type":"object"},"type":"array"},"conflictResolution":{"default":"Abort","enum":["Abort","Overwrite"],"type":"string"},"failover":{"description":"How a workload leaves a cluster that fails it.","properties":{"application":{"description":"Applies when the workload itself is unhealthy.","properties":{"decisionConditions":{"properties":{"tolerationSeconds":{"default":300,"description":"How long the workload may stay unhealthy.","format":"int32","type":"integer"}},"type":"object"},"gracePeriodSeconds":{"description":"The longest that a graceful purge waits for the new copy.","format":"int32","type":"integer"},"purgeMode":{"default":"Gracefully","description":"When the old copy is removed.","enum":["Directly","Gracefully","Never","Immediately","Graciously"],"type":"string"},"statePreservation":{"description":"Carries values from the old copy's status to labels on the new copy.","properties":{"rules":{"items":{"properties":{"aliasLabelName":{"description":"The label to set.","type":"string"},"jsonPath":{"description":"Where the value lies in the status.","type":"string"}},"required":["aliasLabelName","jsonPath"],"type":"object"},"type":"array"}},"required":["rules"],"type":"object"}},"required":["decisionConditions"],"type":"object"},"cluster":{"description":"Applies when the cluster has a NoExecute taint.","properties":{"purgeMode":{"default":"Gracefully","description":"When the old copy is removed.","enum":["Directly","Gracefully"],"type":"string"},"statePreservation":{"description":"Carries values from the old copy's status to labels on the new copy.","properties":{"rules":{"items":{"properties":{"aliasLabelName":{"description":"The label to set.","type":"string"},"jsonPath":{"description":"Where the value lies in the status.","type":"string"}},"required":["aliasLabelName","jsonPath"],"type":"object"},"type":"array"}},"required":["rules"],"type":"object"}},"type":"object"}},"type":"object"},"gracefulEvictionTasks":{"description":"Clusters that the template is leaving.","items":{"properties":{"clustersBeforeFailover":{"items":{"type":"string"},"type":"array"},"creationTimestamp":{"format":"date-time","type":"string"},"fromCluster":{"type":"string"},"gracePeriodSeconds":{"format":"int32","type":"integer"},"message":{"type":"string"},"preservedLabelState":{"additionalProperties":{"type":"string"},"type":"object"},"producer":{"description":"The controller that asked for the eviction.","type":"string"},"purgeMode":{"enum":["Directly","Gracefully","Never","Immediately","Graciously"],"type":"string"},"reason":{"type":"string"},"replicas":{"format":"int32","type":"integer"},"suppressDeletion":{"description":"True keeps the old copy, and false ends the task.","type":"boolean"}},"required":["fromCluster","producer","reason"],"type":"object"},"type":"array"},"placement":{"description":"How clusters are chosen, and how replicas are shared among them.","properties":{"clusterAffinities":{"description":"Groups of clusters, tried in order until one fits.","items":{"description":"A named group of clusters.","properties":{"affinityName":{"type":"string"},"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"},"overflowAffinities":{"description":"Further groups, filled in order once this one is full.","items":{"description":"Selects clusters. Every part that is set must hold.","properties":{"affinityName":{"type":"string"},"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"required":["affinityName"],"type":"object"},"type":"array"}},"required":["affinityName"],"type":"object"},"type":"array"},"clusterAffinity":{"description":"The clusters that may be chosen. Excludes clusterAffinities.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"},"clusterTolerations":{"description":"The cluster taints that are no obstacle.","items":{"description":"Permission to run despite a taint.","properties":{"effect":{"description":"Empty matches every effect.","type":"string"},"key":{"description":"Empty matches every key.","type":"string"},"operator":{"description":"Exists, or Equal (the default).","type":"string"},"tolerationSeconds":{"description":"How long a NoExecute taint is borne. Unset means for ever.","format":"int64","type":"integer"},"value":{"type":"string"}},"type":"object"},"type":"array"},"replicaScheduling":{"description":"Unset gives every chosen cluster the full count.","properties":{"replicaDivisionPreference":{"description":"Weighted (the default) follows weightPreference. Aggregated uses the fewest clusters.","enum":["Aggregated","Weighted"],"type":"string"},"replicaSchedulingType":{"default":"Divided","description":"Duplicated gives each cluster the full count. Divided shares it out.","enum":["Duplicated","Divided"],"type":"string"},"weightPreference":{"description":"Unset gives every cluster the same weight.","properties":{"dynamicWeight":{"description":"Weighs clusters by their free capacity, in place of staticWeightList.","enum":["AvailableReplicas"],"type":"string"},"staticWeightList":{"description":"A cluster gets the largest weight that matches it.","items":{"properties":{"targetCluster":{"description":"Selects clusters. Every part that is set must hold.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"},"weight":{"format":"int64","minimum":1,"type":"integer"}},"required":["targetCluster","weight"],"type":"object"},"type":"array"}},"type":"object"}},"type":"object"},"spreadConstraints":{"items":{"description":"Bounds the number of groups that the chosen clusters span.","properties":{"maxGroups":{"format":"int64","type":"integer"},"minGroups":{"format":"int64","type":"integer"},"spreadByField":{"description":"Groups clusters by this field. Excludes spreadByLabel.","enum":["cluster","region","zone","provider"],"type":"string"},"spreadByLabel":{"description":"Groups clusters by this label's value.","type":"string"}},"type":"object"},"type":"array"},"workloadAffinity":{"description":"Keeps groups of workloads together, or apart.","properties":{"affinity":{"properties":{"groupByLabelKey":{"description":"Templates with the same value of this label form a group.","type":"string"}},"required":["groupByLabelKey"],"type":"object"},"antiAffinity":{"properties":{"groupByLabelKey":{"description":"Templates with the same value of this label form a group.","type":"string"}},"required":["groupByLabelKey"],"type":"object"}},"type":"object"}},"type":"object"},"preserveResourcesOnDeletion":{"type":"boolean"},"propagateDeps":{"description":"Whether the objects that the template needs go with it.","type":"boolean"},"replicaRequirements":{"description":"What one replica needs.","properties":{"namespace":{"type":"string"},"nodeClaim":{"description":"The nodes on which a replica can run.","properties":{"hardNodeAffinity":{"properties":{"nodeSelectorTerms":{"description":"A node must match one of these.","items":{"properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchFields":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"type":"array"}},"required":["nodeSelectorTerms"],"type":"object"},"nodeSelector":{"additionalProperties":{"type":"string"},"type":"object"},"tolerations":{"items":{"description":"Permission to run despite a taint.","properties":{"effect":{"description":"Empty matches every effect.","type":"string"},"key":{"description":"Empty matches every key.","type":"string"},"operator":{"description":"Exists, or Equal (the default).","type":"string"},"tolerationSeconds":{"description":"How long a NoExecute taint is borne. Unset means for ever.","format":"int64","type":"integer"},"value":{"type":"string"}},"type":"object"},"type":"array"}},"type":"object"},"priorityClassName":{"type":"string"},"resourceRequest":{"additionalProperties":{"x-kubernetes-int-or-string":true},"type":"object"}},"type":"object"},"replicas":{"description":"The count that the template asks for.","format":"int32","type":"integer"},"requiredBy":{"description":"The bindings whose templates need this one, and where they are.","items":{"properties":{"clusters":{"items":{"properties":{"name":{"type":"string"},"replicas":{"format":"int32","type":"integer"}},"required":["name"],"type":"object"},"type":"array"},"name":{"type":"string"},"namespace":{"type":"string"}},"required":["name"],"type":"object"},"type":"array"},"rescheduleTriggeredAt":{"description":"A time after status.lastScheduledTime asks for a fresh placement.","format":"date-time","type":"string"},"resource":{"description":"The template.","properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"name":{"type":"string"},"namespace":{"type":"string"},"resourceVersion":{"description":"The template's version when the binding was last written.","type":"string"},"uid":{"type":"string"}},"required":["apiVersion","kind","name"],"type":"object"},"schedulePriority":{"properties":{"priority":{"default":0,"format":"int32","type":"integer"}},"type":"object"},"schedulerName":{"type":"string"},"suspension":{"properties":{"dispatching":{"description":"Pause every cluster.","type":"boolean"},"dispatchingOnClusters":{"description":"Pause only these clusters.","properties":{"clusterNames":{"items":{"type":"string"},"type":"array"}},"type":"object"},"scheduling":{"description":"Keep the scheduler away.","type":"boolean"}},"type":"object"},"workloadAffinityGroups":{"properties":{"affinityGroup":{"type":"string"},"antiAffinityGroup":{"type":"string"}},"type":"object"}},"required":["resource"],"type":"object"},"status":{"properties":{"aggregatedStatus":{"description":"Each cluster's report, by name.","items":{"properties":{"applied":{"type":"boolean"},"appliedMessage":{"description":"Why the copy could not be applied.","type":"string"},"clusterName":{"type":"string"},"health":{"enum":["Healthy","Unhealthy","Unknown"],"type":"string"},"status":{"description":"The part of the copy's status that is reflected to the hub.","type":"object","x-kubernetes-preserve-unknown-fields":true}},"required":["clusterName"],"type":"object"},"type":"array"},"conditions":{"description":"At most one condition of each type.","items":{"description":"One aspect of an object's state.","properties":{"lastTransitionTime":{"description":"When `status` last changed.","format":"date-time","type":"string"},"message":{"description":"The explanation for people.","type":"string"},"observedGeneration":{"description":"The generation of the object that this describes.","format":"int64","type":"integer"},"reason":{"description":"One CamelCase word for programs.","type":"string"},"status":{"enum":["True","False","Unknown"],"type":"string"},"type":{"type":"string"}},"required":["lastTransitionTime","message","reason","status","type"],"type":"object"},"type":"array"},"lastScheduledTime":{"format":"date-time","type":"string"},"schedulerObservedGeneration":{"description":"The generation that was last scheduled with success.","format":"int64","type":"integer"},"schedulerObservingAffinityName":{"description":"The entry of clusterAffinities in use.","type":"string"}},"type":"object"}},"required":["spec"],"title":"ClusterResourceBinding","type":"object"}},"served":true,"storage":true,"subresources":{"status":{}}}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: ClusterResourceBinding
    listKind: ClusterResourceBindingList
    plural: clusterresourcebindings
    shortNames:
    - crb
    singular: clusterresourcebinding
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha2
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: aac00f80c6e9c84a
  creationTimestamp: "2026-12-26T12:46:33Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:33Z"}]
  name: clusters.cluster.karmada.io
  resourceVersion: "2009"
  uid: 0e171edb-6565-43d5-b65d-83cd9e4a2b8b
spec:
  conversion:
    strategy: None
  group: cluster.karmada.io
  names:
    categories:
    - karmada-io
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    singular: cluster
  scope: Cluster
  versions: [{"additionalPrinterColumns":[{"jsonPath":".status.kubernetesVersion","name":"Version","type":"string"},{"jsonPath":".spec.syncMode","name":"Mode","type":"string"},{"jsonPath":".status.conditions[?(@.type==\"Ready\")].status","name":"Ready","type":"string"},{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"A member cluster.","properties":{"spec":{"description":"How a member is reached, and what the scheduler should know of it.","properties":{"apiEndpoint":{"description":"The member's API server.","type":"string"},"id":{"description":"The UID of the member's kube-system namespace, which tells clusters apart.","type":"string"},"impersonatorSecretRef":{"description":"A Secret on the hub with a token that may impersonate the hub's users.","properties":{"name":{"type":"string"},"namespace":{"type":"string"}},"required":["name","namespace"],"type":"object"},"insecureSkipTLSVerification":{"description":"Trust any certificate that the API server shows.","type":"boolean"},"provider":{"type":"string"},"proxyHeader":{"additionalProperties":{"type":"string"},"description":"Headers for the proxy. Several values are separated by commas.","type":"object"},"proxyURL":{"description":"A proxy through which the API server is reached.","type":"string"},"region":{"type":"string"},"resourceModels":{"description":"The grades into which nodes are sorted by their free resources.","items":{"properties":{"grade":{"format":"int64","type":"integer"},"ranges":{"items":{"properties":{"max":{"description":"Excluded.","x-kubernetes-int-or-string":true},"min":{"description":"Included.","x-kubernetes-int-or-string":true},"name":{"type":"string"}},"required":["max","min","name"],"type":"object"},"type":"array"}},"required":["grade","ranges"],"type":"object"},"type":"array"},"secretRef":{"description":"A Secret on the hub with the keys token and caBundle.","properties":{"name":{"type":"string"},"namespace":{"type":"string"}},"required":["name","namespace"],"type":"object"},"syncMode":{"description":"With Push the manager writes to the member. With Pull an agent inside it does.","enum":["Push","Pull"],"type":"string"},"taints":{"items":{"description":"Keeps away whatever doesn't tolerate it.","properties":{"effect":{"enum":["NoSchedule","PreferNoSchedule","NoExecute"],"type":"string"},"key":{"type":"string"},"timeAdded":{"description":"When the taint was added.","format":"date-time","type":"string"},"value":{"type":"string"}},"required":["effect","key"],"type":"object"},"type":"array"},"zone":{"description":"The older form of zones.","type":"string"},"zones":{"items":{"type":"string"},"type":"array"}},"required":["syncMode"],"type":"object"},"status":{"properties":{"apiEnablements":{"description":"The kinds that the member serves.","items":{"properties":{"groupVersion":{"type":"string"},"resources":{"items":{"properties":{"kind":{"type":"string"},"name":{"description":"The plural name.","type":"string"}},"required":["kind","name"],"type":"object"},"type":"array"}},"required":["groupVersion"],"type":"object"},"type":"array"},"conditions":{"description":"At most one condition of each type.","items":{"description":"One aspect of an object's state.","properties":{"lastTransitionTime":{"description":"When `status` last changed.","format":"date-time","type":"string"},"message":{"description":"The explanation for people.","type":"string"},"observedGeneration":{"description":"The generation of the object that this describes.","format":"int64","type":"integer"},"reason":{"description":"One CamelCase word for programs.","type":"string"},"status":{"enum":["True","False","Unknown"],"type":"string"},"type":{"type":"string"}},"required":["lastTransitionTime","message","reason","status","type"],"type":"object"},"type":"array"},"kubernetesVersion":{"type":"string"},"nodeSummary":{"properties":{"readyNum":{"format":"int32","type":"integer"},"totalNum":{"format":"int32","type":"integer"}},"type":"object"},"remedyActions":{"items":{"type":"string"},"type":"array"},"resourceSummary":{"properties":{"allocatable":{"additionalProperties":{"x-kubernetes-int-or-string":true},"description":"The sum over all nodes.","type":"object"},"allocatableModelings":{"items":{"description":"The number of nodes in one grade.","properties":{"count":{"format":"int64","type":"integer"},"grade":{"format":"int64","type":"integer"}},"required":["count","grade"],"type":"object"},"type":"array"},"allocated":{"additionalProperties":{"x-kubernetes-int-or-string":true},"description":"Requested by pods that have one.","type":"object"},"allocating":{"additionalProperties":{"x-kubernetes-int-or-string":true},"description":"Requested by pods that wait for a node.","type":"object"}},"type":"object"}},"type":"object"}},"required":["spec"],"title":"Cluster","type":"object"}},"served":true,"storage":true,"subresources":{"status":{}}}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    singular: cluster
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:33Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:33Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: c872ca87928a050b
  creationTimestamp: "2026-12-26T12:46:34Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:34Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: clustertaintpolicies.policy.karmada.io
  resourceVersion: "2046"
  uid: 013154e4-80c6-4968-acb0-368a2fd8b0c5
spec:
  conversion:
    strategy: None
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterTaintPolicy
    listKind: ClusterTaintPolicyList
    plural: clustertaintpolicies
    singular: clustertaintpolicy
  scope: Cluster
  versions: [{"additionalPrinterColumns":[{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"Taints clusters according to their conditions.","properties":{"spec":{"description":"Which conditions of which clusters lead to which taints.","properties":{"addOnConditions":{"description":"The taints are added when all of these hold. Empty never adds them.","items":{"description":"A test of one of a cluster's conditions. It fails if the cluster doesn't have that condition.","properties":{"conditionType":{"type":"string"},"operator":{"enum":["In","NotIn"],"type":"string"},"statusValues":{"items":{"enum":["True","False","Unknown"],"type":"string"},"type":"array"}},"required":["conditionType","operator","statusValues"],"type":"object"},"type":"array"},"removeOnConditions":{"description":"The taints are removed when all of these hold. Empty never removes them.","items":{"description":"A test of one of a cluster's conditions. It fails if the cluster doesn't have that condition.","properties":{"conditionType":{"type":"string"},"operator":{"enum":["In","NotIn"],"type":"string"},"statusValues":{"items":{"enum":["True","False","Unknown"],"type":"string"},"type":"array"}},"required":["conditionType","operator","statusValues"],"type":"object"},"type":"array"},"taints":{"description":"They outlast the policy.","items":{"description":"Two taints are the same one if their keys and effects are.","properties":{"effect":{"enum":["NoSchedule","PreferNoSchedule","NoExecute"],"type":"string"},"key":{"type":"string"},"value":{"type":"string"}},"required":["effect","key"],"type":"object"},"minItems":1,"type":"array"},"targetClusters":{"description":"Unset means every cluster.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"}},"required":["taints"],"type":"object"}},"required":["spec"],"title":"ClusterTaintPolicy","type":"object"}},"served":true,"storage":true}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: ClusterTaintPolicy
    listKind: ClusterTaintPolicyList
    plural: clustertaintpolicies
    singular: clustertaintpolicy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: 45493f17980a55ab
  creationTimestamp: "2026-12-26T12:46:33Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: overridepolicies.policy.karmada.io
  resourceVersion: "2033"
  uid: cd7d2511-c1d7-4fb9-bcae-4c5e377b2c8f
spec:
  conversion:
    strategy: None
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: OverridePolicy
    listKind: OverridePolicyList
    plural: overridepolicies
    shortNames:
    - op
    singular: overridepolicy
  scope: Namespaced
  versions: [{"additionalPrinterColumns":[{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"Edits objects of its own namespace on their way to members.","properties":{"spec":{"description":"Which objects are edited, for which clusters, and how.","properties":{"overrideRules":{"description":"Applied in order.","items":{"properties":{"overriders":{"description":"Edits, applied in this order: image, command, args, labels, annotations, field, plaintext.","properties":{"annotationsOverrider":{"items":{"description":"Edits labels or annotations. Replace and remove skip absent keys.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"value":{"additionalProperties":{"type":"string"},"type":"object"}},"required":["operator","value"],"type":"object"},"type":"array"},"argsOverrider":{"items":{"description":"Appends items to a container's command or args, or drops the equal ones.","properties":{"containerName":{"type":"string"},"operator":{"enum":["add","remove"],"type":"string"},"value":{"items":{"type":"string"},"type":"array"}},"required":["containerName","operator"],"type":"object"},"type":"array"},"commandOverrider":{"items":{"description":"Appends items to a container's command or args, or drops the equal ones.","properties":{"containerName":{"type":"string"},"operator":{"enum":["add","remove"],"type":"string"},"value":{"items":{"type":"string"},"type":"array"}},"required":["containerName","operator"],"type":"object"},"type":"array"},"fieldOverrider":{"items":{"description":"Edits a JSON or YAML document that the object holds in a string.","properties":{"fieldPath":{"description":"A JSON Pointer to the string.","type":"string"},"json":{"description":"Excludes yaml.","items":{"properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"subPath":{"description":"A JSON Pointer into the document.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","subPath"],"type":"object"},"type":"array"},"yaml":{"description":"Excludes json.","items":{"properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"subPath":{"description":"A JSON Pointer into the document.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","subPath"],"type":"object"},"type":"array"}},"required":["fieldPath"],"type":"object"},"type":"array"},"imageOverrider":{"items":{"description":"Edits one part of an image reference.","properties":{"component":{"enum":["Registry","Repository","Tag"],"type":"string"},"operator":{"enum":["add","remove","replace"],"type":"string"},"predicate":{"description":"Unset means every container of a Pod, Deployment, ReplicaSet, DaemonSet, StatefulSet or Job.","properties":{"path":{"description":"A JSON Pointer to the image.","type":"string"}},"required":["path"],"type":"object"},"value":{"type":"string"}},"required":["component","operator"],"type":"object"},"type":"array"},"labelsOverrider":{"items":{"description":"Edits labels or annotations. Replace and remove skip absent keys.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"value":{"additionalProperties":{"type":"string"},"type":"object"}},"required":["operator","value"],"type":"object"},"type":"array"},"plaintext":{"items":{"description":"One JSON Patch operation on the object.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"path":{"description":"A JSON Pointer.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","path"],"type":"object"},"type":"array"}},"type":"object"},"targetCluster":{"description":"Unset means every cluster.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"}},"required":["overriders"],"type":"object"},"type":"array"},"overriders":{"description":"With targetCluster, the older form of a single rule. Excludes overrideRules.","properties":{"annotationsOverrider":{"items":{"description":"Edits labels or annotations. Replace and remove skip absent keys.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"value":{"additionalProperties":{"type":"string"},"type":"object"}},"required":["operator","value"],"type":"object"},"type":"array"},"argsOverrider":{"items":{"description":"Appends items to a container's command or args, or drops the equal ones.","properties":{"containerName":{"type":"string"},"operator":{"enum":["add","remove"],"type":"string"},"value":{"items":{"type":"string"},"type":"array"}},"required":["containerName","operator"],"type":"object"},"type":"array"},"commandOverrider":{"items":{"description":"Appends items to a container's command or args, or drops the equal ones.","properties":{"containerName":{"type":"string"},"operator":{"enum":["add","remove"],"type":"string"},"value":{"items":{"type":"string"},"type":"array"}},"required":["containerName","operator"],"type":"object"},"type":"array"},"fieldOverrider":{"items":{"description":"Edits a JSON or YAML document that the object holds in a string.","properties":{"fieldPath":{"description":"A JSON Pointer to the string.","type":"string"},"json":{"description":"Excludes yaml.","items":{"properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"subPath":{"description":"A JSON Pointer into the document.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","subPath"],"type":"object"},"type":"array"},"yaml":{"description":"Excludes json.","items":{"properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"subPath":{"description":"A JSON Pointer into the document.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","subPath"],"type":"object"},"type":"array"}},"required":["fieldPath"],"type":"object"},"type":"array"},"imageOverrider":{"items":{"description":"Edits one part of an image reference.","properties":{"component":{"enum":["Registry","Repository","Tag"],"type":"string"},"operator":{"enum":["add","remove","replace"],"type":"string"},"predicate":{"description":"Unset means every container of a Pod, Deployment, ReplicaSet, DaemonSet, StatefulSet or Job.","properties":{"path":{"description":"A JSON Pointer to the image.","type":"string"}},"required":["path"],"type":"object"},"value":{"type":"string"}},"required":["component","operator"],"type":"object"},"type":"array"},"labelsOverrider":{"items":{"description":"Edits labels or annotations. Replace and remove skip absent keys.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"value":{"additionalProperties":{"type":"string"},"type":"object"}},"required":["operator","value"],"type":"object"},"type":"array"},"plaintext":{"items":{"description":"One JSON Patch operation on the object.","properties":{"operator":{"enum":["add","remove","replace"],"type":"string"},"path":{"description":"A JSON Pointer.","type":"string"},"value":{"x-kubernetes-preserve-unknown-fields":true}},"required":["operator","path"],"type":"object"},"type":"array"}},"type":"object"},"resourceSelectors":{"description":"Empty selects every object.","items":{"description":"Selects objects of one kind.","properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"},"name":{"description":"When set, labelSelector is ignored.","type":"string"},"namespace":{"description":"Empty means the policy's own namespace, or every namespace for a cluster-scoped policy.","type":"string"}},"required":["apiVersion","kind"],"type":"object"},"type":"array"},"targetCluster":{"description":"With overriders, the older form of a single rule. Excludes overrideRules.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"}},"type":"object"}},"required":["spec"],"title":"OverridePolicy","type":"object"}},"served":true,"storage":true}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: OverridePolicy
    listKind: OverridePolicyList
    plural: overridepolicies
    shortNames:
    - op
    singular: overridepolicy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:33Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: a5c08d8c13a1854e
  creationTimestamp: "2026-12-26T12:46:33Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: propagationpolicies.policy.karmada.io
  resourceVersion: "2037"
  uid: 91b0c013-52e5-4e0c-bd1f-5e8a9e691570
spec:
  conversion:
    strategy: None
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: PropagationPolicy
    listKind: PropagationPolicyList
    plural: propagationpolicies
    shortNames:
    - pp
    singular: propagationpolicy
  scope: Namespaced
  versions: [{"additionalPrinterColumns":[{"jsonPath":".spec.conflictResolution","name":"Conflict-Resolution","type":"string"},{"jsonPath":".spec.priority","name":"Priority","type":"integer"},{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"Sends objects of its own namespace to member clusters.","properties":{"spec":{"description":"Which objects are sent to which clusters.","properties":{"activationPreference":{"description":"With Lazy, a policy change waits for each object's next edit.","enum":["Lazy"],"type":"string"},"association":{"description":"Has no effect. Use propagateDeps.","type":"boolean"},"conflictResolution":{"default":"Abort","description":"What to do when a member already has an object of the same name.","enum":["Abort","Overwrite"],"type":"string"},"dependentOverrides":{"description":"Override policies that must exist before anything is claimed.","items":{"type":"string"},"type":"array"},"failover":{"description":"How a workload leaves a cluster that fails it.","properties":{"application":{"description":"Applies when the workload itself is unhealthy.","properties":{"decisionConditions":{"properties":{"tolerationSeconds":{"default":300,"description":"How long the workload may stay unhealthy.","format":"int32","type":"integer"}},"type":"object"},"gracePeriodSeconds":{"description":"The longest that a graceful purge waits for the new copy.","format":"int32","type":"integer"},"purgeMode":{"default":"Gracefully","description":"When the old copy is removed.","enum":["Directly","Gracefully","Never","Immediately","Graciously"],"type":"string"},"statePreservation":{"description":"Carries values from the old copy's status to labels on the new copy.","properties":{"rules":{"items":{"properties":{"aliasLabelName":{"description":"The label to set.","type":"string"},"jsonPath":{"description":"Where the value lies in the status.","type":"string"}},"required":["aliasLabelName","jsonPath"],"type":"object"},"type":"array"}},"required":["rules"],"type":"object"}},"required":["decisionConditions"],"type":"object"},"cluster":{"description":"Applies when the cluster has a NoExecute taint.","properties":{"purgeMode":{"default":"Gracefully","description":"When the old copy is removed.","enum":["Directly","Gracefully"],"type":"string"},"statePreservation":{"description":"Carries values from the old copy's status to labels on the new copy.","properties":{"rules":{"items":{"properties":{"aliasLabelName":{"description":"The label to set.","type":"string"},"jsonPath":{"description":"Where the value lies in the status.","type":"string"}},"required":["aliasLabelName","jsonPath"],"type":"object"},"type":"array"}},"required":["rules"],"type":"object"}},"type":"object"}},"type":"object"},"placement":{"description":"Empty means every cluster.","properties":{"clusterAffinities":{"description":"Groups of clusters, tried in order until one fits.","items":{"description":"A named group of clusters.","properties":{"affinityName":{"type":"string"},"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"},"overflowAffinities":{"description":"Further groups, filled in order once this one is full.","items":{"description":"Selects clusters. Every part that is set must hold.","properties":{"affinityName":{"type":"string"},"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"required":["affinityName"],"type":"object"},"type":"array"}},"required":["affinityName"],"type":"object"},"type":"array"},"clusterAffinity":{"description":"The clusters that may be chosen. Excludes clusterAffinities.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"},"clusterTolerations":{"description":"The cluster taints that are no obstacle.","items":{"description":"Permission to run despite a taint.","properties":{"effect":{"description":"Empty matches every effect.","type":"string"},"key":{"description":"Empty matches every key.","type":"string"},"operator":{"description":"Exists, or Equal (the default).","type":"string"},"tolerationSeconds":{"description":"How long a NoExecute taint is borne. Unset means for ever.","format":"int64","type":"integer"},"value":{"type":"string"}},"type":"object"},"type":"array"},"replicaScheduling":{"description":"Unset gives every chosen cluster the full count.","properties":{"replicaDivisionPreference":{"description":"Weighted (the default) follows weightPreference. Aggregated uses the fewest clusters.","enum":["Aggregated","Weighted"],"type":"string"},"replicaSchedulingType":{"default":"Divided","description":"Duplicated gives each cluster the full count. Divided shares it out.","enum":["Duplicated","Divided"],"type":"string"},"weightPreference":{"description":"Unset gives every cluster the same weight.","properties":{"dynamicWeight":{"description":"Weighs clusters by their free capacity, in place of staticWeightList.","enum":["AvailableReplicas"],"type":"string"},"staticWeightList":{"description":"A cluster gets the largest weight that matches it.","items":{"properties":{"targetCluster":{"description":"Selects clusters. Every part that is set must hold.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"},"weight":{"format":"int64","minimum":1,"type":"integer"}},"required":["targetCluster","weight"],"type":"object"},"type":"array"}},"type":"object"}},"type":"object"},"spreadConstraints":{"items":{"description":"Bounds the number of groups that the chosen clusters span.","properties":{"maxGroups":{"format":"int64","type":"integer"},"minGroups":{"format":"int64","type":"integer"},"spreadByField":{"description":"Groups clusters by this field. Excludes spreadByLabel.","enum":["cluster","region","zone","provider"],"type":"string"},"spreadByLabel":{"description":"Groups clusters by this label's value.","type":"string"}},"type":"object"},"type":"array"},"workloadAffinity":{"description":"Keeps groups of workloads together, or apart.","properties":{"affinity":{"properties":{"groupByLabelKey":{"description":"Templates with the same value of this label form a group.","type":"string"}},"required":["groupByLabelKey"],"type":"object"},"antiAffinity":{"properties":{"groupByLabelKey":{"description":"Templates with the same value of this label form a group.","type":"string"}},"required":["groupByLabelKey"],"type":"object"}},"type":"object"}},"type":"object"},"preemption":{"default":"Never","description":"Whether this policy takes objects that a lower one has claimed.","enum":["Always","Never"],"type":"string"},"preserveResourcesOnDeletion":{"description":"Leave the copies in the members when they are withdrawn.","type":"boolean"},"priority":{"default":0,"description":"Among the policies that match an unclaimed object, the highest wins.","format":"int32","type":"integer"},"propagateDeps":{"description":"Also send the ConfigMaps, Secrets and other objects that a selected object needs.","type":"boolean"},"resourceSelectors":{"description":"An object is selected if any entry matches it.","items":{"description":"Selects objects of one kind.","properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"},"name":{"description":"When set, labelSelector is ignored.","type":"string"},"namespace":{"description":"Empty means the policy's own namespace, or every namespace for a cluster-scoped policy.","type":"string"}},"required":["apiVersion","kind"],"type":"object"},"minItems":1,"type":"array"},"schedulePriority":{"description":"Where a binding's place in the scheduling queue comes from.","properties":{"priorityClassName":{"type":"string"},"priorityClassSource":{"enum":["KubePriorityClass"],"type":"string"}},"required":["priorityClassName","priorityClassSource"],"type":"object"},"schedulerName":{"default":"default-scheduler","description":"The scheduler that places the selected objects.","type":"string"},"suspension":{"description":"Pauses creation, updates and repair in members. Deletion goes on.","properties":{"dispatching":{"description":"Pause every cluster.","type":"boolean"},"dispatchingOnClusters":{"description":"Pause only these clusters.","properties":{"clusterNames":{"items":{"type":"string"},"type":"array"}},"type":"object"}},"type":"object"}},"required":["resourceSelectors"],"type":"object"}},"required":["spec"],"title":"PropagationPolicy","type":"object"}},"served":true,"storage":true}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: PropagationPolicy
    listKind: PropagationPolicyList
    plural: propagationpolicies
    shortNames:
    - pp
    singular: propagationpolicy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:33Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: 5f795d887a541d25
  creationTimestamp: "2026-12-26T12:46:34Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:34Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: resourcebindings.work.karmada.io
  resourceVersion: "2051"
  uid: 64bc351e-8f2f-4781-8f30-12b4c151dde8
spec:
  conversion:
    strategy: None
  group: work.karmada.io
  names:
    categories:
    - karmada-io
    kind: ResourceBinding
    listKind: ResourceBindingList
    plural: resourcebindings
    shortNames:
    - rb
    singular: resourcebinding
  scope: Namespaced
  versions: [{"additionalPrinterColumns":[{"jsonPath":".status.conditions[?(@.type==\"Scheduled\")].status","name":"Scheduled","type":"string"},{"jsonPath":".status.conditions[?(@.type==\"FullyApplied\")].status","name":"FullyApplied","type":"string"},{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha2","schema":{"openAPIV3Schema":{"description":"The placement of one namespaced template.","properties":{"spec":{"description":"One template, the rules that its policy gave it, and the clusters that the scheduler chose.","properties":{"clusters":{"description":"The scheduler's choice.","items":{"properties":{"name":{"type":"string"},"replicas":{"format":"int32","type":"integer"}},"required":["name"],"type":"object"},"type":"array"},"components":{"items":{"description":"One of the pod templates of a workload that has several.","properties":{"name":{"type":"string"},"replicaRequirements":{"description":"What one replica of a component needs.","properties":{"nodeClaim":{"description":"The nodes on which a replica can run.","properties":{"hardNodeAffinity":{"properties":{"nodeSelectorTerms":{"description":"A node must match one of these.","items":{"properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchFields":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"type":"array"}},"required":["nodeSelectorTerms"],"type":"object"},"nodeSelector":{"additionalProperties":{"type":"string"},"type":"object"},"tolerations":{"items":{"description":"Permission to run despite a taint.","properties":{"effect":{"description":"Empty matches every effect.","type":"string"},"key":{"description":"Empty matches every key.","type":"string"},"operator":{"description":"Exists, or Equal (the default).","type":"string"},"tolerationSeconds":{"description":"How long a NoExecute taint is borne. Unset means for ever.","format":"int64","type":"integer"},"value":{"type":"string"}},"type":"object"},"type":"array"}},"type":"object"},"priorityClassName":{"type":"string"},"resourceRequest":{"additionalProperties":{"x-kubernetes-int-or-string":true},"type":"object"}},"type":"object"},"replicas":{"format":"int32","type":"integer"}},"required":["name","replicas"],"type":"object"},"type":"array"},"conflictResolution":{"default":"Abort","enum":["Abort","Overwrite"],"type":"string"},"failover":{"description":"How a workload leaves a cluster that fails it.","properties":{"application":{"description":"Applies when the workload itself is unhealthy.","properties":{"decisionConditions":{"properties":{"tolerationSeconds":{"default":300,"description":"How long the workload may stay unhealthy.","format":"int32","type":"integer"}},"type":"object"},"gracePeriodSeconds":{"description":"The longest that a graceful purge waits for the new copy.","format":"int32","type":"integer"},"purgeMode":{"default":"Gracefully","description":"When the old copy is removed.","enum":["Directly","Gracefully","Never","Immediately","Graciously"],"type":"string"},"statePreservation":{"description":"Carries values from the old copy's status to labels on the new copy.","properties":{"rules":{"items":{"properties":{"aliasLabelName":{"description":"The label to set.","type":"string"},"jsonPath":{"description":"Where the value lies in the status.","type":"string"}},"required":["aliasLabelName","jsonPath"],"type":"object"},"type":"array"}},"required":["rules"],"type":"object"}},"required":["decisionConditions"],"type":"object"},"cluster":{"description":"Applies when the cluster has a NoExecute taint.","properties":{"purgeMode":{"default":"Gracefully","description":"When the old copy is removed.","enum":["Directly","Gracefully"],"type":"string"},"statePreservation":{"description":"Carries values from the old copy's status to labels on the new copy.","properties":{"rules":{"items":{"properties":{"aliasLabelName":{"description":"The label to set.","type":"string"},"jsonPath":{"description":"Where the value lies in the status.","type":"string"}},"required":["aliasLabelName","jsonPath"],"type":"object"},"type":"array"}},"required":["rules"],"type":"object"}},"type":"object"}},"type":"object"},"gracefulEvictionTasks":{"description":"Clusters that the template is leaving.","items":{"properties":{"clustersBeforeFailover":{"items":{"type":"string"},"type":"array"},"creationTimestamp":{"format":"date-time","type":"string"},"fromCluster":{"type":"string"},"gracePeriodSeconds":{"format":"int32","type":"integer"},"message":{"type":"string"},"preservedLabelState":{"additionalProperties":{"type":"string"},"type":"object"},"producer":{"description":"The controller that asked for the eviction.","type":"string"},"purgeMode":{"enum":["Directly","Gracefully","Never","Immediately","Graciously"],"type":"string"},"reason":{"type":"string"},"replicas":{"format":"int32","type":"integer"},"suppressDeletion":{"description":"True keeps the old copy, and false ends the task.","type":"boolean"}},"required":["fromCluster","producer","reason"],"type":"object"},"type":"array"},"placement":{"description":"How clusters are chosen, and how replicas are shared among them.","properties":{"clusterAffinities":{"description":"Groups of clusters, tried in order until one fits.","items":{"description":"A named group of clusters.","properties":{"affinityName":{"type":"string"},"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"},"overflowAffinities":{"description":"Further groups, filled in order once this one is full.","items":{"description":"Selects clusters. Every part that is set must hold.","properties":{"affinityName":{"type":"string"},"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"required":["affinityName"],"type":"object"},"type":"array"}},"required":["affinityName"],"type":"object"},"type":"array"},"clusterAffinity":{"description":"The clusters that may be chosen. Excludes clusterAffinities.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"},"clusterTolerations":{"description":"The cluster taints that are no obstacle.","items":{"description":"Permission to run despite a taint.","properties":{"effect":{"description":"Empty matches every effect.","type":"string"},"key":{"description":"Empty matches every key.","type":"string"},"operator":{"description":"Exists, or Equal (the default).","type":"string"},"tolerationSeconds":{"description":"How long a NoExecute taint is borne. Unset means for ever.","format":"int64","type":"integer"},"value":{"type":"string"}},"type":"object"},"type":"array"},"replicaScheduling":{"description":"Unset gives every chosen cluster the full count.","properties":{"replicaDivisionPreference":{"description":"Weighted (the default) follows weightPreference. Aggregated uses the fewest clusters.","enum":["Aggregated","Weighted"],"type":"string"},"replicaSchedulingType":{"default":"Divided","description":"Duplicated gives each cluster the full count. Divided shares it out.","enum":["Duplicated","Divided"],"type":"string"},"weightPreference":{"description":"Unset gives every cluster the same weight.","properties":{"dynamicWeight":{"description":"Weighs clusters by their free capacity, in place of staticWeightList.","enum":["AvailableReplicas"],"type":"string"},"staticWeightList":{"description":"A cluster gets the largest weight that matches it.","items":{"properties":{"targetCluster":{"description":"Selects clusters. Every part that is set must hold.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"},"weight":{"format":"int64","minimum":1,"type":"integer"}},"required":["targetCluster","weight"],"type":"object"},"type":"array"}},"type":"object"}},"type":"object"},"spreadConstraints":{"items":{"description":"Bounds the number of groups that the chosen clusters span.","properties":{"maxGroups":{"format":"int64","type":"integer"},"minGroups":{"format":"int64","type":"integer"},"spreadByField":{"description":"Groups clusters by this field. Excludes spreadByLabel.","enum":["cluster","region","zone","provider"],"type":"string"},"spreadByLabel":{"description":"Groups clusters by this label's value.","type":"string"}},"type":"object"},"type":"array"},"workloadAffinity":{"description":"Keeps groups of workloads together, or apart.","properties":{"affinity":{"properties":{"groupByLabelKey":{"description":"Templates with the same value of this label form a group.","type":"string"}},"required":["groupByLabelKey"],"type":"object"},"antiAffinity":{"properties":{"groupByLabelKey":{"description":"Templates with the same value of this label form a group.","type":"string"}},"required":["groupByLabelKey"],"type":"object"}},"type":"object"}},"type":"object"},"preserveResourcesOnDeletion":{"type":"boolean"},"propagateDeps":{"description":"Whether the objects that the template needs go with it.","type":"boolean"},"replicaRequirements":{"description":"What one replica needs.","properties":{"namespace":{"type":"string"},"nodeClaim":{"description":"The nodes on which a replica can run.","properties":{"hardNodeAffinity":{"properties":{"nodeSelectorTerms":{"description":"A node must match one of these.","items":{"properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchFields":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"type":"array"}},"required":["nodeSelectorTerms"],"type":"object"},"nodeSelector":{"additionalProperties":{"type":"string"},"type":"object"},"tolerations":{"items":{"description":"Permission to run despite a taint.","properties":{"effect":{"description":"Empty matches every effect.","type":"string"},"key":{"description":"Empty matches every key.","type":"string"},"operator":{"description":"Exists, or Equal (the default).","type":"string"},"tolerationSeconds":{"description":"How long a NoExecute taint is borne. Unset means for ever.","format":"int64","type":"integer"},"value":{"type":"string"}},"type":"object"},"type":"array"}},"type":"object"},"priorityClassName":{"type":"string"},"resourceRequest":{"additionalProperties":{"x-kubernetes-int-or-string":true},"type":"object"}},"type":"object"},"replicas":{"description":"The count that the template asks for.","format":"int32","type":"integer"},"requiredBy":{"description":"The bindings whose templates need this one, and where they are.","items":{"properties":{"clusters":{"items":{"properties":{"name":{"type":"string"},"replicas":{"format":"int32","type":"integer"}},"required":["name"],"type":"object"},"type":"array"},"name":{"type":"string"},"namespace":{"type":"string"}},"required":["name"],"type":"object"},"type":"array"},"rescheduleTriggeredAt":{"description":"A time after status.lastScheduledTime asks for a fresh placement.","format":"date-time","type":"string"},"resource":{"description":"The template.","properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"name":{"type":"string"},"namespace":{"type":"string"},"resourceVersion":{"description":"The template's version when the binding was last written.","type":"string"},"uid":{"type":"string"}},"required":["apiVersion","kind","name"],"type":"object"},"schedulePriority":{"properties":{"priority":{"default":0,"format":"int32","type":"integer"}},"type":"object"},"schedulerName":{"type":"string"},"suspension":{"properties":{"dispatching":{"description":"Pause every cluster.","type":"boolean"},"dispatchingOnClusters":{"description":"Pause only these clusters.","properties":{"clusterNames":{"items":{"type":"string"},"type":"array"}},"type":"object"},"scheduling":{"description":"Keep the scheduler away.","type":"boolean"}},"type":"object"},"workloadAffinityGroups":{"properties":{"affinityGroup":{"type":"string"},"antiAffinityGroup":{"type":"string"}},"type":"object"}},"required":["resource"],"type":"object"},"status":{"properties":{"aggregatedStatus":{"description":"Each cluster's report, by name.","items":{"properties":{"applied":{"type":"boolean"},"appliedMessage":{"description":"Why the copy could not be applied.","type":"string"},"clusterName":{"type":"string"},"health":{"enum":["Healthy","Unhealthy","Unknown"],"type":"string"},"status":{"description":"The part of the copy's status that is reflected to the hub.","type":"object","x-kubernetes-preserve-unknown-fields":true}},"required":["clusterName"],"type":"object"},"type":"array"},"conditions":{"description":"At most one condition of each type.","items":{"description":"One aspect of an object's state.","properties":{"lastTransitionTime":{"description":"When `status` last changed.","format":"date-time","type":"string"},"message":{"description":"The explanation for people.","type":"string"},"observedGeneration":{"description":"The generation of the object that this describes.","format":"int64","type":"integer"},"reason":{"description":"One CamelCase word for programs.","type":"string"},"status":{"enum":["True","False","Unknown"],"type":"string"},"type":{"type":"string"}},"required":["lastTransitionTime","message","reason","status","type"],"type":"object"},"type":"array"},"lastScheduledTime":{"format":"date-time","type":"string"},"schedulerObservedGeneration":{"description":"The generation that was last scheduled with success.","format":"int64","type":"integer"},"schedulerObservingAffinityName":{"description":"The entry of clusterAffinities in use.","type":"string"}},"type":"object"}},"required":["spec"],"title":"ResourceBinding","type":"object"}},"served":true,"storage":true,"subresources":{"status":{}}}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: ResourceBinding
    listKind: ResourceBindingList
    plural: resourcebindings
    shortNames:
    - rb
    singular: resourcebinding
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha2
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: 35eb4587e2722ddf
  creationTimestamp: "2026-12-26T12:46:33Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: resourceinterpretercustomizations.config.karmada.io
  resourceVersion: "2041"
  uid: 3c62fd58-9b8c-4128-8da2-2fadca032316
spec:
  conversion:
    strategy: None
  group: config.karmada.io
  names:
    categories:
    - karmada-io
    kind: ResourceInterpreterCustomization
    listKind: ResourceInterpreterCustomizationList
    plural: resourceinterpretercustomizations
    shortNames:
    - ric
    singular: resourceinterpretercustomization
  scope: Cluster
  versions: [{"additionalPrinterColumns":[{"jsonPath":".spec.target.apiVersion","name":"Target-API-Version","type":"string"},{"jsonPath":".spec.target.kind","name":"Target-Kind","type":"string"},{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"Lua scripts that interpret one kind.","properties":{"spec":{"description":"A kind, and the scripts that answer questions about it.","properties":{"customizations":{"description":"One script per operation. An operation with none is left to webhooks, and then to Keelson's own rules.","properties":{"componentResource":{"description":"Defines GetComponents(object), which returns a name, a count and the needs of each pod template.","properties":{"luaScript":{"description":"Lua 5.1 source.","type":"string"}},"required":["luaScript"],"type":"object"},"dependencyInterpretation":{"description":"Defines GetDependencies(object), which returns references to the objects that must go with it.","properties":{"luaScript":{"description":"Lua 5.1 source.","type":"string"}},"required":["luaScript"],"type":"object"},"healthInterpretation":{"description":"Defines InterpretHealth(copy), which returns a boolean.","properties":{"luaScript":{"description":"Lua 5.1 source.","type":"string"}},"required":["luaScript"],"type":"object"},"replicaResource":{"description":"Defines GetReplicas(object), which returns the count and what one replica needs.","properties":{"luaScript":{"description":"Lua 5.1 source.","type":"string"}},"required":["luaScript"],"type":"object"},"replicaRevision":{"description":"Defines ReviseReplica(object, replicas), which returns the object asking for that many.","properties":{"luaScript":{"description":"Lua 5.1 source.","type":"string"}},"required":["luaScript"],"type":"object"},"retention":{"description":"Defines Retain(desired, observed), which returns desired with the fields that belong to the member.","properties":{"luaScript":{"description":"Lua 5.1 source.","type":"string"}},"required":["luaScript"],"type":"object"},"statusAggregation":{"description":"Defines AggregateStatus(template, items), which returns the template with its new status.","properties":{"luaScript":{"description":"Lua 5.1 source.","type":"string"}},"required":["luaScript"],"type":"object"},"statusReflection":{"description":"Defines ReflectStatus(copy), which returns the part of the status that goes to the hub.","properties":{"luaScript":{"description":"Lua 5.1 source.","type":"string"}},"required":["luaScript"],"type":"object"}},"type":"object"},"target":{"description":"The kind that the scripts interpret, at one version.","properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"}},"required":["apiVersion","kind"],"type":"object"}},"required":["customizations","target"],"type":"object"}},"required":["spec"],"title":"ResourceInterpreterCustomization","type":"object"}},"served":true,"storage":true}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: ResourceInterpreterCustomization
    listKind: ResourceInterpreterCustomizationList
    plural: resourceinterpretercustomizations
    shortNames:
    - ric
    singular: resourceinterpretercustomization
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: 6a44d9a8e6492305
  creationTimestamp: "2026-12-26T12:46:34Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:34Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: resourceinterpreterwebhookconfigurations.config.karmada.io
  resourceVersion: "2048"
  uid: 7fed562e-f136-4171-ba8c-4beefd67c957
spec:
  conversion:
    strategy: None
  group: config.karmada.io
  names:
    categories:
    - karmada-io
    kind: ResourceInterpreterWebhookConfiguration
    listKind: ResourceInterpreterWebhookConfigurationList
    plural: resourceinterpreterwebhookconfigurations
    singular: resourceinterpreterwebhookconfiguration
  scope: Cluster
  versions: [{"additionalPrinterColumns":[{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"HTTPS servers that interpret kinds.","properties":{"webhooks":{"items":{"description":"One server, and what it is asked about. Where several match, the least `<configuration>/<name>` is called.","properties":{"clientConfig":{"description":"Where the server is, and who vouches for it.","properties":{"caBundle":{"description":"PEM certificates, in base64. With none, the system's roots are trusted.","format":"byte","type":"string"},"service":{"description":"A Service on the hub, whose address is found without DNS. The server's certificate must be for\n`<name>.<namespace>.svc`.","properties":{"name":{"type":"string"},"namespace":{"type":"string"},"path":{"type":"string"},"port":{"description":"One of the Service's ports. The default is 443.","format":"int32","type":"integer"}},"required":["name","namespace"],"type":"object"},"url":{"description":"An https URL with no user, query or fragment. It is ignored when there is a service.","type":"string"}},"type":"object"},"interpreterContextVersions":{"description":"The versions of ResourceInterpreterContext that the server reads. It must list v1alpha1.","items":{"type":"string"},"type":"array"},"name":{"description":"A qualified name, such as widgets.example.com.","type":"string"},"rules":{"description":"The webhook is called when any of these matches.","items":{"description":"Matches when each of its lists holds the value, or an asterisk.","properties":{"apiGroups":{"description":"The core group is the empty string.","items":{"type":"string"},"type":"array"},"apiVersions":{"items":{"type":"string"},"type":"array"},"kinds":{"items":{"type":"string"},"type":"array"},"operations":{"description":"InterpretReplica, InterpretComponent, ReviseReplica, Retain, InterpretStatus, InterpretHealth, AggregateStatus\nor InterpretDependency.","items":{"type":"string"},"type":"array"}},"required":["apiGroups","apiVersions","kinds","operations"],"type":"object"},"type":"array"},"timeoutSeconds":{"description":"From 1 to 30. The default is 30.","format":"int32","type":"integer"}},"required":["clientConfig","interpreterContextVersions","name"],"type":"object"},"type":"array"}},"required":["webhooks"],"type":"object"}},"served":true,"storage":true}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: ResourceInterpreterWebhookConfiguration
    listKind: ResourceInterpreterWebhookConfigurationList
    plural: resourceinterpreterwebhookconfigurations
    singular: resourceinterpreterwebhookconfiguration
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: cac73cb2c9f01cc0
  creationTimestamp: "2026-12-26T12:46:34Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:34Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: rolloutrevisions.keelson.dev
  resourceVersion: "2049"
  uid: 1757ec8b-2e27-4106-b507-1be6ff0a637b
spec:
  conversion:
    strategy: None
  group: keelson.dev
  names:
    kind: RolloutRevision
    listKind: RolloutRevisionList
    plural: rolloutrevisions
    singular: rolloutrevision
  scope: Namespaced
  versions: [{"additionalPrinterColumns":[{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"What clusters run while they wait for their stage, and return to in a rollback. The manager writes it.","properties":{"spec":{"description":"A template and its override policies, as they were at one time.","properties":{"overrides":{"items":{"type":"object","x-kubernetes-preserve-unknown-fields":true},"type":"array"},"sizeless":{"description":"The template's replicas are zero, and each cluster's current count takes their place.","type":"boolean"},"template":{"type":"object","x-kubernetes-preserve-unknown-fields":true}},"required":["template"],"type":"object"}},"required":["spec"],"title":"RolloutRevision","type":"object"}},"served":true,"storage":true}]
status:
  acceptedNames:
    kind: RolloutRevision
    listKind: RolloutRevisionList
    plural: rolloutrevisions
    singular: rolloutrevision
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: 3a6caac8a8a66e01
  creationTimestamp: "2026-12-26T12:46:33Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: rolloutstrategies.keelson.dev
  resourceVersion: "2038"
  uid: 9897916c-01d9-44f9-b45f-7dcfa53b2d7c
spec:
  conversion:
    strategy: None
  group: keelson.dev
  names:
    kind: RolloutStrategy
    listKind: RolloutStrategyList
    plural: rolloutstrategies
    shortNames:
    - ros
    singular: rolloutstrategy
  scope: Cluster
  versions: [{"additionalPrinterColumns":[{"jsonPath":".spec.progressDeadlineSeconds","name":"Deadline","type":"integer"},{"jsonPath":".spec.onFailure","name":"On-Failure","type":"string"},{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"Stages for the changes of each policy that names it in its keelson.dev/rollout-strategy annotation.","properties":{"spec":{"description":"The order in which clusters take a change, and what happens when it fails.","properties":{"maxFailures":{"description":"How many clusters may fail before the rollout does: a number, or a share of all its clusters. Unset means none.","minimum":0,"pattern":"^(100|[1-9]?[0-9])%$","x-kubernetes-int-or-string":true},"onFailure":{"default":"Pause","description":"Pause leaves every cluster as it is. Rollback returns them all to the revision before.","enum":["Pause","Rollback"],"type":"string"},"progressDeadlineSeconds":{"default":600,"description":"How long a cluster's new copy may be unhealthy before the cluster has failed.","format":"int32","minimum":1,"type":"integer"},"stages":{"description":"A cluster belongs to the first stage that selects it. Those that none selects go last, on the last stage's terms.","items":{"properties":{"approval":{"description":"Whether the stage waits for `keelson rollout approve` before it starts.","type":"boolean"},"clusters":{"description":"Unset means every cluster that no earlier stage has.","properties":{"clusterNames":{"description":"Empty means any name.","items":{"type":"string"},"type":"array"},"exclude":{"description":"Names that never match.","items":{"type":"string"},"type":"array"},"fieldSelector":{"description":"Selects clusters by provider, region or zone, with In or NotIn.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"}},"type":"object"},"labelSelector":{"description":"Selects by labels. Every entry must hold, so an empty selector matches everything.","properties":{"matchExpressions":{"items":{"description":"A test of one label or field.","properties":{"key":{"type":"string"},"operator":{"description":"In, NotIn, Exists or DoesNotExist.","type":"string"},"values":{"items":{"type":"string"},"type":"array"}},"required":["key","operator"],"type":"object"},"type":"array"},"matchLabels":{"additionalProperties":{"type":"string"},"type":"object"}},"type":"object"}},"type":"object"},"maxConcurrency":{"description":"How many of its clusters update or soak at once: a number, or a share of the stage. Unset means all.","minimum":0,"pattern":"^(100|[1-9]?[0-9])%$","x-kubernetes-int-or-string":true},"name":{"maxLength":63,"minLength":1,"type":"string"},"soakSeconds":{"description":"How long a cluster's new copy must stay healthy to pass.","format":"int32","minimum":0,"type":"integer"}},"required":["name"],"type":"object"},"maxItems":32,"minItems":1,"type":"array"}},"required":["stages"],"type":"object"}},"required":["spec"],"title":"RolloutStrategy","type":"object"}},"served":true,"storage":true}]
status:
  acceptedNames:
    kind: RolloutStrategy
    listKind: RolloutStrategyList
    plural: rolloutstrategies
    shortNames:
    - ros
    singular: rolloutstrategy
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2026-12-26T12:46:38Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:38Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"unknown","operation":"Update","time":"2026-12-26T12:46:38Z"}]
  name: widgets.example.com
  resourceVersion: "2311"
  uid: 709b9c83-9a90-4fe9-918d-1f4fcd4cff29
spec:
  conversion:
    strategy: None
  group: example.com
  names:
    kind: Widget
    listKind: WidgetList
    plural: widgets
    singular: widget
  scope: Namespaced
  versions: [{"name":"v1","schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}},"served":true,"storage":true,"subresources":{"status":{}}}]
status:
  acceptedNames:
    kind: Widget
    listKind: WidgetList
    plural: widgets
    singular: widget
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:38Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: 133d1c9f50f736ce
  creationTimestamp: "2026-12-26T12:46:33Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: workloadrebalancers.apps.karmada.io
  resourceVersion: "2044"
  uid: dc8cffe4-2506-4403-8e61-95d062914196
spec:
  conversion:
    strategy: None
  group: apps.karmada.io
  names:
    categories:
    - karmada-io
    kind: WorkloadRebalancer
    listKind: WorkloadRebalancerList
    plural: workloadrebalancers
    singular: workloadrebalancer
  scope: Cluster
  versions: [{"additionalPrinterColumns":[{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"A request to schedule workloads afresh.","properties":{"spec":{"description":"Which workloads are scheduled afresh, once each.","properties":{"ttlSecondsAfterFinished":{"description":"How long the rebalancer is kept once it has finished. Unset means for ever.","format":"int32","type":"integer"},"workloads":{"items":{"description":"A template.","properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"name":{"type":"string"},"namespace":{"description":"Empty for a cluster-scoped template.","type":"string"}},"required":["apiVersion","kind","name"],"type":"object"},"minItems":1,"type":"array"}},"required":["workloads"],"type":"object"},"status":{"properties":{"finishTime":{"description":"When the last workload got its result.","format":"date-time","type":"string"},"observedGeneration":{"format":"int64","type":"integer"},"observedWorkloads":{"description":"The workloads of the spec, and those that succeeded before they were removed from it.","items":{"properties":{"reason":{"description":"Why it failed.","type":"string"},"result":{"description":"Successful once the scheduler has been asked, or Failed. Its answer is the binding's Scheduled condition.","type":"string"},"workload":{"description":"A template.","properties":{"apiVersion":{"type":"string"},"kind":{"type":"string"},"name":{"type":"string"},"namespace":{"description":"Empty for a cluster-scoped template.","type":"string"}},"required":["apiVersion","kind","name"],"type":"object"}},"required":["workload"],"type":"object"},"type":"array"}},"type":"object"}},"required":["spec"],"title":"WorkloadRebalancer","type":"object"}},"served":true,"storage":true,"subresources":{"status":{}}}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: WorkloadRebalancer
    listKind: WorkloadRebalancerList
    plural: workloadrebalancers
    singular: workloadrebalancer
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    keelson.dev/crd-digest: d7528f289272b68f
  creationTimestamp: "2026-12-26T12:46:33Z"
  generation: 1
  managedFields: [{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:keelson.dev/crd-digest":{}}},"f:spec":{"f:conversion":{".":{},"f:strategy":{}},"f:group":{},"f:names":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:scope":{},"f:versions":{}}},"manager":"keelson","operation":"Update","time":"2026-12-26T12:46:33Z"},{"apiVersion":"apiextensions.k8s.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:acceptedNames":{"f:categories":{},"f:kind":{},"f:listKind":{},"f:plural":{},"f:shortNames":{},"f:singular":{}},"f:conditions":{"k:{\"type\":\"Established\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"k:{\"type\":\"NamesAccepted\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}},"manager":"kube-apiserver","operation":"Update","subresource":"status","time":"2026-12-26T12:46:34Z"}]
  name: works.work.karmada.io
  resourceVersion: "2045"
  uid: 0225abb5-402c-4c2f-bf0b-e27b8f05b938
spec:
  conversion:
    strategy: None
  group: work.karmada.io
  names:
    categories:
    - karmada-io
    kind: Work
    listKind: WorkList
    plural: works
    shortNames:
    - wk
    singular: work
  scope: Namespaced
  versions: [{"additionalPrinterColumns":[{"jsonPath":".spec.workload.manifests[*].kind","name":"Workload-Kind","type":"string"},{"jsonPath":".status.conditions[?(@.type==\"Applied\")].status","name":"Applied","type":"string"},{"jsonPath":".metadata.creationTimestamp","name":"Age","type":"date"}],"name":"v1alpha1","schema":{"openAPIV3Schema":{"description":"Manifests for one member cluster.","properties":{"spec":{"description":"The objects to keep in the cluster whose execution namespace holds the Work.","properties":{"preserveResourcesOnDeletion":{"description":"Leave the objects in the cluster when the Work is deleted.","type":"boolean"},"suspendDispatching":{"description":"Pause creation, updates and repair. Deletion goes on.","type":"boolean"},"workload":{"properties":{"manifests":{"items":{"type":"object","x-kubernetes-preserve-unknown-fields":true},"type":"array"}},"type":"object"}},"type":"object"},"status":{"properties":{"conditions":{"description":"At most one condition of each type.","items":{"description":"One aspect of an object's state.","properties":{"lastTransitionTime":{"description":"When `status` last changed.","format":"date-time","type":"string"},"message":{"description":"The explanation for people.","type":"string"},"observedGeneration":{"description":"The generation of the object that this describes.","format":"int64","type":"integer"},"reason":{"description":"One CamelCase word for programs.","type":"string"},"status":{"enum":["True","False","Unknown"],"type":"string"},"type":{"type":"string"}},"required":["lastTransitionTime","message","reason","status","type"],"type":"object"},"type":"array"},"manifestStatuses":{"items":{"properties":{"health":{"enum":["Healthy","Unhealthy","Unknown"],"type":"string"},"identifier":{"properties":{"group":{"type":"string"},"kind":{"type":"string"},"name":{"type":"string"},"namespace":{"type":"string"},"ordinal":{"description":"The manifest's position in the Work.","format":"int64","type":"integer"},"resource":{"type":"string"},"version":{"type":"string"}},"required":["kind","name","ordinal","resource","version"],"type":"object"},"status":{"description":"The part of the copy's status that is reflected to the hub.","type":"object","x-kubernetes-preserve-unknown-fields":true}},"required":["identifier"],"type":"object"},"type":"array"}},"type":"object"}},"required":["spec"],"title":"Work","type":"object"}},"served":true,"storage":true,"subresources":{"status":{}}}]
status:
  acceptedNames:
    categories:
    - karmada-io
    kind: Work
    listKind: WorkList
    plural: works
    shortNames:
    - wk
    singular: work
  conditions:
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-26T12:46:34Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1alpha1
