//! Renders a template as one cluster is to have it: with that cluster's replicas and overrides.

use std::{borrow::Cow, sync::Arc};

use keelson_api::{
    cluster::Cluster,
    config::Operation,
    policy::OverridePolicy,
    work::{ResourceBinding, TargetCluster},
};
use keelson_core::{
    binding::job,
    envelope, failover,
    object::{Marks, ObjectExt},
    overrides::{self, Applied, OverrideError},
    policy::annotations,
    work::render,
};
use keelson_state::{
    HubView,
    events::{Audience, Event},
};
use serde_json::Value;

use crate::{Error, envelopes};

pub(crate) const EVENT_SOURCE: &str = "override-manager";
/// By these an Argo CD that also manages the member would take a copy for its own, and prune it. Its label
/// `app.kubernetes.io/instance` has to stay, because selectors use it.
const TRACKING_ANNOTATIONS: [&str; 2] = ["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id"];

/// What a binding's manifests are made from: the template and overrides of today, or those of an earlier revision.
#[derive(Clone)]
pub struct RenderInput<'a> {
    pub binding: &'a ResourceBinding,
    pub template: Cow<'a, Value>,
    /// Includes every policy that can select the template.
    pub overrides: Vec<Arc<OverridePolicy>>,
    /// Each cluster's share of a divided Job's completions.
    completions: Vec<TargetCluster>,
    /// More than one for an Indexed Job that is placed whole.
    pub(crate) pods_per_replica: i32,
    /// Whether the template's replicas were set to zero when it was stored as a revision, and so have to be set again.
    pub(crate) is_sizeless: bool,
}

/// An object for one cluster, which has yet to get the marks of its Work.
pub struct RenderedManifest {
    pub object: Value,
    pub applied: Applied,
}

impl<'a> RenderInput<'a> {
    pub fn new(binding: &'a ResourceBinding, template: Cow<'a, Value>, overrides: Vec<Arc<OverridePolicy>>) -> Self {
        let completions = render::job_completions(&template, &binding.spec);
        let pods_per_replica = job::pods_per_replica(&binding.spec, &template);
        Self { binding, template, overrides, completions, pods_per_replica, is_sizeless: false }
    }

    pub async fn render(
        &self,
        view: &dyn HubView,
        cluster: &Cluster,
        replicas: i32,
    ) -> Result<RenderedManifest, Error> {
        let name = cluster.metadata.name.as_deref().unwrap_or_default();
        let mut object = match self.with_replicas(view, replicas).await? {
            Some(resized) => resized,
            // The rule can be deleted at any moment, also after the rollout has looked for it.
            None if self.is_sizeless && replicas != 0 => {
                let problem = "no rule sets an earlier revision's replicas".into();
                let source = keelson_interpreter::Error::Rule { rule: "ReviseReplica".into(), problem };
                return Err(Error::Interpreter { operation: Operation::ReviseReplica, source });
            }
            None => {
                envelopes::validate(view, &self.template)?;
                envelope::open(&self.template).into_owned()
            }
        };
        if let Some(share) = self.completions.iter().find(|share| share.name == name) {
            object.map_at(&["spec"]).insert("completions".into(), share.replicas.into());
        }
        let applied = apply_overrides(&mut object, &self.overrides, cluster)?;
        if annotations::strips_tracking(&self.binding.metadata) {
            object.retain_marks(Marks::Annotations, |key| !TRACKING_ANNOTATIONS.contains(&key));
        }
        if view.settings().state_injection {
            for (key, value) in failover::inherited_labels(&self.binding.spec, name).into_iter().flatten() {
                object.set_mark(Marks::Labels, key, value);
            }
        }
        Ok(RenderedManifest { object, applied })
    }

    /// `None` if the template has no replicas to set, and so goes to each cluster as it is.
    pub(crate) async fn with_replicas(&self, view: &dyn HubView, replicas: i32) -> Result<Option<Value>, Error> {
        if !render::is_workload(&self.binding.spec) {
            return Ok(None);
        }
        let pods = replicas.saturating_mul(self.pods_per_replica);
        let revised = view.interpreter().revise_replicas(&self.template, pods).await;
        revised.map_err(Error::interpreting(Operation::ReviseReplica))
    }
}

pub(crate) fn apply_overrides(
    object: &mut Value,
    policies: &[Arc<OverridePolicy>],
    cluster: &Cluster,
) -> Result<Applied, OverrideError> {
    overrides::apply(object, &policies.iter().map(Arc::as_ref).collect::<Vec<_>>(), cluster)
}

pub(crate) fn override_warning(template: &Value, cluster: &str, error: &OverrideError) -> Event {
    let message = format!("For {cluster}, {error}");
    Event::warning(EVENT_SOURCE, Audience::of_template(template), "ApplyOverridePolicyFailed", message)
}
