//! What the members should hold after any series of changes, worked out with none of the code under test.

use std::collections::BTreeMap;

use super::{check, check_applied, check_copy, random::Rng, until_ok};
use crate::harness::*;

const OVERRIDE_LABEL: &str = "tint";

#[derive(Clone, Copy, Debug)]
enum Placement {
    Only(&'static str),
    Both,
    OneToTwo,
}

impl Placement {
    const ALL: &[Self] = &[Self::Only("member1"), Self::Only("member2"), Self::Both, Self::Both, Self::OneToTwo];

    /// The placement as a merge patch, which clears the fields of any earlier placement.
    fn json(self) -> Value {
        let placement = match self {
            Self::Only(name) => on(&[name]),
            Self::Both => on(BOTH),
            Self::OneToTwo => return on(BOTH).with(weighted(&[("member1", 1), ("member2", 2)])),
        };
        json!({"clusterAffinity": placement["clusterAffinity"], "replicaScheduling": null})
    }

    fn share(self, member: &str, replicas: i32) -> Option<i32> {
        match self {
            Self::Only(name) => (name == member).then_some(replicas),
            Self::Both => Some(replicas),
            Self::OneToTwo => Some(replicas / 3 * if member == "member1" { 1 } else { 2 }),
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Content {
    edition: u32,
    /// A multiple of three, so that no share is rounded.
    replicas: i32,
}

/// The expected state of one template, its policy and its override. Each of the three may be deleted and created again.
pub(super) struct TemplateModel<'a> {
    fleet: &'a Fleet,
    template: Value,
    content: Option<Content>,
    placement: Placement,
    policy: Option<Value>,
    policy_name: String,
    /// The member that the override labels, and the label's value.
    label_override: Option<(&'static str, u32)>,
    /// By member, the UIDs of the copies that must not be replaced, because nothing has removed them since `settle`.
    stable_uids: BTreeMap<&'a str, String>,
    serial: u32,
}

impl<'a> TemplateModel<'a> {
    /// Places the template in both members.
    pub(super) fn new(fleet: &'a Fleet, template: Value) -> Self {
        let mut index = Self {
            fleet,
            policy_name: template.name().into(),
            template,
            content: None,
            placement: Placement::Both,
            policy: None,
            label_override: None,
            stable_uids: BTreeMap::new(),
            serial: 0,
        };
        index.set_content(Content { edition: 0, replicas: 3 });
        index.set_placement(Placement::Both);
        index
    }

    /// Makes one random change. Copies are edited or deleted only in `reachable` members.
    pub(super) fn change(&mut self, rng: &mut Rng, reachable: &[&'a Server]) {
        self.serial += 1;
        let hub = &self.fleet.hub;
        let serial = self.serial;
        let target = Some(*rng.pick(reachable)).filter(|member| self.stable_uids.contains_key(member.name()));
        match (rng.below(12), self.content, target) {
            (0, Some(_), _) => {
                self.note("deleted");
                hub.delete(&self.template);
                self.content = None;
                self.stable_uids.clear();
            }
            (1, _, _) if self.policy.is_some() => {
                self.note("policy deleted");
                self.policy.take().inspect(|policy| hub.delete(policy));
            }
            (1..=3, _, _) => self.set_placement(*rng.pick(Placement::ALL)),
            (4, _, _) => self.set_label_override(None),
            (5, _, _) => self.set_label_override(Some((*rng.pick(BOTH), serial))),
            (6, _, Some(member)) => {
                self.note(&format!("edited in {}", member.name()));
                member.patch(&self.template, self.fields(Content { edition: u32::MAX, replicas: 100 }));
            }
            (7, _, Some(member)) => {
                self.note(&format!("deleted in {}", member.name()));
                member.delete(&self.template);
                self.stable_uids.remove(member.name());
            }
            (8 | 9, Some(content), _) => self.set_content(Content { replicas: *rng.pick(&[3, 6, 9]), ..content }),
            (_, content, _) => {
                self.set_content(Content { edition: serial, replicas: content.map_or(3, |it| it.replicas) })
            }
        }
    }

    fn note(&self, change: &str) {
        println!("  {}: {change}", self.template.name());
    }

    /// The template's fields for this content, as a patch or a pattern.
    fn fields(&self, content: Content) -> Value {
        if self.template["kind"] == "ConfigMap" {
            return edition(content.edition);
        }
        let container = json!({"name": "main", "image": format!("registry.invalid/app:{}", content.edition)});
        replicas(content.replicas).with_spec(json!({"template": {"spec": {"containers": [container]}}}))
    }

    fn set_content(&mut self, content: Content) {
        self.note(&format!("{content:?}"));
        match self.content.replace(content) {
            Some(_) => self.fleet.hub.patch(&self.template, self.fields(content)),
            None => self.fleet.hub.create(&self.template.with(self.fields(content))),
        };
    }

    fn set_placement(&mut self, placement: Placement) {
        self.note(&format!("{placement:?}"));
        self.placement = placement;
        self.stable_uids.retain(|member, _| placement.share(member, 3).is_some());
        let hub = &self.fleet.hub;
        if let Some(policy) = &self.policy {
            hub.patch(policy, json!({"spec": {"placement": placement.json()}}));
            return;
        }
        let named = |name: &str| policy(&self.fleet.ns, name, selector(&self.template), placement.json());
        // The previous policy may still exist, because of its finalizer.
        if hub.has(&named(&self.policy_name)) {
            self.policy_name.push('x');
        }
        self.policy = Some(hub.create(&named(&self.policy_name)));
    }

    fn set_label_override(&mut self, label_override: Option<(&'static str, u32)>) {
        self.note(&format!("override {label_override:?}"));
        let hub = &self.fleet.hub;
        let (member, value) = label_override.unwrap_or_default();
        let overriders =
            json!({"labelsOverrider": [{"operator": "add", "value": {OVERRIDE_LABEL: value.to_string()}}]});
        let policy = override_policy(&self.fleet.ns, self.template.name(), &self.template, &[member], overriders);
        match (std::mem::replace(&mut self.label_override, label_override), label_override) {
            (_, None) => hub.delete(&policy),
            (None, _) => drop(hub.create(&policy)),
            (Some(_), _) => drop(hub.patch(&policy, json!({"spec": policy["spec"]}))),
        }
    }

    fn expected(&self, member: &str) -> Option<Value> {
        let content = self.content?;
        let fields = self.fields(Content { replicas: self.placement.share(member, content.replicas)?, ..content });
        let label_override =
            self.label_override.filter(|(labelled, _)| *labelled == member).map(|(_, value)| value.to_string());
        let mut pattern = fields;
        pattern["metadata"] = json!({"labels": {OVERRIDE_LABEL: label_override}});
        Some(pattern)
    }

    /// Without a policy, copies stay at whatever state had reached them, which no model can know.
    pub(super) fn restore_policy(&mut self) {
        if self.policy.is_none() {
            self.set_placement(self.placement);
        }
    }

    /// Waits until the members match the model, checks that no copy was needlessly replaced, and records every copy's
    /// UID.
    pub(super) fn settle(&mut self) {
        let (hub, m1, m2, _) = self.fleet.parts();
        until_ok(|| {
            self.check_binding()?;
            [m1, m2].into_iter().try_for_each(|it| check_copy(hub, it, &self.template, self.expected(it.name())))
        });
        for member in [m1, m2] {
            if self.expected(member.name()).is_some() {
                let uid = member.get(&self.template).uid();
                let stable_uid = self.stable_uids.entry(member.name()).or_insert_with(|| uid.clone());
                assert_eq!(*stable_uid, uid, "{} was needlessly replaced in {}", self.template.name(), member.name());
            }
        }
    }

    /// Copies can match by chance while changes are still on their way. The binding shows that those have arrived.
    fn check_binding(&self) -> Result<(), String> {
        let hub = &self.fleet.hub;
        let binding = binding_of(&self.template);
        if self.content.is_none() {
            return check(hub, &binding, None);
        }
        let Some(policy) = &self.policy else { return check(hub, &binding, None) };
        let clusters = Vec::from_iter(BOTH.iter().copied().filter(|member| self.expected(member).is_some()));
        let pattern = targets(&clusters)
            .with_spec(json!({"resource": {"uid": hub.get(&self.template).uid()}}))
            .with_labels(json!({POLICY_ID: policy.uid()}));
        check(hub, &binding, Some(pattern))?;
        check_applied(hub, &self.template)
    }
}
