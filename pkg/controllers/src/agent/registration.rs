//! Finds the member's Cluster on the hub, or creates it, and refuses one that stands for another member.

use keelson_api::{
    cluster::{Cluster, ClusterSpec, SyncMode},
    keys::namespace,
};
use keelson_core::object::meta::MetaExt;
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    patch,
};
use kube::{Resource, ResourceExt, api::ObjectMeta};
use serde::Deserialize;
use serde_json::json;

use super::{AgentContext, AgentOptions, credentials};
use crate::{bootstrap, error::ReconcileError};

/// Why this member can't have the name, however long it waits.
type Refusal = String;

/// The little of another Cluster that is read.
#[derive(Deserialize)]
struct Entry {
    metadata: ObjectMeta,
    spec: Identity,
}

#[derive(Deserialize)]
struct Identity {
    #[serde(default)]
    id: String,
}

impl AgentContext {
    /// Writes nothing when the Cluster is already as it should be. A setback may pass.
    pub(super) async fn register(&self) -> Result<Result<Cluster, Refusal>, ReconcileError> {
        let (api, name) = (Api::of::<Cluster>(&self.hub), &self.options.cluster_name);
        let stored: Option<Cluster> = match api.get(&Key::new("", name)).await {
            // The agent's rights can go with its Cluster.
            Err(error) if error.is_forbidden() && self.deletion.was_seen() => None,
            stored => stored?.map(|it| it.parse()).transpose()?,
        };
        match &stored {
            Some(stored) => match (objection(name, &stored.spec, &self.id), stored.metadata.is_deleting()) {
                (Some(_), true) => {
                    return Err(ReconcileError::Failed(format!("an earlier Cluster {name} is still being deleted")));
                }
                (Some(refusal), false) => return Ok(Err(refusal)),
                (None, is_deleting) => self.deletion.note(is_deleting),
            },
            None if self.deletion.was_seen() => {
                return Err(ReconcileError::Failed(format!(
                    "Cluster {name} was deleted; uninstall this agent, or restart it to rejoin"
                )));
            }
            None => {}
        }
        if stored.as_ref().is_none_or(|stored| stored.spec.id.is_empty())
            && let Some(twin) = self.twin().await?
        {
            let message = format!("this cluster is registered as {}", twin.name.as_deref().unwrap_or_default());
            return match twin.is_deleting() {
                true => Err(ReconcileError::Failed(format!("{message}, which is still being deleted"))),
                false => Ok(Err(format!("{message}; use that name, or delete that Cluster first"))),
            };
        }
        self.make_namespaces().await;
        let mut spec = stored.as_ref().map(|stored| stored.spec.clone()).unwrap_or_default();
        describe(&mut spec, &self.options, &self.id, self.is_insecure);
        match stored {
            Some(stored) => self.refresh(&api, stored, &spec).await.map(Ok),
            None => {
                let created =
                    api.create("", &Cluster::new(name, spec)).await.map_err(|error| match error.is_not_found() {
                        true => ReconcileError::Failed(
                            "it has no Cluster API; check the kubeconfig, or start the manager".into(),
                        ),
                        false => error.into(),
                    })?;
                tracing::info!(cluster = name, "registered");
                Ok(Ok(created.parse()?))
            }
        }
    }

    /// A Cluster of another name for this same member, as far as the agent's rights let it see.
    async fn twin(&self) -> Result<Option<ObjectMeta>, api::Error> {
        #[derive(Deserialize)]
        struct List {
            items: Option<Vec<Entry>>,
        }
        let list: List = match api::get(&self.hub, &Cluster::url_path(&(), None), "application/json").await {
            Err(error) if error.is_forbidden() || error.is_not_found() => return Ok(None),
            body => serde_json::from_slice(&body?)?,
        };
        let is_twin =
            |it: &Entry| it.spec.id == self.id && it.metadata.name.as_ref() != Some(&self.options.cluster_name);
        Ok(list.items.into_iter().flatten().find(is_twin).map(|twin| twin.metadata))
    }

    /// An agent with narrow rights can't, and relies on the manager. The Lease and the Secrets tell of what is missing.
    async fn make_namespaces(&self) {
        let mut names = vec![namespace::CLUSTER, &self.options.cluster_namespace];
        names.dedup();
        for name in names {
            if let Err(error) = bootstrap::namespace(&self.hub, name).await {
                tracing::debug!("{error}");
            }
        }
    }

    async fn refresh(&self, api: &Api, stored: Cluster, spec: &ClusterSpec) -> Result<Cluster, ReconcileError> {
        let difference = patch::between(&json!(stored.spec), &json!(spec));
        let Some(difference) = difference.filter(|_| !stored.metadata.is_deleting()) else { return Ok(stored) };
        let patch = patch::guarded(json!({"spec": difference}), &stored.resource_version().unwrap_or_default());
        match api.patch(&Key::of(&stored), Part::Main, &patch).await {
            Ok(patched) => Ok(patched.parse()?),
            // Neither Karmada's role for an agent nor Keelson's lets it edit its Cluster.
            Err(error) if error.is_forbidden() => {
                let fields = Vec::from_iter(difference.as_object().into_iter().flatten().map(|(field, _)| &**field));
                tracing::warn!(
                    "the Cluster differs from the agent's flags in {}; edit it on the hub",
                    fields.join(", ")
                );
                Ok(stored)
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// Why an existing Cluster is not this member's to serve. One in Pull mode with no ID was made ready for an agent.
fn objection(name: &str, spec: &ClusterSpec, id: &str) -> Option<Refusal> {
    if !spec.id.is_empty() && spec.id != id {
        Some(format!(
            "the name {name} belongs to a different cluster; choose another name, or delete that Cluster first"
        ))
    } else if spec.sync_mode == SyncMode::Push {
        Some(format!("Cluster {name} is in Push mode; set its spec.syncMode to Pull to hand it to an agent"))
    } else {
        None
    }
}

/// What the options leave open is kept, since people edit Clusters.
fn describe(spec: &mut ClusterSpec, options: &AgentOptions, id: &str, is_insecure: bool) {
    (spec.sync_mode, spec.id, spec.insecure_skip_tls_verification) = (SyncMode::Pull, id.into(), is_insecure);
    for (field, option) in [
        (&mut spec.api_endpoint, &options.api_endpoint),
        (&mut spec.proxy_url, &options.proxy_url),
        (&mut spec.provider, &options.provider),
        (&mut spec.region, &options.region),
    ] {
        if let Some(value) = option {
            field.clone_from(value);
        }
    }
    if !options.zones.is_empty() {
        (spec.zone, spec.zones) = (String::new(), options.zones.clone());
    }
    let [own, impersonator] = credentials::references(options);
    spec.secret_ref = own.or(spec.secret_ref.take());
    spec.impersonator_secret_ref = impersonator.or(spec.impersonator_secret_ref.take());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pull_cluster_with_this_id_or_none_is_taken_up() {
        use SyncMode::{Pull, Push};
        for (id, sync_mode, words) in [
            ("ours", Pull, None),
            ("", Pull, None),
            ("theirs", Pull, Some("different cluster")),
            ("theirs", Push, Some("different cluster")),
            ("ours", Push, Some("Push mode")),
        ] {
            let refusal = objection("edge", &ClusterSpec { id: id.into(), sync_mode, ..Default::default() }, "ours");
            assert_eq!(refusal.is_some(), words.is_some(), "{id} {sync_mode:?}");
            assert!(refusal.unwrap_or_default().contains(words.unwrap_or_default()));
        }
    }

    #[test]
    fn what_the_options_leave_open_is_kept() {
        let mut options = AgentOptions::new("edge");
        (options.region, options.zones, options.report_secrets.credentials) =
            (Some("eu".into()), vec!["a".into()], false);
        let taints = json!([{"key": "drain", "effect": "NoSchedule"}]);
        let edited = json!({"syncMode": "Pull", "provider": "own", "region": "us", "zone": "z", "taints": taints});
        let mut spec = serde_json::from_value(edited).unwrap();
        describe(&mut spec, &options, "uid", false);
        let expected = json!({
            "id": "uid", "syncMode": "Pull", "provider": "own", "region": "eu", "zones": ["a"], "taints": taints,
            "impersonatorSecretRef": {"namespace": "karmada-cluster", "name": "edge-impersonator"},
        });
        assert_eq!(json!(spec), expected);
    }
}
