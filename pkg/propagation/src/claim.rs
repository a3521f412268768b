//! The first stage: decides which propagation policy claims a template, and marks the template with that claim.

use std::sync::Arc;

use keelson_api::work::ResourceBinding;
use keelson_core::{
    binding::job,
    object::{ObjectExt, ObjectId, meta, selector::Selectable},
    policy::{
        annotations,
        claim::{self, Claim, ClaimChoice, ClaimDecision, Policy, PolicyMatcher, WinReason},
    },
};
use keelson_runtime::Key;
use keelson_state::{
    HubView,
    events::{Audience, Event},
    index,
};
use serde_json::Value;

use crate::{Changes, Error, Stored, Write, skipped};

/// The source of the events of the claim and binding stages.
pub const EVENT_SOURCE: &str = "resource-detector";

/// A template, and the policy that it belongs to from now on.
pub struct Claimed {
    pub template: Value,
    /// A digest of what the template's author wrote, by which an edit is told from a change of status or of marks.
    pub fingerprint: String,
    pub policy: Option<Arc<Policy>>,
    /// Whether the policy's rules apply now. If not, as with a Lazy policy, the binding keeps the rules that it has.
    pub is_active: bool,
    /// Whether the policy takes the template from another by preemption.
    pub preempts: bool,
    /// Says which of a policy's `dependentOverrides` is missing, if that holds the policy up.
    pub missing_override: Option<String>,
    /// The other policies that select the template, and that the winner outranks.
    pub outranked: Vec<Outranked>,
}

/// A policy that lost a template to a better one. A catch-all policy may do so thousands of times, so the caller
/// chooses which of these events to record.
pub struct Outranked {
    pub loser: Key,
    pub winner: Key,
    /// Whether the winner has claimed the template just now.
    pub is_new_claim: bool,
    pub event: Event,
}

impl Claimed {
    /// Goes on with the template as the hub stored it, since the hub's admission may have changed more than the marks.
    pub fn update_from(&mut self, stored: Stored) {
        if let Stored::Template(template) = stored {
            self.fingerprint = claim::fingerprint(&template);
            self.template = template;
        }
    }
}

/// `None` if the template is absent, is being deleted, is never propagated, or is acted on in another API version.
pub fn claim(view: &dyn HubView, id: &ObjectId) -> Result<Option<(Claimed, Changes)>, Error> {
    let Some(template) = view.template(id)? else { return Ok(None) };
    let is_deleting = template.is_deleting() || view.namespace(&id.namespace).is_some_and(|home| home.is_deleting());
    if is_deleting || !is_in_scope(view, &template) || view.active_version(&id.gvk) != id.gvk {
        return Ok(None);
    }
    let fingerprint = claim::fingerprint(&template);
    let candidates = candidates(view, &template);
    let ClaimDecision { choice, new_metadata, is_active, missing_override } =
        decide(view, &template, &fingerprint, &candidates);

    let mut changes = Changes::default();
    let audience = || Audience::of_template(&template);
    let metadata = meta::of(&template);
    if metadata != new_metadata {
        changes.writes.push(Write::TemplateMetadata { id: id.clone(), old: metadata.into(), new: new_metadata.into() });
    }
    changes.events.extend(
        missing_override.as_ref().map(|cause| Event::warning(EVENT_SOURCE, audience(), "ApplyPolicyFailed", cause)),
    );
    if let ClaimChoice::Preempt { winner: Policy { claim: winner, .. }, loser: Policy { claim: loser, .. } } = choice {
        let success = format!("{winner} took it from {loser}.");
        changes.on_success.push(Event::normal(EVENT_SOURCE, audience(), "PreemptPolicySucceed", success));
        let failure = format!("{winner} could not take it from {loser}");
        changes.on_failure = Some(Event::warning(EVENT_SOURCE, audience(), "PreemptPolicyFailed", failure));
    }
    let outranked = warn_losers(choice, &candidates, &template, &mut changes.events);
    let preempts = matches!(choice, ClaimChoice::Preempt { .. });
    let policy = choice.policy().and_then(|chosen| candidates.iter().find(|policy| policy.claim == chosen.claim));
    let policy = policy.cloned();
    let claimed = Claimed { template, fingerprint, policy, is_active, preempts, missing_override, outranked };
    Ok(Some((claimed, changes)))
}

/// Whether the template may be claimed or depended on. If not, [`skipped::warnings`] says why.
pub fn is_in_scope(view: &dyn HubView, template: &Value) -> bool {
    let scope = &view.settings().scope;
    if scope.always_skips_object(template) || skipped::own_cause(view, template).is_some() {
        return false;
    }
    if !scope.skips_namespace(template.namespace()) {
        return true;
    }
    let object = Selectable::of(template);
    let is_included =
        |binding: &Arc<ResourceBinding>| annotations::includes_namespace(&binding.metadata, object.namespace);
    let parents =
        || view.bindings().find(&[index::bindings::depending_on(&template.gvk(), object.namespace, object.name)]);
    // A binding that is there already has to be let go when its policy or its parents no longer want it.
    let own = view.binding_of(&ObjectId::of(template));
    !skipped::is_made_by_kubernetes(template)
        && (!candidates(view, template).is_empty()
            || own.is_some_and(|own| {
                is_included(&own) || (own.spec.placement.is_none() && !own.spec.required_by.is_empty())
            })
            || parents().iter().any(is_included))
}

/// Those of the [`selecting`] policies that may claim the template.
pub fn candidates(view: &dyn HubView, template: &Value) -> Vec<Arc<Policy>> {
    let mut candidates = selecting(view, template);
    if view.settings().scope.skips_namespace(template.namespace()) {
        let object = Selectable::of(template);
        candidates.retain(|policy| policy.includes(&object));
    }
    candidates
}

/// The policies that may select the template, and the one that has claimed it. A version of a kind that the hub doesn't
/// prefer keeps the claims that it has, and gets no new ones.
pub fn selecting(view: &dyn HubView, template: &Value) -> Vec<Arc<Policy>> {
    let mut candidates = Vec::new();
    if view.preferred_version(&template.gvk()).is_none() {
        candidates = view.policies().find(&index::policies::may_select(&Selectable::of(template)));
    }
    candidates.extend(view.claiming_policy(Claim::read(&meta::of(template))));
    candidates
}

/// Chooses among the template's [`candidates`].
pub fn decide<'a>(
    view: &dyn HubView,
    template: &Value,
    fingerprint: &str,
    candidates: &'a [Arc<Policy>],
) -> ClaimDecision<'a> {
    let candidates: Vec<&Policy> = candidates.iter().map(Arc::as_ref).collect();
    let has_override = |namespace: &str, name: &str| view.overrides().contains(&Key::new(namespace, name));
    let preemption = view.settings().preemption;
    let binding =
        view.binding_of(&ObjectId::of(template)).filter(|binding| !job::is_for_earlier_run(binding, template));
    let matcher = PolicyMatcher { candidates: &candidates, preemption, has_override: &has_override };
    matcher.decide(template, fingerprint, binding.as_ref().map(|binding| &binding.metadata))
}

/// Adds a Warning to `events` for each policy that lost only by coming later, and returns those that were outranked. No
/// message names the template, so that one event serves for all that two policies contest.
fn warn_losers(
    choice: ClaimChoice,
    candidates: &[Arc<Policy>],
    template: &Value,
    events: &mut Vec<Event>,
) -> Vec<Outranked> {
    let mut outranked = Vec::new();
    let Some(winner) = choice.policy().filter(|winner| winner.validity.is_ok()) else { return outranked };
    let object = Selectable::of(template);
    for loser in candidates {
        let warning = |reason, message| Event::warning(EVENT_SOURCE, Audience::of_policy(loser), reason, message);
        match WinReason::between(winner, loser, &object) {
            None => {}
            Some(WinReason::Earlier) => {
                let message = format!(
                    "It matches better than {}, which keeps what it claimed first. Narrow or delete that policy, or \
                     use preemption.",
                    winner.claim
                );
                events.push(warning("AlreadyClaimed", message));
            }
            Some(why) => outranked.push(Outranked {
                loser: Key::of(&loser.stored),
                winner: Key::of(&winner.stored),
                is_new_claim: !matches!(choice, ClaimChoice::Keep(_)),
                event: warning(
                    "Outranked",
                    format!("It loses objects to {}, which {why}. keelson status counts them.", winner.claim),
                ),
            }),
        }
    }
    outranked
}
