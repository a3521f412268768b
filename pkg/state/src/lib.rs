//! The hub as read. Every replica of the manager has a [`HubState`], whether it leads or not.
//!
//! ```text
//! API server ──watches──▶ HubState ─┐
//!                                   ├─▶ HubView ──▶ the stages in keelson-propagation
//! lists, or a test's objects ──▶ Snapshot ─┘
//! ```
//!
//! Nothing here imports a controller or wakes one: controllers subscribe to what they read. This crate is internal: its
//! API may change in any release.

mod assumptions;
mod cache_loader;
mod configuration;
pub mod events;
mod gates;
mod grants;
pub mod index;
pub mod kinds;
mod live;
mod loader;
mod progress;
mod scoped;
mod settings;
mod snapshot;
mod stand_in;
mod status_caches;
mod template;
mod view;

pub use self::{
    assumptions::{Assumptions, SchedulingTurn},
    configuration::HubConfiguration,
    gates::GateAnswers,
    grants::ProxyGrants,
    live::HubState,
    loader::{HubLoader, WORK_CACHE},
    progress::{Progress, RenderOutcome, ScheduleDecision},
    scoped::Scoped,
    settings::Settings,
    snapshot::{Snapshot, UnreadableObject},
    stand_in::parse_or_stand_in,
    status_caches::StatusCaches,
    template::Template,
    view::{Estimator, FetchError, HubView, Templates, key_of, key_of_policy, object_id, priority_class_kind},
};
