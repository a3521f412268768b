//! Changes to a Cluster's taints, as karmadactl spells them.

use std::str::FromStr;

use keelson_api::{
    cluster::Cluster,
    keys::taint::UNSCHEDULABLE,
    meta::{Taint, TaintEffect},
};
use keelson_core::object::{names::ClusterName, syntax};
use keelson_runtime::{
    api::{self, Part},
    patch,
    server::Server,
};
use serde_json::json;

/// Each status report changes a Cluster's resourceVersion, so a write may lose a race or two.
const ATTEMPTS: usize = 10;

/// What to do to a Cluster's taints.
#[derive(Clone, Debug)]
pub struct TaintRequest {
    pub edits: Vec<TaintEdit>,
    /// Lets an existing taint take a new value.
    pub overwrite: bool,
}

impl TaintRequest {
    pub fn cordon() -> Self {
        let taint = Taint {
            key: UNSCHEDULABLE.into(),
            value: String::new(),
            effect: TaintEffect::NoSchedule,
            time_added: None,
        };
        Self { edits: vec![TaintEdit::Add(taint)], overwrite: true }
    }

    pub fn uncordon() -> Self {
        let removal = TaintEdit::Remove { key: UNSCHEDULABLE.into(), effect: Some(TaintEffect::NoSchedule) };
        Self { edits: vec![removal], overwrite: false }
    }
}

/// Why a Cluster was not edited. The messages are meant to follow the Cluster's name.
#[derive(Debug, thiserror::Error)]
pub enum TaintError {
    #[error(transparent)]
    Request(api::Error),
    #[error("there is no such Cluster")]
    NotFound,
    #[error("it has the taint {}={}:{:?}; pass --overwrite to change it", .0.key, .0.value, .0.effect)]
    ValueDiffers(Taint),
    #[error("something else keeps changing it; try again")]
    TooManyConflicts,
}

/// Returns whether the taints changed or, in a dry run, would change.
pub async fn edit_cluster(hub: &Server, name: &ClusterName, request: &TaintRequest) -> Result<bool, TaintError> {
    let clusters = hub.cluster_scoped::<Cluster>();
    for _ in 0..ATTEMPTS {
        let cluster = clusters.get(name.as_str()).await.map_err(|error| TaintError::Request(error.source))?;
        let cluster = cluster.ok_or(TaintError::NotFound)?;
        let taints =
            apply(&cluster.spec.taints, &request.edits, request.overwrite).map_err(TaintError::ValueDiffers)?;
        if taints == cluster.spec.taints {
            return Ok(false);
        }
        // A merge patch replaces the whole list, and controllers edit that list too. So the patch holds only for the
        // version that was read.
        let version = cluster.metadata.resource_version.unwrap_or_default();
        let change = json!({"spec": {"taints": Some(taints).filter(|taints| !taints.is_empty())}});
        match clusters.patch(name.as_str(), Part::Main, &patch::guarded(change, &version)).await {
            Ok(()) => return Ok(true),
            Err(error) if error.is_conflict() => {}
            Err(error) => return Err(TaintError::Request(error.source)),
        }
    }
    Err(TaintError::TooManyConflicts)
}

#[derive(Clone, Debug, PartialEq)]
pub enum TaintEdit {
    Add(Taint),
    /// With no effect, this removes every taint that has the key.
    Remove {
        key: String,
        effect: Option<TaintEffect>,
    },
}

impl FromStr for TaintEdit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (text, is_removal) = text.strip_suffix('-').map_or((text, false), |text| (text, true));
        let (pair, effect) = match text.split_once(':') {
            None => (text, None),
            Some((pair, "NoSchedule")) => (pair, Some(TaintEffect::NoSchedule)),
            Some((pair, "NoExecute")) => (pair, Some(TaintEffect::NoExecute)),
            // This effect can only be removed: Karmada's Cluster API refuses it, and no scheduler heeds it.
            Some((pair, "PreferNoSchedule")) if is_removal => (pair, Some(TaintEffect::PreferNoSchedule)),
            Some(_) => return Err("its effect must be NoSchedule or NoExecute"),
        };
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        match effect {
            _ if !syntax::is_label_key(key) => Err("its key must have the form of a label's, such as example.com/gpu"),
            _ if !syntax::is_label_value(value) => Err("its value must have the form of a label's"),
            Some(effect) if !is_removal => {
                Ok(Self::Add(Taint { key: key.into(), value: value.into(), effect, time_added: None }))
            }
            None if !is_removal || key != pair => Err("expected KEY[=VALUE]:EFFECT, KEY:EFFECT- or KEY-"),
            _ => Ok(Self::Remove { key: key.into(), effect }),
        }
    }
}

impl TaintEdit {
    fn matches(&self, taint: &Taint) -> bool {
        match self {
            Self::Add(new) => new.key == taint.key && new.effect == taint.effect,
            Self::Remove { key, effect } => *key == taint.key && effect.is_none_or(|effect| effect == taint.effect),
        }
    }
}

/// A taint that one edit adds, and that another adds or removes.
pub fn find_conflict(edits: &[TaintEdit]) -> Option<&Taint> {
    edits.iter().find_map(|edit| match edit {
        TaintEdit::Add(taint) if edits.iter().filter(|other| other.matches(taint)).count() > 1 => Some(taint),
        _ => None,
    })
}

/// Fails with an existing taint that has another value and may not be overwritten. A taint that is already as asked
/// keeps its `timeAdded`, which tolerations count from.
pub(crate) fn apply(taints: &[Taint], edits: &[TaintEdit], overwrite: bool) -> Result<Vec<Taint>, Taint> {
    let mut taints = taints.to_vec();
    for edit in edits {
        match (edit, taints.iter_mut().find(|taint| edit.matches(taint))) {
            (TaintEdit::Add(new), None) => taints.push(new.clone()),
            (TaintEdit::Add(new), Some(old)) if old.value == new.value => {}
            (TaintEdit::Add(new), Some(old)) if overwrite => *old = new.clone(),
            (TaintEdit::Add(_), Some(old)) => return Err(old.clone()),
            (TaintEdit::Remove { .. }, _) => taints.retain(|taint| !edit.matches(taint)),
        }
    }
    Ok(taints)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edits(line: &str) -> Vec<TaintEdit> {
        line.split_whitespace().map(|word| word.parse().unwrap()).collect()
    }

    fn taints(line: &str) -> Vec<Taint> {
        apply(&[], &edits(line), false).unwrap()
    }

    #[test]
    fn edits_change_only_what_they_name_and_can_be_repeated() {
        let before = taints("a=1:NoSchedule a=1:NoExecute b:NoSchedule");
        let cases = [
            ("x.io/c:NoExecute", "a=1:NoSchedule a=1:NoExecute b:NoSchedule x.io/c:NoExecute"),
            ("a=2:NoExecute", "a=1:NoSchedule a=2:NoExecute b:NoSchedule"),
            ("a-", "b:NoSchedule"),
            ("a:NoSchedule- b:NoExecute-", "a=1:NoExecute b:NoSchedule"),
            ("a=9:NoExecute- b- c:PreferNoSchedule-", "a=1:NoSchedule"),
        ];
        for (line, expected) in cases {
            let after = apply(&before, &edits(line), true).unwrap();
            assert_eq!(after, taints(expected), "{line}");
            assert_eq!(apply(&after, &edits(line), false), Ok(after), "{line}");
        }
    }

    #[test]
    fn only_a_new_value_needs_overwrite_and_restarts_the_clock() {
        let mut before = taints("a=1:NoExecute");
        before[0].time_added = serde_json::from_str(r#""2025-01-01T00:00:00Z""#).unwrap();
        assert_eq!(apply(&before, &edits("a=1:NoExecute"), true), Ok(before.clone()));
        assert_eq!(apply(&before, &edits("a=2:NoExecute"), false), Err(before[0].clone()));
        assert_eq!(apply(&before, &edits("a=2:NoExecute"), true), Ok(taints("a=2:NoExecute")));
    }

    #[test]
    fn malformed_and_contradictory_edits_are_found() {
        for text in
            "- a a=b a=b- a: a:Never a:PreferNoSchedule =b:NoSchedule a=b=c:NoSchedule a:NoSchedule:b".split(' ')
        {
            assert!(text.parse::<TaintEdit>().is_err(), "{text}");
        }
        for (line, has_conflict) in [
            ("a:NoSchedule a-", true),
            ("a=1:NoSchedule a=2:NoSchedule", true),
            ("a:NoSchedule a:NoExecute- b- b-", false),
        ] {
            assert_eq!(find_conflict(&edits(line)).is_some(), has_conflict, "{line}");
        }
    }
}
