//! Takes an object that runs in a member onto the hub, without restarting it.
//!
//! The hub adopts only an object that is annotated with its template's UID, so nothing else in the member is
//! overwritten. Before any write, a simulation checks that the rendered manifest would equal the running object.

mod adoption;
mod related;

use k8s_openapi::api::core::v1::{Namespace, Secret};
use keelson_api::{
    cluster::{Cluster, SyncMode},
    keys::{annotation, label},
};
use keelson_core::{
    object::{
        Marks, ObjectExt, ObjectId,
        meta::{self, MetaExt},
    },
    policy::claim::Claim,
    work::copy,
};
use keelson_membership::Endpoint;
use keelson_runtime::client::{Connection, Fence};
use keelson_state::Settings;
use serde::Serialize;
use serde_json::{Value, json};

pub use self::related::LeftBehind;
use crate::{
    Error, Reader,
    forecast::{Forecast, PlannedCopy},
    hub_objects::{CopyKey, HubObjects, ObjectKey},
    plan::preview,
    reader::id_of,
};

pub struct Request {
    pub cluster: String,
    pub object: ObjectId,
    pub with_dependencies: bool,
    pub policy_name: Option<String>,
}

/// The steps of a promotion. Applying it again after an interruption finishes it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Promotion {
    pub cluster: String,
    /// The namespace, the dependencies, and last the object itself.
    pub adoptees: Vec<Adoptee>,
    pub policy: Value,
    pub is_policy_on_hub: bool,
    /// Whether the template is labelled to leave its replicas to an autoscaler in the member.
    pub retains_replicas: bool,
    pub left_behind: Vec<LeftBehind>,
}

/// An object in the member that the hub is to adopt.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Adoptee {
    #[serde(flatten)]
    pub object: ObjectId,
    pub is_on_hub: bool,
    /// Whether nothing is left to do in the member.
    pub is_adopted: bool,
    #[serde(skip)]
    template: Value,
    #[serde(skip)]
    running: Value,
}

/// Connects to a push member with the credentials that the hub has for it.
pub async fn connect(hub: &Reader, name: &str) -> Result<Reader, Error> {
    let cluster = require_cluster(hub, name).await?;
    let refusal = |cause: String| {
        Error::Refused(format!("cannot reach {name}: {cause}; pass --cluster-kubeconfig or --cluster-context"))
    };
    if cluster.spec.sync_mode == SyncMode::Pull {
        return Err(refusal("it is in pull mode".into()));
    }
    let endpoint = Endpoint::of(&cluster.spec);
    let mut secret = None;
    if let Some(reference) = &endpoint.secret {
        let id = id_of::<Secret>(&reference.namespace, &reference.name);
        secret = hub.get::<Secret>(&id).await.map_err(|error| refusal(error.to_string()))?;
    }
    let config = endpoint.config(secret.as_ref()).await.map_err(refusal)?;
    let headers = endpoint.proxy_headers().map_err(refusal)?;
    let connection = Connection::with_proxy_headers(&config, headers, None, Fence::open());
    Reader::new(name, connection.map_err(|error| refusal(error.to_string()))?).await
}

async fn require_cluster(hub: &Reader, name: &str) -> Result<Cluster, Error> {
    let id = id_of::<Cluster>("", name);
    hub.get(&id).await?.ok_or_else(|| Error::NotFound { server: hub.name.clone(), object: id.into() })
}

/// Works out a promotion, and checks that it would change nothing that runs. It writes nothing.
pub async fn prepare(hub: &Reader, member: &Reader, settings: &Settings, request: Request) -> Result<Promotion, Error> {
    let Request { cluster, object: mut id, with_dependencies, policy_name } = request;
    let identity = require_cluster(hub, &cluster).await?.spec.id;
    let system = member.require(&id_of::<Namespace>("", "kube-system")).await;
    if system.is_ok_and(|system| !identity.is_empty() && system.uid() != identity) {
        return Err(Error::Refused(format!("the member's kubeconfig leads to another cluster than {cluster}")));
    }
    let on_hub = hub.catalog.preferred(id.gvk.group(), &id.gvk.kind);
    let on_hub =
        on_hub.ok_or_else(|| Error::Refused(format!("the hub does not serve {}; give it the CRD first", id.gvk)))?;
    id.gvk.api_version.clone_from(&on_hub.resource.api_version);
    let running = member.require(&id).await?;
    if let Some(owner) = meta::of(&running).controller() {
        return Err(Error::Refused(format!("{id} belongs to {} {}; promote that instead", owner.kind, owner.name)));
    }
    if settings.scope.skips_object(&running) {
        return Err(Error::Refused(format!("{id} is of a kind or in a namespace that is never propagated")));
    }

    let mut objects = HubObjects::read(hub, settings, &id.namespace).await?;
    let view = objects.snapshot()?;
    let related = related::find(member, &view, &running, with_dependencies).await?;
    let mut adoptees = Vec::from_iter(namespace(member, &objects, &id.namespace).await?);
    for object in related.dependencies.iter().chain([&running]) {
        let mut template = copy::user_content(object.clone());
        if let Some(last_applied) = object.annotation(annotation::LAST_APPLIED) {
            template.set_mark(Marks::Annotations, annotation::LAST_APPLIED, last_applied);
        }
        if related.is_autoscaled && object == &running {
            template.set_mark(Marks::Labels, label::RETAIN_REPLICAS, "true");
        }
        adoptees.push(adoptee(hub, &cluster, object, template).await?);
    }
    let policy = policy(&id, &cluster, policy_name, with_dependencies);
    let stored: Option<Value> = hub.get(&ObjectId::of(&policy)).await?;
    if stored.as_ref().is_some_and(|stored| !selects_by_name(stored, &id)) {
        return Err(Error::Refused(format!("{} is for something else; pass --policy-name", ObjectId::of(&policy))));
    }
    let promotion = Promotion {
        is_policy_on_hub: stored.is_some(),
        retains_replicas: related.is_autoscaled && adoptees.last().is_some_and(|adoptee| !adoptee.is_on_hub),
        left_behind: related.left_behind,
        cluster,
        adoptees,
        policy,
    };
    promotion.verify(&mut objects, stored, [&running].into_iter().chain(&related.dependencies)).await?;
    Ok(promotion)
}

fn selects_by_name(policy: &Value, id: &ObjectId) -> bool {
    let mut selectors = policy["spec"]["resourceSelectors"].as_array().into_iter().flatten();
    selectors.any(|selector| selector.gvk() == id.gvk && selector["name"] == id.name.as_str())
}

fn policy(id: &ObjectId, cluster: &str, name: Option<String>, with_dependencies: bool) -> Value {
    let name = name.unwrap_or_else(|| keelson_core::object::names::binding_names(id).swap_remove(0));
    let (kind, metadata) = match id.namespace.as_str() {
        "" => ("ClusterPropagationPolicy", json!({"name": name})),
        namespace => ("PropagationPolicy", json!({"name": name, "namespace": namespace})),
    };
    json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": {
        "resourceSelectors": [{"apiVersion": id.gvk.api_version, "kind": id.gvk.kind, "name": id.name}],
        "propagateDeps": with_dependencies,
        "placement": {"clusterAffinity": {"clusterNames": [cluster]}},
    }})
}

/// The workload's namespace, if it has to be adopted too. Its template has only a name, because the hub sends a
/// namespace to every cluster. The member keeps its own labels.
async fn namespace(member: &Reader, objects: &HubObjects<'_>, name: &str) -> Result<Option<Adoptee>, Error> {
    if name.is_empty() {
        return Ok(None);
    }
    let bare = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let object = ObjectId::of(&bare);
    let stored = objects.namespace(name);
    let is_unfinished = stored.is_some_and(|stored| stored.annotation(annotation::PROMOTING).is_some());
    let is_propagated =
        objects.settings.syncs_namespaces && objects.settings.scope.auto_propagates(stored.unwrap_or(&bare));
    if !is_unfinished && !is_propagated && stored.is_some() {
        return Ok(None);
    }
    let running = member.require(&object).await?;
    let is_adopted = (copy::is_managed(&running) && stored.is_some()) || !objects.settings.syncs_namespaces;
    Ok(Some(Adoptee { object, is_on_hub: stored.is_some(), is_adopted, template: bare, running }))
}

async fn adoptee(hub: &Reader, cluster: &str, running: &Value, template: Value) -> Result<Adoptee, Error> {
    let object = ObjectId::of(running);
    let stored: Option<Value> = hub.get(&object).await?;
    let is_ours =
        stored.as_ref().is_some_and(|stored| running.annotation(annotation::TEMPLATE_UID) == Some(stored.uid()));
    if copy::is_managed(running) && !is_ours {
        return Err(Error::Refused(format!("{object} in {cluster} is managed by another hub, or by a Work")));
    }
    Ok(Adoptee {
        object,
        is_on_hub: stored.is_some(),
        is_adopted: copy::is_managed(running),
        template,
        running: running.clone(),
    })
}

impl Promotion {
    /// Simulates the promotion, and refuses it if any running object would change outside its metadata. The first of
    /// `running` is the promoted object, which the new policy must be the one to claim.
    async fn verify(
        &self,
        objects: &mut HubObjects<'_>,
        policy: Option<Value>,
        running: impl Iterator<Item = &Value>,
    ) -> Result<(), Error> {
        let mut policy = match policy {
            Some(stored) => stored,
            None => preview::dry_run_create(objects.reader, &self.policy).await?,
        };
        policy.remove_at(&["spec", "suspension"]);
        objects.read_bindings().await?;
        objects.put(policy);
        for adoptee in self.adoptees.iter().filter(|adoptee| !adoptee.is_on_hub) {
            objects.put(preview::dry_run_create(objects.reader, &adoptee.template).await?);
        }
        let forecast = Forecast::of(objects).await?;
        let cluster = &self.cluster;
        let policy = ObjectId::of(&self.policy).to_string();
        for (index, object) in running.enumerate() {
            let id = ObjectId::of(object);
            let key = ObjectKey::of(object);
            let refuse = |cause: String| Err(Error::Refused(format!("nothing was changed, because {cause}")));
            if copy::is_managed(object) {
                continue;
            }
            if let Some(note) = forecast.notes.iter().find(|note| note.object.same_object(&id)) {
                return refuse(format!("{id} would not be adopted: {}", note.text));
            }
            let claim = forecast.bindings.get(&key).and_then(|binding| Claim::read(&binding.metadata));
            if let Some(rival) = claim.filter(|claim| index == 0 && claim.to_string() != policy) {
                return refuse(format!("{rival} would claim {id}; narrow that policy first"));
            }
            let is_new = self.adoptees.iter().any(|adoptee| !adoptee.is_on_hub && adoptee.object == id);
            if let Some(other) =
                forecast.copies.keys().find(|copy| is_new && copy.object == key && copy.cluster != *cluster)
            {
                return refuse(format!(
                    "a policy on the hub would send {id} to {} too; narrow it first",
                    other.cluster
                ));
            }
            let Some(PlannedCopy::Placed { manifest, .. }) =
                forecast.copies.get(&CopyKey { cluster: cluster.clone(), object: key })
            else {
                return refuse(format!("{id} would not be placed in {cluster}; a workload needs at least one replica"));
            };
            let mut fields = copy::differences(&copy::user_content(object.clone()), manifest, usize::MAX);
            let is_scaled_there = manifest.label(label::RETAIN_REPLICAS) == Some("true");
            fields.retain(|field| !(field.starts_with("/metadata") || is_scaled_there && field == "/spec/replicas"));
            if !fields.is_empty() {
                let fields = fields.join(", ");
                return refuse(format!(
                    "{id} would change in {cluster} at {fields}; see to the hub's own {} of that name, or to the overrides that select it",
                    id.gvk.kind
                ));
            }
        }
        Ok(())
    }
}
