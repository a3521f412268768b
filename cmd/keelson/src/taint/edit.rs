//! Changes to a Cluster's taints, as karmadactl spells them.

use std::str::FromStr;

use keelson_api::meta::{Taint, TaintEffect};
use keelson_core::object::syntax;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Edit {
    Add(Taint),
    /// With no effect, every taint that has the key.
    Remove {
        key: String,
        effect: Option<TaintEffect>,
    },
}

impl FromStr for Edit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (text, is_removal) = text.strip_suffix('-').map_or((text, false), |text| (text, true));
        let (pair, effect) = match text.split_once(':') {
            None => (text, None),
            Some((pair, "NoSchedule")) => (pair, Some(TaintEffect::NoSchedule)),
            Some((pair, "NoExecute")) => (pair, Some(TaintEffect::NoExecute)),
            // Karmada's Cluster API refuses it, and no scheduler heeds it.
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

impl Edit {
    fn concerns(&self, taint: &Taint) -> bool {
        match self {
            Self::Add(new) => (&new.key, new.effect) == (&taint.key, taint.effect),
            Self::Remove { key, effect } => *key == taint.key && effect.is_none_or(|effect| effect == taint.effect),
        }
    }
}

/// A taint that one edit adds, and that another adds or removes.
pub(super) fn contested(edits: &[Edit]) -> Option<&Taint> {
    edits.iter().find_map(|edit| match edit {
        Edit::Add(taint) if edits.iter().filter(|other| other.concerns(taint)).count() > 1 => Some(taint),
        _ => None,
    })
}

/// The error is a taint that has another value, and may not be overwritten. One that is already as asked keeps its
/// `timeAdded`, which tolerations count from.
pub(super) fn apply(taints: &[Taint], edits: &[Edit], overwrite: bool) -> Result<Vec<Taint>, Taint> {
    let mut taints = taints.to_vec();
    for edit in edits {
        match (edit, taints.iter_mut().find(|taint| edit.concerns(taint))) {
            (Edit::Add(new), None) => taints.push(new.clone()),
            (Edit::Add(new), Some(old)) if old.value == new.value => {}
            (Edit::Add(new), Some(old)) if overwrite => *old = new.clone(),
            (Edit::Add(_), Some(old)) => return Err(old.clone()),
            (Edit::Remove { .. }, _) => taints.retain(|taint| !edit.concerns(taint)),
        }
    }
    Ok(taints)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edits(line: &str) -> Vec<Edit> {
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
            assert!(text.parse::<Edit>().is_err(), "{text}");
        }
        for (line, is_contested) in [
            ("a:NoSchedule a-", true),
            ("a=1:NoSchedule a=2:NoSchedule", true),
            ("a:NoSchedule a:NoExecute- b- b-", false),
        ] {
            assert_eq!(contested(&edits(line)).is_some(), is_contested, "{line}");
        }
    }
}
