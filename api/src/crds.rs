use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceColumnDefinition, CustomResourceDefinition, CustomResourceDefinitionVersion, JSONSchemaProps,
    JSONSchemaPropsOrArray,
};
use kube::CustomResourceExt;

use crate::{
    apps::WorkloadRebalancer,
    autoscaling::{CronFederatedHPA, FederatedHPA},
    cluster::Cluster,
    config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
    envelope::{ClusterEnvelope, Envelope},
    networking::{MultiClusterIngress, MultiClusterService, ServiceExport, ServiceImport},
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, ClusterTaintPolicy, OverridePolicy, PropagationPolicy},
    quota::FederatedResourceQuota,
    remedy::Remedy,
    requests::{RolloutApproval, RolloutRequest},
    rollout::RolloutRevision,
    search::ResourceRegistry,
    strategy::{Release, RolloutStrategy},
    work::{ClusterResourceBinding, ResourceBinding, Work},
};

/// A column of `kubectl get`: its heading, its type and its JSONPath.
type Column = (&'static str, &'static str, &'static str);

const AGE: Column = ("Age", "date", ".metadata.creationTimestamp");
const POLICY: &[Column] =
    &[("Conflict-Resolution", "string", ".spec.conflictResolution"), ("Priority", "integer", ".spec.priority"), AGE];
const BINDING: &[Column] = &[
    ("Scheduled", "string", r#".status.conditions[?(@.type=="Scheduled")].status"#),
    ("FullyApplied", "string", r#".status.conditions[?(@.type=="FullyApplied")].status"#),
    AGE,
];
const WORK: &[Column] = &[
    ("Workload-Kind", "string", ".spec.workload.manifests[*].kind"),
    ("Applied", "string", r#".status.conditions[?(@.type=="Applied")].status"#),
    AGE,
];
const CLUSTER: &[Column] = &[
    ("Version", "string", ".status.kubernetesVersion"),
    ("Mode", "string", ".spec.syncMode"),
    ("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#),
    AGE,
];
const CUSTOMIZATION: &[Column] =
    &[("Target-API-Version", "string", ".spec.target.apiVersion"), ("Target-Kind", "string", ".spec.target.kind"), AGE];
const STRATEGY: &[Column] =
    &[("Deadline", "integer", ".spec.progressDeadlineSeconds"), ("On-Failure", "string", ".spec.onFailure"), AGE];
const RELEASE: &[Column] =
    &[("Phase", "string", ".spec.rollout.phase"), ("Message", "string", ".spec.rollout.message"), AGE];
const TARGET_KIND: Column = ("Reference-Kind", "string", ".spec.scaleTargetRef.kind");
const TARGET_NAME: Column = ("Reference-Name", "string", ".spec.scaleTargetRef.name");
const AUTOSCALER: &[Column] = &[
    TARGET_KIND,
    TARGET_NAME,
    ("MinPods", "integer", ".spec.minReplicas"),
    ("MaxPods", "integer", ".spec.maxReplicas"),
    ("Replicas", "integer", ".status.currentReplicas"),
    AGE,
];
const QUOTA: &[Column] = &[("Overall", "string", ".status.overall"), ("Overall_Used", "string", ".status.overallUsed")];
const SHARED_SERVICE: &[Column] = &[
    ("Applied", "string", r#".status.conditions[?(@.type=="ServiceApplied")].status"#),
    ("Dispatched", "string", r#".status.conditions[?(@.type=="EndpointSliceDispatched")].status"#),
    AGE,
];
const OUTCOME: Column = ("Outcome", "string", ".status.outcome");
const APPROVAL: &[Column] =
    &[("Stage", "string", ".spec.stage"), ("Approver", "string", ".spec.approver"), OUTCOME, AGE];
const REQUEST: &[Column] = &[("Action", "string", ".spec.action"), OUTCOME, AGE];
const ENVELOPE: &[Column] =
    &[("Object-Kind", "string", ".spec.object.kind"), ("Object-Name", "string", ".spec.object.metadata.name"), AGE];

/// The definition of every kind in this crate, with its short names and printer columns.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![
        with_direct_version(describe(Cluster::crd(), &[], CLUSTER)),
        describe(PropagationPolicy::crd(), &["pp"], POLICY),
        describe(ClusterPropagationPolicy::crd(), &["cpp"], POLICY),
        describe(OverridePolicy::crd(), &["op"], &[AGE]),
        describe(ClusterOverridePolicy::crd(), &["cop"], &[AGE]),
        describe(ClusterTaintPolicy::crd(), &[], &[AGE]),
        describe(ResourceBinding::crd(), &["rb"], BINDING),
        describe(ClusterResourceBinding::crd(), &["crb"], BINDING),
        describe(Work::crd(), &["wk"], WORK),
        describe(WorkloadRebalancer::crd(), &[], &[AGE]),
        describe(FederatedHPA::crd(), &["fhpa"], AUTOSCALER),
        describe(CronFederatedHPA::crd(), &["cronfhpa"], &[TARGET_KIND, TARGET_NAME, AGE]),
        describe(FederatedResourceQuota::crd(), &[], QUOTA),
        describe(Remedy::crd(), &[], &[AGE]),
        describe(MultiClusterService::crd(), &["mcs"], SHARED_SERVICE),
        with_optional_spec(describe(MultiClusterIngress::crd(), &["mci"], &[AGE])),
        with_optional_spec(describe(ServiceExport::crd(), &["svcex"], &[AGE])),
        describe(ServiceImport::crd(), &["svcim"], &[("Type", "string", ".spec.type"), AGE]),
        describe(ResourceInterpreterCustomization::crd(), &["ric"], CUSTOMIZATION),
        describe(ResourceInterpreterWebhookConfiguration::crd(), &[], &[AGE]),
        with_direct_version(describe(ResourceRegistry::crd(), &[], &[AGE])),
        describe(RolloutStrategy::crd(), &["ros"], STRATEGY),
        describe(RolloutRevision::crd(), &[], &[AGE]),
        describe(RolloutApproval::crd(), &[], APPROVAL),
        describe(RolloutRequest::crd(), &[], REQUEST),
        describe(Release::crd(), &[], RELEASE),
        describe(Envelope::crd(), &[], ENVELOPE),
        describe(ClusterEnvelope::crd(), &[], ENVELOPE),
    ]
}

fn describe(mut crd: CustomResourceDefinition, short_names: &[&str], columns: &[Column]) -> CustomResourceDefinition {
    crd.spec.names.short_names = Some(short_names.iter().map(|&name| name.into()).collect());
    crd.spec.names.categories = crd.spec.group.ends_with("karmada.io").then(|| vec!["karmada-io".into()]);
    for version in &mut crd.spec.versions {
        let columns = columns.iter().map(|&(name, type_, json_path)| CustomResourceColumnDefinition {
            name: name.into(),
            type_: type_.into(),
            json_path: json_path.into(),
            ..Default::default()
        });
        version.additional_printer_columns = Some(columns.collect());
        version.schema.iter_mut().flat_map(|schema| &mut schema.open_api_v3_schema).for_each(forbid_null);
    }
    crd
}

fn with_optional_spec(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    let schemas = crd.spec.versions.iter_mut().filter_map(|it| it.schema.as_mut()?.open_api_v3_schema.as_mut());
    schemas.for_each(|schema| schema.required = None);
    crd
}

/// Adds the version `direct`, which shows the same objects. The hub goes on serving it by itself when an APIService leads
/// the public version to the manager.
fn with_direct_version(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    for public in crd.spec.versions.clone() {
        crd.spec.versions.push(CustomResourceDefinitionVersion { name: "direct".into(), storage: false, ..public });
    }
    crd
}

/// An `Option` here means "may be absent", as in Karmada's schemas. The server then drops a null instead of storing it.
fn forbid_null(schema: &mut JSONSchemaProps) {
    schema.nullable = None;
    schema.enum_.iter_mut().for_each(|values| values.retain(|value| !value.0.is_null()));
    schema.properties.iter_mut().flat_map(|properties| properties.values_mut()).for_each(forbid_null);
    if let Some(JSONSchemaPropsOrArray::Schema(items)) = &mut schema.items {
        forbid_null(items);
    }
}
