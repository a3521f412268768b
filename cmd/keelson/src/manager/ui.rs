//! The flags of the web view that a manager serves to a team.

use std::path::PathBuf;

use keelson_cli::flags::{
    self,
    address::{self, BindAddress},
};
use keelson_controllers::{Manager, MountedCertificate};
use keelson_web::{TeamOptions, WebView};

#[derive(clap::Args)]
#[command(next_help_heading = "Web view")]
pub(super) struct UiFlags {
    /// Where the web view is served, to users who sign in with their own tokens, or 0 for nowhere
    #[arg(long, value_name = "ADDRESS", value_parser = address::parse, default_value = "0")]
    ui_bind_address: BindAddress,
    /// A folder with the view's tls.crt and tls.key [default: plain HTTP, for a proxy that ends TLS]
    #[arg(long, value_name = "FOLDER", value_parser = flags::path())]
    ui_cert_dir: Option<PathBuf>,
}

impl UiFlags {
    pub(super) async fn bind(&self, hub: kube::Config, manager: &Manager) -> anyhow::Result<Option<WebView>> {
        let Some(address) = self.ui_bind_address.0 else { return Ok(None) };
        let certificate = self.folder().map(|folder| MountedCertificate {
            chain: folder.join("tls.crt"),
            key: folder.join("tls.key"),
            authorities: folder.join("ca.crt"),
        });
        let view = WebView::for_team(hub, TeamOptions { address, certificate, manager: manager.hub_state() }).await?;
        tracing::info!(address = view.sign_in_url(""), "serving the web view");
        Ok(Some(view))
    }

    pub(super) fn warning(&self) -> Option<String> {
        match (self.ui_bind_address.0, self.folder()) {
            (None, Some(_)) => Some("the web view is off until --ui-bind-address is given".into()),
            (Some(address), None) if !address.ip().is_loopback() => Some(
                "the web view takes tokens over plain HTTP; pass --ui-cert-dir, or put a proxy with TLS in front"
                    .into(),
            ),
            _ => None,
        }
    }

    fn folder(&self) -> Option<&PathBuf> {
        self.ui_cert_dir.as_ref().filter(|folder| !folder.as_os_str().is_empty())
    }
}
