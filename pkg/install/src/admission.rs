//! The webhook configurations.
