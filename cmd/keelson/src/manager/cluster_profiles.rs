//! The flags that publish the fleet as ClusterProfiles.

use std::path::PathBuf;

use anyhow::Context;
use http::Uri;
use keelson_cli::flags;
use keelson_controllers::ClusterProfileOptions;
use keelson_pki::bundle;
use keelson_runtime::kubeconfig;

#[derive(clap::Args)]
#[command(next_help_heading = "ClusterProfiles")]
pub(super) struct ClusterProfileFlags {
    /// The namespaces in which each Cluster is published as a ClusterProfile [default: none]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = flags::namespace)]
    cluster_profile_namespaces: Vec<String>,
    /// The cluster that has those namespaces [default: the hub]
    #[arg(long, value_name = "FILE", value_parser = flags::path(), requires = "cluster_profile_namespaces")]
    cluster_profile_kubeconfig: Option<PathBuf>,
    /// The name of the profiles' cluster manager, and of their access provider
    #[arg(long, value_name = "NAME", value_parser = flags::namespace, default_value = "keelson")]
    cluster_profile_manager_name: String,
    /// The hub's address, as the profiles' consumers reach it [default: the manager's own]
    #[arg(long, value_name = "URL", value_parser = super::args::server, requires = "cluster_profile_namespaces")]
    cluster_profile_hub_url: Option<Uri>,
    /// The CA that they trust it by [default: the manager's own]
    #[arg(long, value_name = "FILE", value_parser = flags::path(), requires = "cluster_profile_namespaces")]
    cluster_profile_hub_ca_file: Option<PathBuf>,
}

impl ClusterProfileFlags {
    pub(super) async fn options(&self) -> anyhow::Result<Option<ClusterProfileOptions>> {
        if self.cluster_profile_namespaces.is_empty() {
            return Ok(None);
        }
        let mut options = ClusterProfileOptions::new(self.cluster_profile_namespaces.iter().cloned());
        options.manager_name.clone_from(&self.cluster_profile_manager_name);
        options.hub_url.clone_from(&self.cluster_profile_hub_url);
        if let Some(file) = &self.cluster_profile_kubeconfig {
            let config = kubeconfig::load(Some(file), None).await.context("--cluster-profile-kubeconfig")?;
            options.destination = Some(config);
        }
        if let Some(file) = &self.cluster_profile_hub_ca_file {
            let bytes = tokio::fs::read(file).await.with_context(|| format!("cannot read {}", file.display()))?;
            let certificates = bundle::certificates_in(&bytes).with_context(|| file.display().to_string())?;
            options.hub_authorities = Some(bundle::from_pem(certificates.as_bytes()));
        }
        Ok(Some(options))
    }
}
