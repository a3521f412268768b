//! The stages on a snapshot, with no server. `objects` builds what a user writes, and `hub` runs one stage at a time.

mod binding;
mod claim;
mod contention;
mod dependencies;
mod eviction;
mod hub;
mod identity;
mod in_place;
mod namespace;
mod objects;
mod quota;
mod release;
mod removal;
mod rollout;
mod rollout_model;
mod schedule;
mod services;
mod simulation;
mod status;
mod withdrawal;
mod works;
