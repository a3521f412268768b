//! Writes a binding's Works.

use futures::{StreamExt, stream};
use keelson_api::cluster::SyncMode;
use keelson_core::{
    object::ObjectId,
    overrides::OverrideError,
    work::{copy, render},
};
use keelson_propagation::{RenderError, RenderInput, RenderedManifest, Staging, Target, Turn};
use keelson_runtime::Key;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Slot, events};
use crate::{
    error::ReconcileError,
    events::Audience,
    execution::{DEPENDENCY_PATIENCE, DependencyGate},
    hub::Hub,
};

/// How many of one binding's Works are written at once.
const WRITES_AT_ONCE: usize = 16;

/// Gives each cluster's name, and its Work or why it has none.
pub(super) async fn place_all(
    hub: &Hub,
    latest: &RenderInput<'_>,
    posts: &[Target],
    staging: Option<&Staging<'_>>,
) -> Vec<(Option<String>, Result<Key, ReconcileError>)> {
    let (confirmed, mut placements) = (OnceCell::new(), Vec::new());
    for post in posts {
        let (input, is_earlier) = match staging.map_or(Turn::Latest, |staging| staging.turn(post)) {
            Turn::Latest => (latest, false),
            Turn::Earlier(input) => (input, true),
            Turn::Frozen => continue,
        };
        let placement = Placement { hub, input, is_earlier, post, confirmed: &confirmed };
        placements.push(async move { (Some(post.name().into()), placement.place().await) });
    }
    stream::iter(placements).buffered(WRITES_AT_ONCE).collect().await
}

struct Placement<'a> {
    hub: &'a Hub,
    input: &'a RenderInput<'a>,
    /// Whether a rollout keeps the cluster from the template as it is now.
    is_earlier: bool,
    post: &'a Target,
    /// Set before the binding's first Work is written.
    confirmed: &'a OnceCell<()>,
}

impl Placement<'_> {
    /// A revision is stored in its template's namespace, so it has no more say than an OverridePolicy there.
    fn is_within_reach(&self, id: &ObjectId) -> bool {
        let placed = self.post.work.as_deref().and_then(render::object_of);
        let mut known = placed.into_iter().chain([ObjectId::from(&self.input.binding.spec.resource)]);
        known.any(|known| ObjectId { name: id.name.clone(), ..known }.same_object(id))
    }

    async fn place(self) -> Result<Key, ReconcileError> {
        let Self { hub, input, post, .. } = self;
        let (binding, template, name) = (input.binding, &*input.template, post.name());
        let RenderedManifest { object, applied } = match hub.pipeline().draft(input, post.replicas, &post.cluster).await
        {
            Ok(draft) => draft,
            Err(RenderError::Interpreter(error)) => return Err(error.into()),
            Err(RenderError::Override(error)) => return Err(override_failed(hub, template, name, &error)),
        };
        let id = ObjectId::of(&object);
        if self.is_earlier && !self.is_within_reach(&id) {
            return Err(ReconcileError::Failed(format!(
                "its earlier revision would place {id}, which is out of its reach"
            )));
        }
        let slot = Slot::find(hub, name, &id)?;
        let holder = slot.stored.as_ref().and_then(|work| render::binding_of(&work.metadata));
        let holder = holder.map(|(namespace, name)| Key::new(namespace, name));
        if let Some(holder) = holder.filter(|it| *it != Key::of(binding) && hub.caches.bindings.contains(it)) {
            return Err(ReconcileError::Failed(format!("binding {holder} places the same object there")));
        }
        let mut work = slot.draft()?;
        render::for_binding(&mut work, binding, name, object, &applied)
            .map_err(|error| ReconcileError::Failed(error.to_string()))?;
        if let Some(stored) = slot.stored.as_deref().filter(|_| self.is_earlier) {
            render::keep_stored_manifest(&mut work, stored);
        }
        if slot.stored.as_deref() == Some(&work) {
            return Ok(slot.key);
        }
        self.confirmed.get_or_try_init(|| hub.confirm(binding)).await?;
        // An agent can't see what a Work needs, so for a pull member the order is kept here.
        let is_held = post.cluster.spec.sync_mode == SyncMode::Pull && hub.awaits_dependencies(name, &work);
        if is_held && hub.progress.held_for(binding) < DEPENDENCY_PATIENCE {
            return Err(ReconcileError::Waiting("its dependencies".into()));
        }
        slot.store(hub, work).await.map_err(|error| match error {
            ReconcileError::Api(error) if !error.is_conflict() && !error.is_not_found() => ReconcileError::Failed(
                format!("its Work was not stored: {}", copy::redact(template, &error.to_string())),
            ),
            error => error,
        })?;
        if slot.stored.is_none() {
            let message = format!("Its Work for {name} is stored.");
            events(hub, binding).announce(&Audience::of_binding(binding), "SyncWorkSucceed", &message);
            for policy in &applied.policies {
                let (audience, message) = (Audience::of_template(template), format!("{policy} edits it for {name}."));
                hub.events.by("override-manager").announce(&audience, "ApplyOverridePolicySucceed", &message);
            }
        }
        Ok(slot.key)
    }
}

/// Warns on the template.
pub(crate) fn override_failed(hub: &Hub, template: &Value, cluster: &str, error: &OverrideError) -> ReconcileError {
    let message = format!("For {cluster}, {error}");
    hub.events.by("override-manager").warn(&Audience::of_template(template), "ApplyOverridePolicyFailed", &message);
    ReconcileError::Failed(error.to_string())
}
