//! The objects around a workload in its member: those that go with it, and those that stay.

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

use crate::{Error, Reader, reader::within};

/// Where Kubernetes' workloads keep a pod's metadata and spec.
const POD_TEMPLATES: [&[&str]; 2] = [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"]];

/// Kubernetes' own kinds that have dependencies.
const USERS: [(&str, &str); 7] = [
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
    let (mut related, id) = (Related::default(), ObjectId::of(workload));
    let others = if with_dependencies { needs_of_others(member, view, workload).await? } else { Vec::new() };
    for need in needs(view, workload).await? {
        let named = ObjectId {
            gvk: Gvk::new(&need.api_version, &need.kind),
            namespace: need.namespace.clone(),
            name: need.name.clone(),
        };
        let mut objects: Vec<Value> = match need.name.as_str() {
            "" => member.list(&named.gvk, within(&need.namespace), Detail::Whole).await?,
            _ => Vec::from_iter(member.get(&named).await?),
        };
        objects.retain(|object| dependency::covers(&need, &Selectable::of(object)));
        for object in objects {
            if let Some((user, _)) = others.iter().find(|(_, need)| dependency::covers(need, &Selectable::of(&object)))
            {
                related.leave(&object, &format!("{user} needs it too, and would lose it if the workload moved"));
                continue;
            }
            match obstacle(view, &object).or((!with_dependencies).then_some("it is needed, and --dependencies is off"))
            {
                Some(reason) => related.leave(&object, reason),
                None if copy::is_managed(&object) || related.dependencies.contains(&object) => {}
                None => related.dependencies.push(object),
            }
        }
    }
    if !id.namespace.is_empty() {
        neighbours(member, workload, &mut related).await?;
    }
    Ok(related)
}

async fn needs(view: &Snapshot, workload: &Value) -> Result<Vec<Dependency>, Error> {
    let needs = view.interpreter().dependencies(workload).await;
    needs.map_err(|error| Error::Refused(format!("cannot tell what {} needs: {error}", ObjectId::of(workload))))
}

/// What the namespace's other workloads need, as far as they are the member's own.
async fn needs_of_others(
    member: &Reader,
    view: &Snapshot,
    workload: &Value,
) -> Result<Vec<(ObjectId, Dependency)>, Error> {
    let kinds =
        BTreeSet::from_iter(USERS.map(|(version, kind)| Gvk::new(version, kind)).into_iter().chain([workload.gvk()]));
    let mut all = Vec::new();
    for gvk in kinds {
        for other in member.list::<Value>(&gvk, within(workload.namespace()), Detail::Whole).await? {
            if other.uid() != workload.uid() && !copy::is_managed(&other) && meta::of(&other).controller().is_none() {
                all.extend(needs(view, &other).await?.into_iter().map(|need| (ObjectId::of(&other), need)));
            }
        }
    }
    Ok(all)
}

/// Why a dependency should stay the member's own.
fn obstacle(view: &Snapshot, object: &Value) -> Option<&'static str> {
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

/// What points at the workload, which the interpreter doesn't know of.
async fn neighbours(member: &Reader, workload: &Value, related: &mut Related) -> Result<(), Error> {
    let list = async |api_version, kind| {
        member.list::<Value>(&Gvk::new(api_version, kind), within(workload.namespace()), Detail::Whole).await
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
    let selects = |selector: &Value| LabelSelector::deserialize(selector).is_ok_and(|it| labels_match(&it, &labels));

    let mut services = list("v1", "Service").await?;
    services.retain(|it| {
        let wanted = StringMap::deserialize(&it["spec"]["selector"]).unwrap_or_default();
        !wanted.is_empty() && wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
    });
    for service in services.iter().filter(|it| !related.dependencies.contains(it)).collect::<Vec<_>>() {
        related.leave(service, "it selects the workload's pods");
    }
    for ingress in list("networking.k8s.io/v1", "Ingress").await? {
        let rules = ingress["spec"]["rules"].as_array().into_iter().flatten();
        let paths = rules.flat_map(|rule| rule["http"]["paths"].as_array()).flatten();
        let mut backends = paths.map(|path| &path["backend"]).chain([&ingress["spec"]["defaultBackend"]]);
        if backends.any(|backend| services.iter().any(|it| backend["service"]["name"] == it.name())) {
            related.leave(&ingress, "it leads to the workload's Service");
        }
    }
    for (api_version, kind, field) in
        [("policy/v1", "PodDisruptionBudget", "selector"), ("networking.k8s.io/v1", "NetworkPolicy", "podSelector")]
    {
        for object in list(api_version, kind).await?.iter().filter(|it| selects(&it["spec"][field])) {
            related.leave(object, "it selects the workload's pods");
        }
    }
    let account = Some(pod.str_at(&["spec", "serviceAccountName"])).filter(|it| !it.is_empty()).unwrap_or("default");
    for kind in ["RoleBinding", "ClusterRoleBinding"] {
        for grant in list("rbac.authorization.k8s.io/v1", kind).await? {
            let is_account = |it: &Value| {
                it["kind"] == "ServiceAccount"
                    && it["name"] == account
                    && it["namespace"].as_str().unwrap_or(grant.namespace()) == workload.namespace()
            };
            if grant["subjects"].as_array().into_iter().flatten().any(is_account) {
                related.leave(&grant, "it gives the workload's ServiceAccount rights");
            }
        }
    }
    Ok(())
}
