//! The certificates of the servers that a hub calls: admission, and the aggregated APIs.
//!
//! ```text
//! API server ──TLS──▶ CertificateResolver ◀── CertificateSync ◀── a Secret, or mounted files
//!     ▲                                              │
//!     └── caBundle ◀── webhook configurations, or APIServices
//! ```
//!
//! An installer or an administrator deploys those objects. This crate writes only their CA bundles, and one Secret for
//! each server. It is internal: its API may change in any release.

mod certificate;
mod certificate_sync;
mod registration;
mod tls;

pub use self::{
    certificate::{CertificateError, CertificateSource, KeyPairError, MountedCertificate, ServingCertificate},
    certificate_sync::{CertificateSync, Unconfigured, notify_on_change},
    registration::{Registrations, ServerNames},
    tls::{CertificateResolver, ClientCertificates},
};
