//! Applies the files to [`HubObjects`] in memory. A server-side dry run shows how the hub would store each object.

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
use crate::{Error, Reader, hub_objects::HubObjects, reader::key_of};

/// The first resourceVersion for edited objects, higher than any that a server has issued. A Lazy policy compares
/// resourceVersions to tell which edit came last.
const FIRST_VERSION: u64 = 1 << 62;

/// Gives each object the namespace that kubectl would, and refuses those that can't be planned.
pub(super) fn resolve_namespaces(hub: &Reader, request: &mut Request) -> Result<(), Error> {
    let Request { verb, inputs, namespace, is_namespace_explicit, .. } = request;
    let objects = inputs.iter().flatten().map(|input| &input.object);
    let definitions: Vec<_> = objects.filter(|object| object.kind() == "CustomResourceDefinition").cloned().collect();
    for Input { origin, object } in inputs.iter_mut().flatten() {
        let refuse = |cause: &str| Err(Error::Refused(format!("{origin}: {cause}")));
        match (object.group_kind().0, &verb) {
            _ if object.name().is_empty() => return refuse("the object has no metadata.name"),
            ("work.karmada.io", _) => return refuse("bindings and Works are results, and can't be planned"),
            ("keelson.dev", _) if ["Release", "RolloutRevision"].contains(&object.kind()) => {
                return refuse("Releases and revisions are results, and can't be planned");
            }
            ("cluster.karmada.io", Verb::Delete) => return refuse("a cluster's removal can't be planned"),
            (_, Verb::Delete) if is_control_plane_object(object) => {
                return refuse("the removal of the control plane's own parts can't be planned");
            }
            _ => {}
        }
        match (is_namespaced(hub, &object.gvk(), &definitions), object.namespace()) {
            (Err(cause), _) => return Err(Error::Input { origin: origin.clone(), cause: cause.into() }),
            (Ok(false), _) => drop(object.remove_at(&["metadata", "namespace"])),
            (_, "") => drop(object.map_at(&["metadata"]).insert("namespace".into(), namespace.as_str().into())),
            (_, own) if *is_namespace_explicit && own != namespace => {
                return refuse(&format!("the object is in the namespace {own}, and --namespace says {namespace}"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Applies or deletes the inputs in memory. Returns the old and the new version of each object, and notes for the user.
pub(super) async fn apply_inputs(
    objects: &mut HubObjects<'_>,
    verb: Verb,
    inputs: Vec<Input>,
) -> Result<(Vec<Value>, Vec<String>), Error> {
    let hub = objects.reader;
    let mut touched = Vec::new();
    let mut remarks = Vec::new();
    for (Input { origin, object }, version) in inputs.into_iter().zip(FIRST_VERSION..) {
        let id = ObjectId::of(&object);
        if matches!(object.group_kind(), ("policy.karmada.io", "ClusterTaintPolicy") | ("apps.karmada.io", _)) {
            remarks.push(format!("{id}: What it would evict or move is not in this plan."));
        }
        let stored: Option<Value> = hub.get(&id).await?;
        touched.extend(stored.clone());
        if let Verb::Delete = verb {
            match stored {
                Some(stored) => objects.remove(&stored),
                None => remarks.push(format!("{id}: It is not on the hub.")),
            }
            continue;
        }
        let dry_run = DryRun::default();
        let outcome = match (&verb, stored.clone()) {
            (Verb::ApplyServerSide(manager), Some(_)) => {
                let response = dry_run.api(hub, &id.gvk)?.apply(&key_of(&id), &object, manager, Effect::Preview).await;
                dry_run.stored_object(response, &object)
            }
            (Verb::Apply, Some(stored)) => {
                let merged = merge::three_way_merge(&merge::with_last_applied(object), stored);
                dry_run.stored_object(dry_run.api(hub, &id.gvk)?.preview_replace(&key_of(&id), &merged).await, &merged)
            }
            (Verb::Apply, None) => dry_run_create(hub, &merge::with_last_applied(object)).await,
            _ => dry_run_create(hub, &object).await,
        };
        let mut new = outcome.map_err(|cause| Error::Input { origin, cause: cause.into() })?;
        if !id.namespace.is_empty() && objects.namespace(&id.namespace).is_none() {
            remarks.push(format!("{id}: Its namespace has to be created first."));
        }
        if stored.is_none_or(|stored| copy::first_difference(&stored, &new).is_some()) {
            new["metadata"]["resourceVersion"] = version.to_string().into();
        }
        remarks.extend(
            validation_error(&new).map(|error| format!("{id}: It is invalid, and would have no effect: {error}")),
        );
        touched.push(new.clone());
        objects.put(new);
    }
    Ok((touched, remarks))
}

/// Whether the object is an execution namespace, or one of the control plane's CRDs.
fn is_control_plane_object(object: &Value) -> bool {
    match object.kind() {
        "Namespace" => names::cluster_of(object.name()).is_some(),
        "CustomResourceDefinition" => {
            [".karmada.io", ".keelson.dev"].iter().any(|group| object.name().ends_with(group))
        }
        _ => false,
    }
}

fn is_namespaced(hub: &Reader, gvk: &Gvk, definitions: &[Value]) -> Result<bool, Error> {
    let defines =
        |crd: &&Value| crd["spec"]["group"] == gvk.group() && crd["spec"]["names"]["kind"] == gvk.kind.as_str();
    let defined = definitions.iter().find(defines).map(|crd| crd["spec"]["scope"] == "Namespaced");
    hub.served(gvk)?.map(|served| served.namespaced).or(defined).ok_or_else(|| {
        let advice = match hub.catalog.instead_of(&gvk.api_version, &gvk.kind) {
            Some(better) => format!("write apiVersion {}, kind {}", better.api_version, better.kind),
            None => "add its CRD".into(),
        };
        Error::Refused(format!("the hub does not serve {gvk}; {advice}"))
    })
}

/// What the hub would store for a new object, even if its CRD or its namespace is still to come.
pub(crate) async fn dry_run_create(hub: &Reader, object: &Value) -> Result<Value, Error> {
    let mut object = object.clone();
    object.remove_at(&["metadata", "resourceVersion"]);
    if hub.served(&object.gvk())?.is_none() {
        object["metadata"]["uid"] = ObjectId::of(&object).to_string().into();
        return Ok(object);
    }
    let dry_run = DryRun::default();
    let id = ObjectId::of(&object);
    let api = dry_run.api(hub, &id.gvk)?;
    let mut outcome = api.preview_create(&id.namespace, &object).await;
    let is_namespace_missing = |error: &api::Error| {
        error.is_not_found() && error.status().is_some_and(|status| status.details.kind == "namespaces")
    };
    if !outcome.as_ref().is_err_and(is_namespace_missing) {
        return dry_run.stored_object(outcome, &object);
    }
    // The namespace doesn't exist yet, so the dry run is made in `default`, under another name if this one is taken.
    let mut in_default = object.clone();
    move_to_namespace(&mut in_default, &id.namespace, "default");
    outcome = api.preview_create("default", &in_default).await;
    if outcome.as_ref().is_err_and(api::Error::is_conflict) {
        in_default["metadata"]["name"] = format!("plan-{}", names::digest(id.name.as_bytes())).into();
        outcome = api.preview_create("default", &in_default).await;
    }
    let mut stored = dry_run.stored_object(outcome, &object)?;
    move_to_namespace(&mut stored, "default", &id.namespace);
    stored["metadata"]["name"] = id.name.into();
    Ok(stored)
}

/// Moves an object to another namespace, along with the namespace in a policy's selectors.
fn move_to_namespace(object: &mut Value, from: &str, to: &str) {
    object["metadata"]["namespace"] = to.into();
    if object.group_kind().0 != "policy.karmada.io" {
        return;
    }
    let selectors = object.pointer_mut("/spec/resourceSelectors").and_then(Value::as_array_mut);
    for selector in selectors.into_iter().flatten().filter(|selector| selector["namespace"] == from) {
        selector["namespace"] = json!(to);
    }
}

/// One dry run, and the server's warnings about it. As in kubectl, an unknown field is an error.
#[derive(Default)]
struct DryRun(Warnings);

impl DryRun {
    fn api(&self, hub: &Reader, gvk: &Gvk) -> Result<Api, Error> {
        Ok(hub.api(gvk)?.with_warnings(&self.0))
    }

    /// The object as the hub would store it. An error is kept only as redacted text, because the server's message may
    /// quote a Secret's values.
    fn stored_object(&self, outcome: Result<Object, api::Error>, sent: &Value) -> Result<Value, Error> {
        let unknown = self.0.take().into_iter().find(|warning| warning.starts_with("unknown field"));
        let stored = outcome.and_then(|object| Ok(object.parse()?)).map_err(|error| error.to_string());
        stored.and_then(|stored| unknown.map_or(Ok(stored), Err)).map_err(|cause| {
            Error::Refused(format!("the hub would refuse {}: {}", ObjectId::of(sent), copy::redact(sent, &cause)))
        })
    }
}

/// Why a policy is invalid. With admission off the hub accepts such a policy, so the dry run doesn't tell.
fn validation_error(object: &Value) -> Option<validation::Invalid> {
    match object.group_kind() {
        ("policy.karmada.io", "PropagationPolicy" | "ClusterPropagationPolicy") => {
            Policy::new(serde_json::from_value(object.clone()).ok()?).validity.err()
        }
        ("policy.karmada.io", "OverridePolicy" | "ClusterOverridePolicy") => {
            validation::override_policy(&serde_json::from_value(object.clone()).ok()?).err()
        }
        ("keelson.dev", "RolloutStrategy") => {
            validation::rollout_strategy(&serde_json::from_value(object["spec"].clone()).ok()?).err()
        }
        _ => None,
    }
}
