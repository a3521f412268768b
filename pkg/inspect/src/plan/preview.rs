//! Puts files into a World as the hub would store them, which a dry run finds out.

use keelson_core::{
    admission::validation,
    object::{Gvk, ObjectExt, ObjectId, names},
    policy::claim::Policy,
    work::copy,
};
use keelson_runtime::{
    Object, Warnings,
    api::{self, Api, Effect},
};
use serde_json::{Value, json};

use super::{Input, Request, Verb, merge};
use crate::{Error, Reader, reader::key_of, reading::HubReading};

/// Above any that a server has given out. A Lazy policy goes by the order of versions.
const FIRST_VERSION: u64 = 1 << 62;

/// Gives each object the namespace that kubectl would, and refuses those that can't be planned.
pub(super) fn locate(hub: &Reader, request: &mut Request) -> Result<(), Error> {
    let Request { verb, inputs, namespace, is_namespace_binding } = request;
    let objects = inputs.iter().flatten().map(|input| &input.object);
    let definitions: Vec<_> = objects.filter(|it| it.kind() == "CustomResourceDefinition").cloned().collect();
    for Input { origin, object } in inputs.iter_mut().flatten() {
        let refuse = |cause: &str| Err(Error::Refused(format!("{origin}: {cause}")));
        match (object.group_kind().0, &verb) {
            _ if object.name().is_empty() => return refuse("the object has no metadata.name"),
            ("work.karmada.io", _) => return refuse("bindings and Works are results, and can't be planned"),
            ("cluster.karmada.io", Verb::Delete) => return refuse("a cluster's removal can't be planned"),
            (_, Verb::Delete) if is_machinery(object) => {
                return refuse("the removal of the control plane's own parts can't be planned");
            }
            _ => {}
        }
        match (is_namespaced(hub, &object.gvk(), &definitions), object.namespace()) {
            (Err(error), _) => return refuse(&error.to_string()),
            (Ok(false), _) => drop(object.remove_at(&["metadata", "namespace"])),
            (_, "") => drop(object.map_at(&["metadata"]).insert("namespace".into(), namespace.as_str().into())),
            (_, own) if *is_namespace_binding && own != namespace => {
                return refuse(&format!("the object is in the namespace {own}, and --namespace says {namespace}"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns every version, old and new, of the objects that the files name, and remarks on them.
pub(super) async fn edit(
    reading: &mut HubReading<'_>,
    verb: Verb,
    inputs: Vec<Input>,
) -> Result<(Vec<Value>, Vec<String>), Error> {
    let (hub, mut touched, mut remarks) = (reading.hub, Vec::new(), Vec::new());
    for (Input { origin, object }, version) in inputs.into_iter().zip(FIRST_VERSION..) {
        let id = ObjectId::of(&object);
        if matches!(object.group_kind(), ("policy.karmada.io", "ClusterTaintPolicy") | ("apps.karmada.io", _)) {
            remarks.push(format!("{id}: What it would evict or move is not in this plan."));
        }
        let stored: Option<Value> = hub.get(&id).await?;
        touched.extend(stored.clone());
        if let Verb::Delete = verb {
            match stored {
                Some(stored) => reading.remove(&stored),
                None => remarks.push(format!("{id}: It is not on the hub.")),
            }
            continue;
        }
        let dry_run = DryRun::default();
        let outcome = match (&verb, stored.clone()) {
            (Verb::ApplyServerSide(manager), Some(_)) => dry_run.verdict(
                dry_run.api(hub, &id.gvk)?.apply(&key_of(&id), &object, manager, Effect::Preview).await,
                &object,
            ),
            (Verb::Apply, Some(stored)) => {
                let merged = merge::applied(&merge::noted(object), stored);
                dry_run.verdict(dry_run.api(hub, &id.gvk)?.preview_replace(&key_of(&id), &merged).await, &merged)
            }
            (Verb::Apply, None) => creation(hub, &merge::noted(object)).await,
            _ => creation(hub, &object).await,
        };
        let mut new = outcome.map_err(|error| Error::Refused(format!("{origin}: {error}")))?;
        if !id.namespace.is_empty() && reading.namespace(&id.namespace).is_none() {
            remarks.push(format!("{id}: Its namespace has to be created first."));
        }
        if stored.is_none_or(|stored| copy::first_difference(&stored, &new).is_some()) {
            new["metadata"]["resourceVersion"] = version.to_string().into();
        }
        remarks.extend(fault_of(&new).map(|fault| format!("{id}: It is invalid, and would have no effect: {fault}")));
        touched.push(new.clone());
        reading.put(new);
    }
    Ok((touched, remarks))
}

fn is_machinery(object: &Value) -> bool {
    match object.kind() {
        "Namespace" => names::cluster_of(object.name()).is_some(),
        "CustomResourceDefinition" => {
            [".karmada.io", ".keelson.dev"].iter().any(|group| object.name().ends_with(group))
        }
        _ => false,
    }
}

fn is_namespaced(hub: &Reader, gvk: &Gvk, definitions: &[Value]) -> Result<bool, Error> {
    let defines = |it: &&Value| it["spec"]["group"] == gvk.group() && it["spec"]["names"]["kind"] == gvk.kind.as_str();
    let defined = definitions.iter().find(defines).map(|it| it["spec"]["scope"] == "Namespaced");
    hub.served(gvk)?.map(|served| served.namespaced).or(defined).ok_or_else(|| {
        let advice = match hub.catalog.instead_of(&gvk.api_version, &gvk.kind) {
            Some(better) => format!("write apiVersion {}, kind {}", better.api_version, better.kind),
            None => "add its CRD".into(),
        };
        Error::Refused(format!("the hub does not serve {gvk}; {advice}"))
    })
}

/// What the hub would store for a new object, even if its CRD or its namespace is still to come.
pub(crate) async fn creation(hub: &Reader, object: &Value) -> Result<Value, Error> {
    let mut object = object.clone();
    object.remove_at(&["metadata", "resourceVersion"]);
    if hub.served(&object.gvk())?.is_none() {
        object["metadata"]["uid"] = ObjectId::of(&object).to_string().into();
        return Ok(object);
    }
    let (dry_run, id) = (DryRun::default(), ObjectId::of(&object));
    let api = dry_run.api(hub, &id.gvk)?;
    let mut outcome = api.preview_create(&id.namespace, &object).await;
    let lacks_home =
        |error: &api::Error| error.is_not_found() && error.status().is_some_and(|it| it.details.kind == "namespaces");
    if !outcome.as_ref().is_err_and(lacks_home) {
        return dry_run.verdict(outcome, &object);
    }
    let mut guest = object.clone();
    rehome(&mut guest, &id.namespace, "default");
    outcome = api.preview_create("default", &guest).await;
    if outcome.as_ref().is_err_and(api::Error::is_conflict) {
        guest["metadata"]["name"] = format!("plan-{}", names::digest(id.name.as_bytes())).into();
        outcome = api.preview_create("default", &guest).await;
    }
    let mut stored = dry_run.verdict(outcome, &object)?;
    rehome(&mut stored, "default", &id.namespace);
    stored["metadata"]["name"] = id.name.into();
    Ok(stored)
}

/// A policy's selectors name its namespace too.
fn rehome(object: &mut Value, from: &str, to: &str) {
    object["metadata"]["namespace"] = to.into();
    let is_policy = object.group_kind().0 == "policy.karmada.io";
    let selectors = object.pointer_mut("/spec/resourceSelectors").and_then(Value::as_array_mut).filter(|_| is_policy);
    for selector in selectors.into_iter().flatten().filter(|selector| selector["namespace"] == from) {
        selector["namespace"] = json!(to);
    }
}

/// One dry run. Like kubectl, it takes a field that the hub doesn't know for a mistake.
#[derive(Default)]
struct DryRun(Warnings);

impl DryRun {
    fn api(&self, hub: &Reader, gvk: &Gvk) -> Result<Api, Error> {
        Ok(hub.api(gvk)?.with_warnings(&self.0))
    }

    fn verdict(&self, outcome: Result<Object, api::Error>, sent: &Value) -> Result<Value, Error> {
        let unknown = self.0.take().into_iter().find(|warning| warning.starts_with("unknown field"));
        let stored = outcome.and_then(|object| Ok(object.parse()?)).map_err(|error| error.to_string());
        stored.and_then(|stored| unknown.map_or(Ok(stored), Err)).map_err(|cause| {
            Error::Refused(format!("the hub would refuse {}: {}", ObjectId::of(sent), copy::redact(sent, &cause)))
        })
    }
}

/// With admission off, the hub takes an invalid policy.
fn fault_of(object: &Value) -> Option<validation::Invalid> {
    match object.group_kind() {
        ("policy.karmada.io", "PropagationPolicy" | "ClusterPropagationPolicy") => {
            Policy::new(serde_json::from_value(object.clone()).ok()?).validity.err()
        }
        ("policy.karmada.io", "OverridePolicy" | "ClusterOverridePolicy") => {
            validation::override_policy(&serde_json::from_value(object.clone()).ok()?).err()
        }
        _ => None,
    }
}
