//! The admission webhooks: which there are, and what each does to an object.
//!
//! Objects stay JSON, since a hub with Karmada's CRDs may hold fields that our types don't know.

pub mod defaults;
mod hooks;
mod mutation;
mod references;
#[cfg(test)]
mod tests;
pub mod validation;

pub use hooks::{EnabledAdmission, Hook, ParseSelectionError, Phase, Subject};
use keelson_api::{
    autoscaling::{CronFederatedHPA, FederatedHPA},
    config::ResourceInterpreterWebhookConfiguration,
    keys::label,
    policy::{ClusterTaintPolicy, OverridePolicy, PropagationPolicy},
    work::ResourceBinding,
};
pub use mutation::mutated;
pub use references::{PolicyReference, clusters_named, kinds_selected};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{admission::validation::Invalid, object::ObjectExt};

/// A creation, an update or a deletion. `old` is null for a creation, and `new` for a deletion.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub subject: Subject,
    pub old: &'a Value,
    pub new: &'a Value,
}

/// What the hub's administrator has allowed.
#[derive(Clone, Copy, Debug, Default)]
pub struct ValidationOptions {
    pub no_execute_taints: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Denial {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("the object can't be read: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("the label {0} can't be changed or removed once it is set")]
    ChangedId(&'static str),
    #[error("spec.schedulerName can't be changed: create another policy")]
    ChangedScheduler,
    #[error("spec.types can't be changed: create the MultiClusterService again")]
    ChangedTypes,
    /// Karmada's clients match on the first four words.
    #[error("This resource is protected: to delete it, first remove its label {}", label::DELETION_PROTECTED)]
    Protected,
}

impl Write<'_> {
    /// An object that was stored while admission was off may be invalid. Its finalizers must still come off, so a write
    /// that changes only metadata is neither defaulted nor validated.
    pub fn changes_content(&self) -> bool {
        self.old.is_null() || ["spec", "webhooks"].iter().any(|field| self.old[field] != self.new[field])
    }

    /// The new object in its Rust type. A cluster-scoped policy is read as the namespaced kind.
    pub fn read<K: DeserializeOwned>(&self) -> serde_json::Result<K> {
        let fields = ["metadata", "spec", "webhooks"].into_iter();
        let content = fields.filter_map(|field| Some((field.to_owned(), self.new.get(field)?.clone())));
        serde_json::from_value(Value::Object(content.collect()))
    }

    fn id_label(&self) -> Option<&'static str> {
        match self.subject {
            Subject::PropagationPolicy => Some(label::POLICY_ID),
            Subject::ClusterPropagationPolicy => Some(label::CLUSTER_POLICY_ID),
            Subject::ResourceBinding => Some(label::BINDING_ID),
            Subject::ClusterResourceBinding => Some(label::CLUSTER_BINDING_ID),
            Subject::Work => Some(label::WORK_ID),
            Subject::MultiClusterService => Some(label::MULTI_CLUSTER_SERVICE_ID),
            _ => None,
        }
    }

    /// Every check that needs nothing but the write itself.
    pub fn validate(&self, validation_options: ValidationOptions) -> Result<(), Denial> {
        if matches!(self.subject, Subject::PropagationPolicy | Subject::ClusterPropagationPolicy) {
            self.check_immutable_fields()?;
        }
        match self.subject {
            Subject::Deletion if self.old.label(label::DELETION_PROTECTED) == Some("Always") => {
                return Err(Denial::Protected);
            }
            _ if !self.changes_content() => {}
            Subject::PropagationPolicy | Subject::ClusterPropagationPolicy => {
                validation::propagation_policy(&self.read::<PropagationPolicy>()?)?;
            }
            Subject::OverridePolicy | Subject::ClusterOverridePolicy => {
                validation::override_policy(&self.read::<OverridePolicy>()?)?;
            }
            Subject::ClusterTaintPolicy => {
                validation::taint_policy(&self.read::<ClusterTaintPolicy>()?, validation_options.no_execute_taints)?;
            }
            Subject::FederatedHpa => validation::autoscaler(&self.read::<FederatedHPA>()?.spec)?,
            Subject::CronFederatedHpa => validation::cron_autoscaler(&self.read::<CronFederatedHPA>()?.spec)?,
            Subject::FederatedResourceQuota => validation::federated_quota(&self.read()?)?,
            Subject::MultiClusterService
                if !self.old.is_null() && self.old["spec"]["types"] != self.new["spec"]["types"] =>
            {
                return Err(Denial::ChangedTypes);
            }
            Subject::MultiClusterService => validation::multi_cluster_service(&self.read()?)?,
            Subject::MultiClusterIngress => {
                let spec = Option::deserialize(&self.new["spec"])?;
                validation::multi_cluster_ingress(&spec.unwrap_or_default())?;
            }
            Subject::ResourceBinding => validation::binding(&self.read::<ResourceBinding>()?)?,
            Subject::InterpreterWebhooks => {
                validation::interpreter_webhooks(&self.read::<ResourceInterpreterWebhookConfiguration>()?)?;
            }
            Subject::ClusterResourceBinding | Subject::Work | Subject::Customization | Subject::Deletion => {}
        }
        Ok(())
    }

    /// A policy's permanent ID and scheduler name can't change. A missing ID may be set, which is how the manager gives
    /// one to a policy that was stored without admission.
    fn check_immutable_fields(&self) -> Result<(), Denial> {
        if self.old.is_null() {
            return Ok(());
        }
        let Some(key) = self.id_label() else { return Ok(()) };
        if id(self.old, key).is_some_and(|old| id(self.new, key) != Some(old)) {
            return Err(Denial::ChangedId(key));
        }
        let [old, new] = [self.old, self.new].map(|policy| policy.str_at(&["spec", "schedulerName"]));
        if old == new { Ok(()) } else { Err(Denial::ChangedScheduler) }
    }
}

fn id<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.label(key).filter(|id| !id.is_empty())
}
