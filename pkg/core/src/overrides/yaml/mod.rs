//! Embedded YAML, read and written as `sigs.k8s.io/yaml` does it.
//!
//! The document is one string to the member, so any other indentation, quoting, key order or line folding would
//! rewrite the object in a takeover and restart whatever watches it. No Rust serializer gives those bytes.

mod reader;
mod scalar;
mod writer;

pub(super) use reader::read;
pub(super) use writer::write;
