//! The admission webhooks that Keelson serves, and the list that enables them.

use std::{collections::BTreeSet, fmt, str::FromStr};

/// When a webhook is called. Each phase has one configuration on the hub.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Mutate,
    Validate,
}

impl Phase {
    pub const BOTH: [Self; 2] = [Self::Mutate, Self::Validate];

    pub fn configuration_kind(self) -> &'static str {
        match self {
            Self::Mutate => "MutatingWebhookConfiguration",
            Self::Validate => "ValidatingWebhookConfiguration",
        }
    }

    pub fn configuration_name(self) -> &'static str {
        match self {
            Self::Mutate => "keelson-mutating",
            Self::Validate => "keelson-validating",
        }
    }
}

/// The kind of object, or of request, that a webhook handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    PropagationPolicy,
    ClusterPropagationPolicy,
    OverridePolicy,
    ClusterOverridePolicy,
    ClusterTaintPolicy,
    ResourceBinding,
    ClusterResourceBinding,
    Work,
    Customization,
    InterpreterWebhooks,
    FederatedHpa,
    CronFederatedHpa,
    FederatedResourceQuota,
    MultiClusterService,
    MultiClusterIngress,
    /// The deletion of any object.
    Deletion,
}

impl Subject {
    /// The name that Karmada's webhook paths use for this subject.
    pub fn name(self) -> &'static str {
        match self {
            Self::PropagationPolicy => "propagationpolicy",
            Self::ClusterPropagationPolicy => "clusterpropagationpolicy",
            Self::OverridePolicy => "overridepolicy",
            Self::ClusterOverridePolicy => "clusteroverridepolicy",
            Self::ClusterTaintPolicy => "clustertaintpolicy",
            Self::ResourceBinding => "resourcebinding",
            Self::ClusterResourceBinding => "clusterresourcebinding",
            Self::Work => "work",
            Self::Customization => "resourceinterpretercustomization",
            Self::InterpreterWebhooks => "resourceinterpreterwebhookconfiguration",
            Self::FederatedHpa => "federatedhpa",
            Self::CronFederatedHpa => "cronfederatedhpa",
            Self::FederatedResourceQuota => "federatedresourcequota",
            Self::MultiClusterService => "multiclusterservice",
            Self::MultiClusterIngress => "multiclusteringress",
            Self::Deletion => "resourcedeletionprotection",
        }
    }
}

/// One webhook. `Display` gives its URL path, without the leading slash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hook {
    pub phase: Phase,
    pub subject: Subject,
}

impl Hook {
    pub const ALL: [Self; 22] = [
        Self::mutate(Subject::PropagationPolicy),
        Self::mutate(Subject::ClusterPropagationPolicy),
        Self::mutate(Subject::OverridePolicy),
        Self::mutate(Subject::ResourceBinding),
        Self::mutate(Subject::ClusterResourceBinding),
        Self::mutate(Subject::Work),
        Self::mutate(Subject::FederatedHpa),
        Self::mutate(Subject::MultiClusterService),
        Self::validate(Subject::PropagationPolicy),
        Self::validate(Subject::ClusterPropagationPolicy),
        Self::validate(Subject::OverridePolicy),
        Self::validate(Subject::ClusterOverridePolicy),
        Self::validate(Subject::ClusterTaintPolicy),
        Self::validate(Subject::ResourceBinding),
        Self::validate(Subject::Customization),
        Self::validate(Subject::InterpreterWebhooks),
        Self::validate(Subject::FederatedHpa),
        Self::validate(Subject::CronFederatedHpa),
        Self::validate(Subject::FederatedResourceQuota),
        Self::validate(Subject::MultiClusterService),
        Self::validate(Subject::MultiClusterIngress),
        Self::validate(Subject::Deletion),
    ];

    const fn mutate(subject: Subject) -> Self {
        Self { phase: Phase::Mutate, subject }
    }

    const fn validate(subject: Subject) -> Self {
        Self { phase: Phase::Validate, subject }
    }

    /// The webhook that the last segment of a path or a URL names.
    pub fn at(path: &str) -> Option<Self> {
        let name = path.trim_end_matches('/').rsplit('/').next()?;
        Self::ALL.into_iter().find(|hook| hook.to_string() == name)
    }
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.phase {
            Phase::Mutate => "mutate",
            Phase::Validate => "validate",
        };
        write!(f, "{verb}-{}", self.subject.name())
    }
}

/// The webhooks that are enabled. The default is all of them.
///
/// The text form is a list with commas: `*` for all, `NAME` for one, `-NAME` to leave one out. A name is a webhook's
/// path, or a subject's name for both of its webhooks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnabledAdmission(BTreeSet<Hook>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseSelectionError {
    #[error("no webhook is named {0:?}; Keelson has {all}", all = Hook::ALL.map(|hook| hook.to_string()).join(", "))]
    Unknown(String),
    #[error("it enables no webhook; to leave out only one, write *,-NAME")]
    Empty,
}

impl EnabledAdmission {
    pub fn contains(&self, hook: Hook) -> bool {
        self.0.contains(&hook)
    }

    pub fn of_phase(&self, phase: Phase) -> impl Iterator<Item = Hook> {
        self.0.iter().copied().filter(move |hook| hook.phase == phase)
    }
}

impl Default for EnabledAdmission {
    fn default() -> Self {
        Self(Hook::ALL.into())
    }
}

impl FromStr for EnabledAdmission {
    type Err = ParseSelectionError;

    fn from_str(text: &str) -> Result<Self, ParseSelectionError> {
        let mut enabled = BTreeSet::new();
        let mut disabled = BTreeSet::new();
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (name, list) = item.strip_prefix('-').map_or((item, &mut enabled), |name| (name, &mut disabled));
            let bare = name.trim_start_matches('/');
            let is_named = |hook: &Hook| ["*", hook.subject.name(), &hook.to_string()].contains(&bare);
            let named: Vec<_> = Hook::ALL.into_iter().filter(is_named).collect();
            if named.is_empty() {
                return Err(ParseSelectionError::Unknown(name.into()));
            }
            list.extend(named);
        }
        let hooks = &enabled - &disabled;
        if hooks.is_empty() { Err(ParseSelectionError::Empty) } else { Ok(Self(hooks)) }
    }
}

impl fmt::Display for EnabledAdmission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::default() {
            f.write_str("*")
        } else {
            f.write_str(&self.0.iter().map(Hook::to_string).collect::<Vec<_>>().join(","))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_takes_paths_subjects_and_exceptions() {
        let read = |text: &str| text.parse::<EnabledAdmission>().map(|selection| selection.to_string());
        assert_eq!(read("*").unwrap(), "*");
        assert_eq!(read("/mutate-work, work,").unwrap(), "mutate-work");
        assert_eq!(read("overridepolicy").unwrap(), "mutate-overridepolicy,validate-overridepolicy");
        assert_eq!(read("-mutate-overridepolicy,overridepolicy").unwrap(), "validate-overridepolicy");
        assert_eq!("*,-work".parse::<EnabledAdmission>().unwrap().0.len(), Hook::ALL.len() - 1);
        assert_eq!(read("validate-work"), Err(ParseSelectionError::Unknown("validate-work".into())));
        assert_eq!((read("-work"), read("")), (Err(ParseSelectionError::Empty), Err(ParseSelectionError::Empty)));
    }

    #[test]
    fn a_webhook_is_found_by_the_end_of_its_url() {
        assert_eq!(Hook::at("https://hub:8443/prefix/mutate-work"), Some(Hook::mutate(Subject::Work)));
        assert_eq!(Hook::at("/validate-widget"), None);
    }
}
