//! Finds the member's Cluster on the hub, or creates it. A Cluster that belongs to another member is refused.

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

/// Why this member can't register under its name. Retrying won't help.
type Refusal = String;

/// The fields that are read from other Clusters.
#[derive(Deserialize)]
struct ClusterSummary {
    metadata: ObjectMeta,
    spec: SpecSummary,
}

#[derive(Deserialize)]
struct SpecSummary {
    #[serde(default)]
    id: String,
}

impl AgentContext {
    /// Creates the Cluster, or updates it if it differs from the options. The outer error is worth a retry, and the
    /// inner one is final.
    pub(super) async fn register(&self) -> Result<Result<Cluster, Refusal>, ReconcileError> {
        let api = Api::of::<Cluster>(&self.hub);
        let name = &self.options.cluster_name;
        let stored: Option<Cluster> = match api.get(&Key::new("", name)).await {
            // Deleting a Cluster can also delete the RBAC that lets its agent read it.
            Err(error) if error.is_forbidden() && self.deletion.was_seen() => None,
            stored => stored?.map(|object| object.parse()).transpose()?,
        };
        match &stored {
            Some(stored) => match (reason_to_refuse(name, &stored.spec, &self.id), stored.metadata.is_deleting()) {
                (Some(_), true) => {
                    return Err(ReconcileError::Failed(format!("an earlier Cluster {name} is still being deleted")));
                }
                (Some(refusal), false) => return Ok(Err(refusal)),
                (None, is_deleting) => self.deletion.set(is_deleting),
            },
            None if self.deletion.was_seen() => {
                return Err(ReconcileError::Failed(format!(
                    "Cluster {name} was deleted; uninstall this agent, or restart it to rejoin"
                )));
            }
            None => {}
        }
        if stored.as_ref().is_none_or(|stored| stored.spec.id.is_empty())
            && let Some(duplicate) = self.find_duplicate().await?
        {
            let message = format!("this cluster is registered as {}", duplicate.name.as_deref().unwrap_or_default());
            if duplicate.is_deleting() {
                return Err(ReconcileError::Failed(format!("{message}, which is still being deleted")));
            }
            return Ok(Err(format!("{message}; use that name, or delete that Cluster first")));
        }
        self.ensure_namespaces().await;
        let mut spec = stored.as_ref().map(|stored| stored.spec.clone()).unwrap_or_default();
        apply_options(&mut spec, &self.options, &self.id, self.member_config.accept_invalid_certs);
        let cluster = match stored {
            Some(stored) => self.update_cluster(&api, stored, &spec).await?,
            None => self.create_cluster(&api, spec).await?,
        };
        Ok(Ok(cluster))
    }

    async fn create_cluster(&self, api: &Api, spec: ClusterSpec) -> Result<Cluster, ReconcileError> {
        let name = &self.options.cluster_name;
        let created = match api.create("", &Cluster::new(name, spec)).await {
            Err(error) if error.is_not_found() => {
                let message = "it has no Cluster API; check the kubeconfig, or start the manager";
                return Err(ReconcileError::Failed(message.into()));
            }
            created => created?,
        };
        tracing::info!(cluster = name, "registered");
        Ok(created.parse()?)
    }

    /// Finds a Cluster that has this member's ID and another name. Returns `None` if the agent may not list Clusters.
    async fn find_duplicate(&self) -> Result<Option<ObjectMeta>, api::Error> {
        #[derive(Deserialize)]
        struct List {
            items: Option<Vec<ClusterSummary>>,
        }
        let list: List = match api::get(&self.hub, &Cluster::url_path(&(), None), "application/json").await {
            Err(error) if error.is_forbidden() || error.is_not_found() => return Ok(None),
            body => serde_json::from_slice(&body?)?,
        };
        let is_duplicate = |other: &ClusterSummary| {
            other.spec.id == self.id && other.metadata.name.as_ref() != Some(&self.options.cluster_name)
        };
        Ok(list.items.into_iter().flatten().find(is_duplicate).map(|duplicate| duplicate.metadata))
    }

    /// Failures are ignored: an agent with narrow RBAC can't create namespaces, and relies on the manager. If one stays
    /// missing, writing the Lease or the Secrets reports it.
    async fn ensure_namespaces(&self) {
        let mut names = vec![namespace::CLUSTER, &self.options.cluster_namespace];
        names.dedup();
        for name in names {
            if let Err(error) = bootstrap::ensure_namespace(&self.hub, name).await {
                tracing::debug!("{error}");
            }
        }
    }

    async fn update_cluster(&self, api: &Api, stored: Cluster, spec: &ClusterSpec) -> Result<Cluster, ReconcileError> {
        if stored.metadata.is_deleting() {
            return Ok(stored);
        }
        let Some(difference) = patch::between(&json!(stored.spec), &json!(spec)) else { return Ok(stored) };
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

/// Why this member can't use an existing Cluster. It can use one in Pull mode with no ID, which was created in advance
/// for an agent.
fn reason_to_refuse(name: &str, spec: &ClusterSpec, id: &str) -> Option<Refusal> {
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

/// Sets the fields that the options specify. The others are kept, because people edit Clusters.
fn apply_options(spec: &mut ClusterSpec, options: &AgentOptions, id: &str, is_insecure: bool) {
    spec.sync_mode = SyncMode::Pull;
    spec.id = id.into();
    spec.insecure_skip_tls_verification = is_insecure;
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
        spec.zone.clear();
        spec.zones.clone_from(&options.zones);
    }
    let [own, impersonator] = credentials::references(options);
    spec.secret_ref = own.or(spec.secret_ref.take());
    spec.impersonator_secret_ref = impersonator.or(spec.impersonator_secret_ref.take());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pull_cluster_with_this_id_or_none_is_accepted() {
        use SyncMode::{Pull, Push};
        for (id, sync_mode, words) in [
            ("ours", Pull, None),
            ("", Pull, None),
            ("theirs", Pull, Some("different cluster")),
            ("theirs", Push, Some("different cluster")),
            ("ours", Push, Some("Push mode")),
        ] {
            let refusal =
                reason_to_refuse("edge", &ClusterSpec { id: id.into(), sync_mode, ..Default::default() }, "ours");
            assert_eq!(refusal.is_some(), words.is_some(), "{id} {sync_mode:?}");
            assert!(refusal.unwrap_or_default().contains(words.unwrap_or_default()));
        }
    }

    #[test]
    fn fields_that_the_options_do_not_set_are_kept() {
        let mut options = AgentOptions::new("edge");
        options.region = Some("eu".into());
        options.zones = vec!["a".into()];
        options.report_secrets.credentials = false;
        let taints = json!([{"key": "drain", "effect": "NoSchedule"}]);
        let edited = json!({"syncMode": "Pull", "provider": "own", "region": "us", "zone": "z", "taints": taints});
        let mut spec = serde_json::from_value(edited).unwrap();
        apply_options(&mut spec, &options, "uid", false);
        let expected = json!({
            "id": "uid", "syncMode": "Pull", "provider": "own", "region": "eu", "zones": ["a"], "taints": taints,
            "impersonatorSecretRef": {"namespace": "karmada-cluster", "name": "edge-impersonator"},
        });
        assert_eq!(json!(spec), expected);
    }
}
