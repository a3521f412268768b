//! What registration reads from certificates and signing requests.

pub use keelson_pki::{
    SigningRequest, Validity,
    bundle::{from_pem, to_pem},
    pin,
};
