//! What a rollout changes: the difference between the revision before and its target.

use std::collections::BTreeMap;

use keelson_api::{
    keys::namespace, meta::RawJson, policy::OverridePolicy, rollout::RolloutRevision, work::ResourceBinding,
};
use keelson_core::{
    envelope,
    object::ObjectId,
    overrides,
    rollout::{
        record::{ReleaseObject, UNKNOWN},
        revision::{self, Identity, Revision},
    },
    work::copy,
};
use serde_json::{Value, json};

use super::Run;
use crate::{Error, Reader, error::default_if_forbidden, reader::id_of, secret_mask};

/// One object that differs between the two revisions.
pub struct ObjectChange {
    pub object: ObjectId,
    /// `None` if the object is new, or its content is withheld. A Secret's values are masked, here and in `after`.
    pub before: Option<Value>,
    pub after: Option<Value>,
    pub overrides: Vec<OverrideChange>,
    /// Why its content is not shown.
    pub withheld: Option<&'static str>,
}

/// An override policy that differs between the two revisions.
pub struct OverrideChange {
    pub policy: String,
    /// Its spec before and after. `None` if it may hold a Secret's values.
    pub specs: Option<[Option<Value>; 2]>,
}

const FORBIDDEN: &str = "Showing the difference takes the right to read RolloutRevisions.";
/// A digest covers the cluster-wide overrides too, and an unchecked revision could show an approver anything.
const UNVERIFIED: &str = "Its revision is lost or damaged, or has cluster-wide overrides that you may not read.";

impl Run {
    /// The changes of at most `limit` objects, and how many more there are. It is empty if there is no earlier revision.
    pub async fn changes(&self, hub: &Reader, limit: usize) -> Result<(Vec<ObjectChange>, usize), Error> {
        let Some(stable) = &self.rollout.stable else { return Ok(Default::default()) };
        let target = &self.rollout.target;
        let objects = self.rollout.record.objects.iter();
        let changed: Vec<_> = objects.filter(|it| it.digest_in(stable) != it.digest_in(target)).collect();
        let mut owner = ResourceBinding::default().metadata;
        if self.is_of_policy() {
            owner.name = Some(self.owner.name.clone());
            owner.namespace = Some(self.owner.namespace.clone());
        } else if let Some(binding) = hub.get::<ResourceBinding>(&self.owner).await? {
            owner = binding.metadata;
        }
        let system = hub.settings().await?.map_or(namespace::DEFAULT_SYSTEM.into(), |it| it.system_namespace);

        let load =
            async |object: &ReleaseObject, name: &str| -> Result<Result<Option<Revision>, &'static str>, Error> {
                let Some(digest) = object.digest_in(name) else { return Ok(Ok(None)) };
                if digest == UNKNOWN {
                    return Ok(Err(UNVERIFIED));
                }
                let is_own = !self.is_of_policy() && object.id.same_object(&self.object);
                let identity = if is_own { Identity::Binding(&owner) } else { Identity::Template(&object.id) };
                let (namespace, name) = revision::location(&owner, digest, &system);
                let stored = match hub.get::<RolloutRevision>(&id_of::<RolloutRevision>(namespace, &name)).await {
                    Err(error) if error.is_forbidden() => return Ok(Err(FORBIDDEN)),
                    stored => stored?,
                };
                let verified = |part: &[RawJson]| Revision::from_object(stored.as_ref()?, part, identity, digest);
                if let Some(whole) = verified(&[]) {
                    return Ok(Ok(Some(whole)));
                }
                let part = id_of::<RolloutRevision>(&system, &revision::cluster_wide_name(namespace, &name));
                let part: Option<RolloutRevision> = default_if_forbidden(hub.get(&part).await, &mut Vec::new())?;
                Ok(part.and_then(|part| verified(&part.spec.overrides)).map(Some).ok_or(UNVERIFIED))
            };
        let mut changes = Vec::new();
        for object in changed.iter().take(limit) {
            let id = object.id.clone();
            changes.push(match futures::try_join!(load(object, stable), load(object, target))? {
                (Ok(before), Ok(after)) => compare(id, [before, after]),
                (Err(why), _) | (_, Err(why)) => {
                    ObjectChange { object: id, before: None, after: None, overrides: Vec::new(), withheld: Some(why) }
                }
            });
        }
        Ok((changes, changed.len().saturating_sub(limit)))
    }
}

fn compare(object: ObjectId, revisions: [Option<Revision>; 2]) -> ObjectChange {
    let content = |revision: &Revision| copy::user_content(envelope::open(&revision.template).into_owned());
    let [mut before, mut after] = revisions.each_ref().map(|revision| revision.as_ref().map(content));
    secret_mask::mask_values(&mut before, &mut after);

    let mut policies = BTreeMap::<String, [Option<&OverridePolicy>; 2]>::new();
    for (side, revision) in revisions.iter().enumerate() {
        for policy in revision.iter().flat_map(|revision| &revision.overrides) {
            policies.entry(overrides::title(policy)).or_default()[side] = Some(policy);
        }
    }
    policies.retain(|_, [before, after]| before != after);
    let overrides = policies.into_iter().map(|(policy, versions)| {
        let is_shown = !versions.into_iter().flatten().any(may_edit_secrets);
        OverrideChange { policy, specs: is_shown.then(|| versions.map(|version| Some(json!(version?.spec)))) }
    });
    ObjectChange { object, before, after, overrides: overrides.collect(), withheld: None }
}

fn may_edit_secrets(policy: &OverridePolicy) -> bool {
    let selectors = &policy.spec.resource_selectors;
    selectors.is_empty()
        || selectors.iter().any(|it| it.kind == "Secret" || envelope::is_envelope_kind(&it.api_version, &it.kind))
}
