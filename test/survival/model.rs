//! What the members should hold after any series of changes, worked out with none of the code under test.

use std::collections::BTreeMap;

use super::{check, check_applied, check_copy, random::Dice, until_right};
use crate::harness::*;

const TINT: &str = "tint";

#[derive(Clone, Copy, Debug)]
enum Placement {
    Only(&'static str),
    Both,
    OneToTwo,
}

impl Placement {
    const ALL: &[Self] = &[Self::Only("member1"), Self::Only("member2"), Self::Both, Self::Both, Self::OneToTwo];

    /// As a merge patch, so that it also replaces any other.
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

/// One template, with a policy and an override of its own. Each of the three comes and goes.
pub(super) struct Subject<'a> {
    fleet: &'a Fleet,
    template: Value,
    content: Option<Content>,
    placement: Placement,
    policy: Option<Value>,
    policy_name: String,
    /// The member that the override labels, and the label's value.
    tint: Option<(&'static str, u32)>,
    /// The UIDs of the copies that have had no reason to go since the last settling, by member.
    pinned: BTreeMap<&'a str, String>,
    serial: u32,
}

impl<'a> Subject<'a> {
    /// Places the template in both members.
    pub(super) fn new(fleet: &'a Fleet, template: Value) -> Self {
        let mut subject = Self {
            fleet,
            policy_name: template.name().into(),
            template,
            content: None,
            placement: Placement::Both,
            policy: None,
            tint: None,
            pinned: BTreeMap::new(),
            serial: 0,
        };
        subject.set_content(Content { edition: 0, replicas: 3 });
        subject.set_placement(Placement::Both);
        subject
    }

    /// Makes one change. Only `reachable` members are meddled with.
    pub(super) fn change(&mut self, dice: &mut Dice, reachable: &[&'a Server]) {
        self.serial += 1;
        let (hub, serial) = (&self.fleet.hub, self.serial);
        let victim = Some(*dice.pick(reachable)).filter(|member| self.pinned.contains_key(member.name()));
        match (dice.below(12), self.content, victim) {
            (0, Some(_), _) => {
                self.note("deleted");
                hub.delete(&self.template);
                self.content = None;
                self.pinned.clear();
            }
            (1, _, _) if self.policy.is_some() => {
                self.note("policy deleted");
                self.policy.take().inspect(|policy| hub.delete(policy));
            }
            (1..=3, _, _) => self.set_placement(*dice.pick(Placement::ALL)),
            (4, _, _) => self.set_tint(None),
            (5, _, _) => self.set_tint(Some((*dice.pick(BOTH), serial))),
            (6, _, Some(member)) => {
                self.note(&format!("edited in {}", member.name()));
                member.patch(&self.template, self.fields(Content { edition: u32::MAX, replicas: 100 }));
            }
            (7, _, Some(member)) => {
                self.note(&format!("deleted in {}", member.name()));
                member.delete(&self.template);
                self.pinned.remove(member.name());
            }
            (8 | 9, Some(content), _) => self.set_content(Content { replicas: *dice.pick(&[3, 6, 9]), ..content }),
            (_, content, _) => {
                self.set_content(Content { edition: serial, replicas: content.map_or(3, |it| it.replicas) })
            }
        }
    }

    fn note(&self, change: &str) {
        println!("  {}: {change}", self.template.name());
    }

    /// As a patch or a pattern.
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
        self.pinned.retain(|member, _| placement.share(member, 3).is_some());
        let hub = &self.fleet.hub;
        if let Some(policy) = &self.policy {
            hub.patch(policy, json!({"spec": {"placement": placement.json()}}));
            return;
        }
        let named = |name: &str| policy(&self.fleet.ns, name, selector(&self.template), placement.json());
        // The last one may still be held by its finalizer.
        if hub.has(&named(&self.policy_name)) {
            self.policy_name.push('x');
        }
        self.policy = Some(hub.create(&named(&self.policy_name)));
    }

    fn set_tint(&mut self, tint: Option<(&'static str, u32)>) {
        self.note(&format!("override {tint:?}"));
        let (hub, (member, value)) = (&self.fleet.hub, tint.unwrap_or_default());
        let overriders = json!({"labelsOverrider": [{"operator": "add", "value": {TINT: value.to_string()}}]});
        let policy = override_policy(&self.fleet.ns, self.template.name(), &self.template, &[member], overriders);
        match (std::mem::replace(&mut self.tint, tint), tint) {
            (_, None) => hub.delete(&policy),
            (None, _) => drop(hub.create(&policy)),
            (Some(_), _) => drop(hub.patch(&policy, json!({"spec": policy["spec"]}))),
        }
    }

    fn expected(&self, member: &str) -> Option<Value> {
        let content = self.content?;
        let fields = self.fields(Content { replicas: self.placement.share(member, content.replicas)?, ..content });
        let tint = self.tint.filter(|(tinted, _)| *tinted == member).map(|(_, value)| value.to_string());
        let mut pattern = fields;
        pattern["metadata"] = json!({"labels": {TINT: tint}});
        Some(pattern)
    }

    /// Without a policy, copies stay at whatever state had reached them, which no model can know.
    pub(super) fn restore_policy(&mut self) {
        if self.policy.is_none() {
            self.set_placement(self.placement);
        }
    }

    /// Waits until the members match, checks the pinned UIDs, and pins every copy.
    pub(super) fn settle(&mut self) {
        let (hub, m1, m2, _) = self.fleet.parts();
        until_right(|| {
            self.check_binding()?;
            [m1, m2].into_iter().try_for_each(|it| check_copy(hub, it, &self.template, self.expected(it.name())))
        });
        for member in [m1, m2] {
            if self.expected(member.name()).is_some() {
                let uid = member.get(&self.template).uid();
                let pinned = self.pinned.entry(member.name()).or_insert_with(|| uid.clone());
                assert_eq!(*pinned, uid, "{} was needlessly replaced in {}", self.template.name(), member.name());
            }
        }
    }

    /// Copies can match by chance while changes are still on their way. The binding shows that those have arrived.
    fn check_binding(&self) -> Result<(), String> {
        let (hub, binding) = (&self.fleet.hub, binding_of(&self.template));
        let (Some(_), Some(policy)) = (self.content, &self.policy) else { return check(hub, &binding, None) };
        let clusters = Vec::from_iter(BOTH.iter().copied().filter(|member| self.expected(member).is_some()));
        let pattern = targets(&clusters)
            .with_spec(json!({"resource": {"uid": hub.get(&self.template).uid()}}))
            .with_labels(json!({POLICY_ID: policy.uid()}));
        check(hub, &binding, Some(pattern))?;
        check_applied(hub, &self.template)
    }
}
