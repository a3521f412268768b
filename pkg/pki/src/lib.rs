//! Keys, CAs, certificates and signing requests, for every part of Keelson that makes or reads one.
//!
//! ```text
//! CaProfile ──▶ Authority ──LeafProfile + Key──▶ PEM ──▶ Certificate: subject, validity, hosts
//! Key ──▶ signing request ──▶ SigningRequest: subject, signature
//! ```
//!
//! Nothing here does I/O or reads a clock. Callers decide where a certificate is stored and when it is renewed.
//! This crate is internal: its API may change in any release.

mod authority;
pub mod bundle;
mod certificate;
mod error;
mod key;
mod request;
#[cfg(test)]
mod tests;
mod validity;

pub use self::{
    authority::{Authority, CaProfile, LeafProfile},
    certificate::{
        Certificate, Subject, first_dns_name, is_client_chain_trusted, is_server_chain_trusted, is_valid_for_host, pin,
    },
    error::{Error, GenerateError},
    key::Key,
    request::{SigningRequest, signing_request},
    validity::Validity,
};
