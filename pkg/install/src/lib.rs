//! The objects of a Keelson control plane, and what installs them. Internal to Keelson.

pub mod admission;
