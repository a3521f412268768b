//! Which workloads a list shows.

use keelson_core::object::ObjectId;
use keelson_inspect::status::{State, Workload};

use crate::{address::Address, error::PageError};

/// An empty field matches anything.
#[derive(Default)]
pub(super) struct Filter {
    pub(super) namespace: String,
    pub(super) cluster: String,
    /// Part of a name or a kind, in lower case.
    pub(super) text: String,
    /// The name of a state, or [`ATTENTION`].
    pub(super) state: String,
}

/// Stands for every workload that has a problem.
pub(super) const ATTENTION: &str = "attention";

impl Filter {
    pub(super) fn of(address: &Address) -> Result<Self, PageError> {
        Ok(Self {
            namespace: address.query.label("namespace")?.into(),
            cluster: address.query.get("cluster").trim().into(),
            text: address.query.get("q").trim().to_lowercase(),
            state: address.query.get("state").into(),
        })
    }

    /// Whether it leaves any workload out, its state aside.
    pub(super) fn narrows(&self) -> bool {
        !(self.namespace.is_empty() && self.cluster.is_empty() && self.text.is_empty())
    }

    pub(super) fn matches_cluster(&self, name: &str) -> bool {
        self.cluster.is_empty() || self.cluster == name
    }

    pub(super) fn matches_object(&self, id: &ObjectId) -> bool {
        let has_text = || [&id.name, &id.gvk.kind].iter().any(|word| word.to_lowercase().contains(&self.text));
        (self.namespace.is_empty() || id.namespace == self.namespace) && (self.text.is_empty() || has_text())
    }

    /// The state is left to [`Self::matches_state`], so that a page can count the workloads in the others.
    pub(super) fn matches(&self, workload: &Workload) -> bool {
        self.matches_object(&workload.object) && (self.cluster.is_empty() || workload.copy_in(&self.cluster).is_some())
    }

    pub(super) fn matches_state(&self) -> impl Fn(&Workload) -> bool + use<> {
        let wanted = State::ALL.into_iter().find(|state| format!("{state:?}") == self.state);
        let needs_problem = self.state == ATTENTION;
        move |workload| match wanted {
            Some(state) => workload.state == state,
            None => !needs_problem || workload.problems().next().is_some(),
        }
    }
}
