use std::{net::SocketAddr, time::Duration};

use keelson_core::admission::EnabledAdmission;
use keelson_serving::MountedCertificate;

/// The admission server's settings. Start from [`Settings::new`] and change the fields that matter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The address and port on which the server listens for HTTPS.
    pub address: SocketAddr,
    /// The webhooks that act. Any other allows every request, with a warning.
    pub enabled: EnabledAdmission,
    /// A certificate that somebody else issues. With `None` the server issues its own, and keeps it in a Secret.
    pub mounted_certificate: Option<MountedCertificate>,
    /// How long a certificate that the server issues is valid. It is renewed when a third of that is left.
    pub certificate_life: Duration,
    /// How long the webhook configurations may take to appear before the manager gives up.
    pub configuration_timeout: Duration,
    /// Whether a client may use TLS 1.2 as well as 1.3.
    pub allows_tls_1_2: bool,
    /// Whether a ClusterTaintPolicy may set a NoExecute taint.
    pub allows_no_execute_taints: bool,
}

impl Settings {
    /// The defaults: every webhook, TLS 1.3 only, and a self-issued certificate that is valid for a year.
    pub fn new(address: SocketAddr) -> Self {
        Self {
            address,
            enabled: EnabledAdmission::default(),
            mounted_certificate: None,
            certificate_life: Duration::from_secs(365 * 24 * 60 * 60),
            configuration_timeout: Duration::from_secs(5 * 60),
            allows_tls_1_2: false,
            allows_no_execute_taints: false,
        }
    }
}
