//! One cluster's reported status, parsed for the aggregation rules.

use keelson_api::work::{AggregatedStatusItem, Health};
use keelson_core::{object::ObjectExt, status::HOLDS_UPDATE};
use serde_json::Value;

use crate::{
    Error,
    built_in::reflect::{GENERATION, SPEC_REPLICAS, TEMPLATE_GENERATION},
};

/// The most clusters that a message names, and the most characters that it quotes from each.
const MAX_CLUSTERS_PER_MESSAGE: usize = 5;
const MAX_CHARS_PER_CLUSTER: usize = 500;

/// What one cluster says about its copy.
pub(crate) struct ClusterReport<'a> {
    pub(crate) cluster: &'a str,
    /// Null until the copy's status is reflected.
    pub(crate) status: Value,
    /// Whether a controller in the member has written to the status.
    pub(crate) has_controller_status: bool,
    pub(crate) health: Option<Health>,
    /// Why the copy could not be applied.
    pub(crate) apply_error: Option<&'a str>,
}

impl<'a> ClusterReport<'a> {
    pub(super) fn parse(item: &'a AggregatedStatusItem) -> Result<Self, Error> {
        let status = item.status.as_ref().map_or(Ok(Value::Null), |status| status.parse());
        let status =
            status.map_err(|error| Error::Report { cluster: item.cluster_name.clone(), problem: error.to_string() })?;
        Ok(Self {
            cluster: &item.cluster_name,
            has_controller_status: status.int_at(&["observedGeneration"]) > 0 || !is_initial_status(&status),
            status,
            health: item.health,
            apply_error: (!item.applied && !item.applied_message.is_empty()).then_some(&item.applied_message),
        })
    }

    /// Whether the cluster is unreachable, so that `status` is its last report and may be out of date.
    pub(crate) fn is_unreachable(&self) -> bool {
        self.health == Some(Health::Unknown) && !self.status.is_null()
    }

    /// Whether the member's controller has seen the copy that was made from this generation of the template.
    pub(super) fn has_observed(&self, template_generation: i64) -> bool {
        self.has_controller_status
            && self.status.int_at(&["observedGeneration"]) >= self.status.int_at(&[GENERATION])
            && self.status.int_at(&[TEMPLATE_GENERATION]) >= template_generation
    }

    /// Whether the counts are known to describe an earlier spec of the copy.
    pub(super) fn has_stale_counts(&self) -> bool {
        (1..self.status.int_at(&[GENERATION])).contains(&self.status.int_at(&["observedGeneration"]))
    }
}

/// Whether a status says no more than the one that an API server gives a new object.
pub(super) fn is_initial_status(status: &Value) -> bool {
    status.as_object().into_iter().flatten().all(|(field, value)| match field.as_str() {
        GENERATION
        | TEMPLATE_GENERATION
        | SPEC_REPLICAS
        | HOLDS_UPDATE
        | "observedGeneration"
        | "qosClass"
        | "lastPhaseTransitionTime" => true,
        "phase" => value == "Pending",
        _ => value.is_zero_value(),
    })
}

/// Joins the clusters' messages into one of bounded length: `member1: this; member2: that`.
pub(crate) fn join_messages(messages: &[(&str, &str)]) -> String {
    let listed = messages.iter().take(MAX_CLUSTERS_PER_MESSAGE).map(|(cluster, message)| match *message {
        "" => (*cluster).to_owned(),
        _ => format!("{cluster}: {}", message.chars().take(MAX_CHARS_PER_CLUSTER).collect::<String>()),
    });
    let others = (messages.len() > MAX_CLUSTERS_PER_MESSAGE)
        .then(|| format!("and {} more", messages.len() - MAX_CLUSTERS_PER_MESSAGE));
    listed.chain(others).collect::<Vec<_>>().join("; ")
}
