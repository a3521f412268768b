//! Finds the objects related to a workload in its member: the dependencies that are promoted with it, and those that
//! are left behind.

use std::collections::BTreeSet;

use keelson_api::meta::{LabelSelector, StringMap};
use keelson_core::{
    binding::dependency,
    object::{
        Gvk, ObjectExt, ObjectId,
        meta::{self, MetaExt},
        selector::{Selectable, labels_match},
    },
    schedule::autoscaling,
    work::copy,
};
use keelson_interpreter::Dependency;
use keelson_runtime::{api::Detail, discovery::Lookup};
use keelson_state::{HubView, Snapshot};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Reader, reader::in_namespace};

/// Where Kubernetes' workloads keep a pod's metadata and spec.
const POD_TEMPLATES: [&[&str]; 2] = [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"]];

/// Kubernetes' own kinds that have dependencies.
const KINDS_WITH_DEPENDENCIES: [(&str, &str); 7] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "CronJob"),
    ("batch/v1", "Job"),
    ("v1", "Pod"),
    ("networking.k8s.io/v1", "Ingress"),
];

#[derive(Default)]
pub(super) struct Related {
    pub(super) dependencies: Vec<Value>,
    pub(super) left_behind: Vec<LeftBehind>,
    pub(super) is_autoscaled: bool,
}

#[derive(Serialize)]
pub struct LeftBehind {
    #[serde(flatten)]
    pub object: ObjectId,
    pub reason: String,
}

impl Related {
    fn leave(&mut self, object: &Value, reason: &str) {
        if !copy::is_managed(object) {
            self.left_behind.push(LeftBehind { object: ObjectId::of(object), reason: reason.into() });
        }
    }
}

pub(super) async fn find(
    member: &Reader,
    view: &Snapshot,
    workload: &Value,
    with_dependencies: bool,
) -> Result<Related, Error> {
    let mut related = Related::default();
    let id = ObjectId::of(workload);
    let others = if with_dependencies { dependencies_of_others(member, view, workload).await? } else { Vec::new() };
    for need in dependencies_of(view, workload).await? {
        let named = ObjectId {
            gvk: Gvk::new(&need.api_version, &need.kind),
            namespace: need.namespace.clone(),
            name: need.name.clone(),
        };
        let mut objects: Vec<Value> = match need.name.as_str() {
            "" => member.list(&named.gvk, in_namespace(&need.namespace), Detail::Whole).await?,
            _ => Vec::from_iter(member.get(&named).await?),
        };
        objects.retain(|object| dependency::covers(&need, &Selectable::of(object)));
        for object in objects {
            if let Some((user, _)) = others.iter().find(|(_, need)| dependency::covers(need, &Selectable::of(&object)))
            {
                related.leave(&object, &format!("{user} needs it too, and would lose it if the workload moved"));
                continue;
            }
            if let Some(reason) = reason_to_leave(view, &object) {
                related.leave(&object, reason);
            } else if !with_dependencies {
                related.leave(&object, "it is needed, and --dependencies is off");
            } else if !copy::is_managed(&object) && !related.dependencies.contains(&object) {
                related.dependencies.push(object);
            }
        }
    }
    if !id.namespace.is_empty() {
        find_referrers(member, workload, &mut related).await?;
    }
    Ok(related)
}

async fn dependencies_of(view: &Snapshot, workload: &Value) -> Result<Vec<Dependency>, Error> {
    let needs = view.interpreter().dependencies(workload).await;
    needs.map_err(|cause| Error::Dependencies { object: ObjectId::of(workload).into(), cause: cause.into() })
}

/// The dependencies of the namespace's other workloads, leaving out workloads that the hub or a controller manages.
async fn dependencies_of_others(
    member: &Reader,
    view: &Snapshot,
    workload: &Value,
) -> Result<Vec<(ObjectId, Dependency)>, Error> {
    let kinds = BTreeSet::from_iter(
        KINDS_WITH_DEPENDENCIES.map(|(version, kind)| Gvk::new(version, kind)).into_iter().chain([workload.gvk()]),
    );
    let mut all = Vec::new();
    for gvk in kinds {
        for other in member.list::<Value>(&gvk, in_namespace(workload.namespace()), Detail::Whole).await? {
            if other.uid() != workload.uid() && !copy::is_managed(&other) && meta::of(&other).controller().is_none() {
                all.extend(dependencies_of(view, &other).await?.into_iter().map(|need| (ObjectId::of(&other), need)));
            }
        }
    }
    Ok(all)
}

/// Why a dependency must not be promoted, if there is a reason.
fn reason_to_leave(view: &Snapshot, object: &Value) -> Option<&'static str> {
    Some(match object.group_kind() {
        ("", "PersistentVolumeClaim") => "it is needed, but holds this cluster's data, which a withdrawal would delete",
        ("", "ConfigMap") if object.name() == "kube-root-ca.crt" => "every cluster makes its own",
        ("", "Secret") if object["type"] == "kubernetes.io/service-account-token" => "every cluster makes its own",
        _ if meta::of(object).controller().is_some() => "it is needed, but a controller in the member makes it",
        _ if view.settings().scope.skips_object(object) => "it is needed, but is never propagated",
        _ if !matches!(view.catalog().lookup(object.api_version(), object.kind()), Lookup::Served(_)) => {
            "it is needed, but the hub lacks its kind"
        }
        _ => return None,
    })
}

/// Finds the objects that refer to the workload, such as its Services and autoscalers. The interpreter knows only what
/// the workload itself refers to.
async fn find_referrers(member: &Reader, workload: &Value, related: &mut Related) -> Result<(), Error> {
    let list = async |api_version, kind| {
        member.list::<Value>(&Gvk::new(api_version, kind), in_namespace(workload.namespace()), Detail::Whole).await
    };
    for autoscaler in list("autoscaling/v2", autoscaling::KIND).await? {
        if autoscaling::target_of(&autoscaler).same_object(&ObjectId::of(workload)) {
            related.is_autoscaled = true;
            related.leave(&autoscaler, "it scales the workload");
        }
    }
    let templates =
        POD_TEMPLATES.iter().map(|path| workload.at(path)).chain((workload.kind() == "Pod").then_some(workload));
    let Some(pod) = templates.into_iter().find(|pod| pod.is_object()) else { return Ok(()) };
    let labels = Selectable::of(pod).labels;
    let selects =
        |selector: &Value| LabelSelector::deserialize(selector).is_ok_and(|selector| labels_match(&selector, &labels));

    let mut services = list("v1", "Service").await?;
    services.retain(|service| {
        let wanted = StringMap::deserialize(&service["spec"]["selector"]).unwrap_or_default();
        !wanted.is_empty() && wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
    });
    for service in services.iter().filter(|service| !related.dependencies.contains(service)).collect::<Vec<_>>() {
        related.leave(service, "it selects the workload's pods");
    }
    for ingress in list("networking.k8s.io/v1", "Ingress").await? {
        let rules = ingress["spec"]["rules"].as_array().into_iter().flatten();
        let paths = rules.flat_map(|rule| rule["http"]["paths"].as_array()).flatten();
        let mut backends = paths.map(|path| &path["backend"]).chain([&ingress["spec"]["defaultBackend"]]);
        if backends.any(|backend| services.iter().any(|service| backend["service"]["name"] == service.name())) {
            related.leave(&ingress, "it leads to the workload's Service");
        }
    }
    for (api_version, kind, field) in
        [("policy/v1", "PodDisruptionBudget", "selector"), ("networking.k8s.io/v1", "NetworkPolicy", "podSelector")]
    {
        for object in list(api_version, kind).await?.iter().filter(|object| selects(&object["spec"][field])) {
            related.leave(object, "it selects the workload's pods");
        }
    }
    let account =
        Some(pod.str_at(&["spec", "serviceAccountName"])).filter(|name| !name.is_empty()).unwrap_or("default");
    for kind in ["RoleBinding", "ClusterRoleBinding"] {
        for grant in list("rbac.authorization.k8s.io/v1", kind).await? {
            let is_account = |subject: &Value| {
                subject["kind"] == "ServiceAccount"
                    && subject["name"] == account
                    && subject["namespace"].as_str().unwrap_or(grant.namespace()) == workload.namespace()
            };
            if grant["subjects"].as_array().into_iter().flatten().any(is_account) {
                related.leave(&grant, "it gives the workload's ServiceAccount rights");
            }
        }
    }
    Ok(())
}
