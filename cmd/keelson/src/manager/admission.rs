//! The admission server's flags. Those of karmada-webhook keep their names.

use std::{net::Ipv4Addr, path::PathBuf, sync::LazyLock, time::Duration};

use keelson_cli::flags::{
    self, GoDuration,
    address::{self, BindAddress},
};
use keelson_controllers::{AdmissionOptions, EnabledAdmission, MountedCertificate};

static DEFAULT: LazyLock<AdmissionOptions> = LazyLock::new(|| AdmissionOptions::new((Ipv4Addr::LOCALHOST, 0).into()));

#[derive(clap::Args)]
#[command(next_help_heading = "Admission")]
pub(super) struct Admission {
    /// Where the admission webhooks are served, or 0 for nowhere
    #[arg(long, value_name = "ADDRESS", value_parser = address::parse, default_value = "0")]
    webhook_bind_address: BindAddress,
    /// The webhooks to serve: * for all, NAME for one, -NAME to leave one out
    #[arg(long, value_name = "LIST", default_value_t)]
    enabled_admission: EnabledAdmission,
    /// How long the webhook configurations may take to appear before the manager fails
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DEFAULT.configuration_timeout))]
    webhook_configuration_timeout: GoDuration,
    /// The life of a certificate that the manager makes
    #[arg(long, value_name = "DURATION", value_parser = certificate_life)]
    #[arg(default_value_t = GoDuration(DEFAULT.certificate_life))]
    webhook_cert_validity: GoDuration,
    /// A folder with a certificate, its key and perhaps ca.crt [default: the manager makes its own]
    #[arg(long, visible_alias = "cert-dir", value_name = "FOLDER", value_parser = flags::path())]
    webhook_cert_dir: Option<PathBuf>,
    /// The certificate in that folder
    #[arg(long, value_name = "NAME", default_value = "tls.crt")]
    tls_cert_file_name: PathBuf,
    /// The key in that folder
    #[arg(long, value_name = "NAME", default_value = "tls.key")]
    tls_private_key_file_name: PathBuf,
    /// The oldest TLS that the webhooks speak; anything before 1.2 counts as 1.2
    #[arg(long, value_name = "VERSION", value_parser = ["1.0", "1.1", "1.2", "1.3"], default_value = "1.3")]
    tls_min_version: String,
    /// Admit a ClusterTaintPolicy with a NoExecute taint
    #[arg(long)]
    allow_no_execute_taint_policy: bool,
}

impl Admission {
    pub(super) fn options(&self) -> Option<AdmissionOptions> {
        let mut options = AdmissionOptions::new(self.webhook_bind_address.0?);
        options.enabled = self.enabled_admission.clone();
        options.configuration_timeout = self.webhook_configuration_timeout.0;
        options.certificate_life = self.webhook_cert_validity.0;
        options.mounted_certificate = self.folder().map(|folder| MountedCertificate {
            chain: folder.join(&self.tls_cert_file_name),
            key: folder.join(&self.tls_private_key_file_name),
            authorities: folder.join("ca.crt"),
        });
        options.allows_tls_1_2 = self.tls_min_version != "1.3";
        options.allows_no_execute_taints = self.allow_no_execute_taint_policy;
        Some(options)
    }

    pub(super) fn warning(&self) -> Option<String> {
        let is_tuned = self.folder().is_some() || self.enabled_admission != DEFAULT.enabled;
        (is_tuned && self.webhook_bind_address.0.is_none())
            .then(|| "admission is off, whatever its other flags say, until --webhook-bind-address is given".into())
    }

    fn folder(&self) -> Option<&PathBuf> {
        self.webhook_cert_dir.as_ref().filter(|folder| !folder.as_os_str().is_empty())
    }
}

/// A very short life is refused, because a certificate's dates are in whole seconds.
fn certificate_life(text: &str) -> Result<GoDuration, String> {
    let life = GoDuration::positive(text).map_err(|error| error.to_string())?;
    if life.0 < Duration::from_secs(10) { Err("expected at least 10s".into()) } else { Ok(life) }
}
