//! Reaching members through the hub: the APIs that serve it, the paths of requests, and whom a member lets the hub
//! impersonate.

pub mod apis;
pub mod impersonation;
pub mod path;
pub mod registry;
pub mod tenants;
