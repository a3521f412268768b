//! The flags of `init`, and the [`ControlPlane`] that they stand for.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use clap::ValueEnum;
use keelson_cli::flags::{self, GoDuration, List, ignored::Ignored};
use keelson_core::{
    access::apis::Feature,
    admission::EnabledAdmission,
    object::{quantity::Quantity, syntax},
};
use keelson_install::{
    control_plane::{self, AggregatedApis, ControlPlane, Etcd, Exposure, ExternalEtcd, LocalEtcd, Storage, Workload},
    pki::{self, Authority},
};
use keelson_membership::pull::RegisterRequest;
use serde_json::json;

use super::{
    ControlPlaneArgs,
    components::{self, ComponentArgs, ExtraArgs, ImagePullArgs},
    files,
};
use crate::manifests::api::{self, ApiChoice};

const DAY: u64 = 24 * 60 * 60;

#[derive(clap::Args)]
#[command(after_help = "Running it again with the same flags resumes, and with other images upgrades.")]
pub(crate) struct InitArgs {
    #[command(flatten)]
    pub(super) target: ControlPlaneArgs,
    /// A KarmadaInitConfig, whose values the other flags replace, and whose lists they add to
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    pub(super) config: Option<PathBuf>,
    /// The aggregated APIs to serve [default: all, for a new control plane and for one that has any]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    apis: Vec<ApiChoice>,
    /// Print the objects, and touch no cluster
    #[arg(long)]
    pub(super) dry_run: bool,
    /// How long each component may take, or 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    pub(super) wait_component_ready_timeout: u64,
    /// The host's cluster domain
    #[arg(long, value_name = "NAME", value_parser = flags::object_name, default_value = control_plane::DNS_DOMAIN)]
    host_cluster_domain: String,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    images: ImageArgs,
    #[command(flatten)]
    local: LocalEtcdArgs,
    #[command(flatten)]
    external: ExternalEtcdArgs,
    #[command(flatten)]
    etcd: ComponentArgs<components::Etcd>,
    #[command(flatten)]
    api_server: ComponentArgs<components::ApiServer>,
    #[command(flatten)]
    kube_controller_manager: ComponentArgs<components::KubeControllerManager>,
    #[command(flatten)]
    manager: ComponentArgs<components::Manager>,
    /// More flags for the manager, which is the scheduler too
    #[arg(long, value_name = "--FLAG=VALUE,...", value_parser = components::extra_args, hide = true)]
    karmada_scheduler_extra_args: Vec<ExtraArgs>,
    #[command(flatten)]
    ignored: Ignored<components::IgnoredFlags>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Address and certificates")]
struct AccessArgs {
    /// How the hub is exposed
    #[arg(long, value_name = "TYPE", value_parser = ["NodePort", "LoadBalancer"], default_value = "NodePort")]
    service_type: String,
    /// The hub's node port, or 0 for any
    #[arg(short, long, default_value_t = 32443)]
    port: u16,
    /// The address at which the hub is reached [default: a control-plane node's, or the load balancer's]
    #[arg(long, value_name = "HOST", value_parser = host)]
    karmada_apiserver_advertise_address: Option<String>,
    /// More addresses for the hub's certificate
    #[arg(long, value_name = "LIST", value_parser = |text: &str| List::parse(text, str::parse::<std::net::IpAddr>))]
    cert_external_ip: Vec<List<std::net::IpAddr>>,
    /// More names for the hub's certificate
    #[arg(long, value_name = "LIST", value_parser = |text: &str| List::parse(text, control_plane::check_certificate_name))]
    cert_external_dns: Vec<List<String>>,
    /// How long certificates last. Running init again renews those that have a third or less left
    #[arg(long, value_name = "DURATION", value_parser = certificate_life, default_value = "8760h")]
    cert_validity_period: Duration,
    /// The hub's CA, in PEM [default: a new one]
    #[arg(long, value_name = "FILE", requires = "ca_key_file")]
    ca_cert_file: Option<PathBuf>,
    /// That CA's key
    #[arg(long, value_name = "FILE", requires = "ca_cert_file")]
    ca_key_file: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Images")]
struct ImageArgs {
    /// Where every image comes from, unless its own flag names it
    #[arg(long, value_name = "REGISTRY", value_parser = control_plane::check_image)]
    private_image_registry: Option<String>,
    /// Where the images of etcd and Kubernetes come from, in place of the above
    #[arg(long, value_name = "REGISTRY", value_parser = control_plane::check_image)]
    kube_image_registry: Option<String>,
    /// cn takes those from a mirror in China
    #[arg(long, value_name = "CODE", value_parser = ["cn", "global"], ignore_case = true)]
    kube_image_mirror_country: Option<String>,
    /// The hub's version of Kubernetes
    #[arg(long, value_name = "TAG", value_parser = control_plane::check_image, default_value = control_plane::KUBERNETES_TAG)]
    kube_image_tag: String,
    #[command(flatten)]
    image_pull: ImagePullArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum StorageMode {
    #[value(name = "hostPath")]
    HostPath,
    #[value(name = "PVC")]
    Claim,
    #[value(name = "emptyDir")]
    EmptyDir,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Storage")]
struct LocalEtcdArgs {
    /// Where etcd keeps its data
    #[arg(long, value_name = "MODE", default_value = "hostPath", ignore_case = true)]
    etcd_storage_mode: StorageMode,
    /// The host path
    #[arg(long, value_name = "PATH", value_parser = absolute_path, default_value = "/var/lib/karmada-etcd")]
    etcd_data: String,
    /// The labels of the nodes that etcd may run on
    #[arg(long, value_name = "KEY=VALUE,...", value_parser = |text: &str| List::parse(text, label))]
    etcd_node_selector_labels: Vec<List<(String, String)>>,
    /// The size of each PVC
    #[arg(long, value_name = "QUANTITY", value_parser = size, default_value = "5Gi")]
    etcd_pvc_size: String,
    /// The PVCs' storage class [default: the host's default]
    #[arg(long, value_name = "NAME", value_parser = flags::object_name)]
    storage_classes_name: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "External etcd")]
struct ExternalEtcdArgs {
    /// Use this etcd, and install none
    #[arg(long, value_name = "URLS", value_parser = |text: &str| List::parse(text, control_plane::check_endpoint))]
    external_etcd_servers: Vec<List<String>>,
    /// Where in it the hub keeps its keys [default: /registry]
    #[arg(long, value_name = "PATH", value_parser = control_plane::check_etcd_prefix, requires = "external_etcd_servers")]
    external_etcd_key_prefix: Option<String>,
    /// Its CA, in PEM
    #[arg(long, value_name = "FILE", requires = "external_etcd_servers")]
    external_etcd_ca_cert_path: Option<PathBuf>,
    /// A client's certificate for it
    #[arg(long, value_name = "FILE", requires_all = ["external_etcd_servers", "external_etcd_client_key_path"])]
    external_etcd_client_cert_path: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "external_etcd_client_cert_path")]
    external_etcd_client_key_path: Option<PathBuf>,
}

impl InitArgs {
    pub(super) fn control_plane(&self) -> anyhow::Result<ControlPlane> {
        let Self { access, images, external, .. } = self;
        let kube_image = |name| images.official(name, &images.kube_image_tag);
        let etcd = match external.etcd()? {
            Some(external) => Etcd::External(external),
            None => self
                .local
                .etcd(self.etcd.workload(&images.official("etcd", control_plane::ETCD_TAG), &images.image_pull)),
        };
        self.check_extra_args()?;
        Ok(ControlPlane {
            identity: self.target.identity(),
            dns_domain: self.host_cluster_domain.clone(),
            etcd,
            etcd_prefix: external.external_etcd_key_prefix.clone().unwrap_or(control_plane::ETCD_PREFIX.into()),
            api_server: self.api_server.workload(&kube_image("kube-apiserver"), &images.image_pull),
            kube_controller_manager: self
                .kube_controller_manager
                .workload(&kube_image("kube-controller-manager"), &images.image_pull),
            manager: self.manager()?,
            exposure: access.exposure(),
            apis: match self.apis[..] {
                [] => AggregatedApis { features: Feature::ALL.into(), is_requested: false },
                _ => AggregatedApis { features: api::features(&self.apis), is_requested: true },
            },
            service_subnet: control_plane::SERVICE_SUBNET.into(),
            authority: access.authority()?,
            certificate_life: access.cert_validity_period,
        })
    }

    /// Refuses extra flags that would put the data where no upgrade or purge would look for it.
    fn check_extra_args(&self) -> anyhow::Result<()> {
        let server = &self.api_server.extra_args;
        let etcd = &self.etcd.extra_args;
        let named = |args: &[String], flag: &str| args.iter().any(|arg| arg.starts_with(flag));
        ensure!(!named(server, "--etcd-servers"), "name an etcd with --external-etcd-servers");
        ensure!(!named(etcd, "--data-dir") && !named(etcd, "--wal-dir"), "place etcd's data with --etcd-data");
        for prefix in server.iter().filter_map(|arg| arg.strip_prefix("--etcd-prefix=")) {
            control_plane::check_etcd_prefix(prefix)
                .map_err(anyhow::Error::msg)
                .context("the API server's --etcd-prefix")?;
            let given = self.external.external_etcd_key_prefix.as_deref();
            ensure!(
                given.is_none_or(|given| given == prefix),
                "the API server's --etcd-prefix differs from --external-etcd-key-prefix"
            );
        }
        Ok(())
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> = self.ignored.warnings().collect();
        if self.local.etcd_storage_mode == StorageMode::EmptyDir && self.external.external_etcd_servers.is_empty() {
            warnings.push("on emptyDir the hub's data is lost with etcd's pod, which no upgrade will replace".into());
        }
        warnings
    }

    fn manager(&self) -> anyhow::Result<Workload> {
        let own = RegisterRequest::DEFAULT_IMAGE;
        let registry = self.images.private_image_registry.as_deref();
        let default_image = registry.map_or_else(|| own.into(), |registry| control_plane::mirrored(own, registry));
        let mut manager = self.manager.workload(&default_image, &self.images.image_pull);
        ensure!(
            !control_plane::is_karmadas_image(&manager.image.name),
            "--karmada-controller-manager-image names Karmada's image, and must name one with keelson on its PATH"
        );
        manager.extra_args.splice(..0, self.karmada_scheduler_extra_args.iter().flat_map(|args| args.0.clone()));
        for list in manager.extra_args.iter().filter_map(|arg| arg.strip_prefix("--enabled-admission=")) {
            list.parse::<EnabledAdmission>().context("the manager's --enabled-admission")?;
        }
        Ok(manager)
    }
}

impl AccessArgs {
    fn exposure(&self) -> Exposure {
        let addresses = List::concat(&self.cert_external_ip).into_iter().map(|address| address.to_string());
        Exposure {
            service_type: self.service_type.clone(),
            node_port: Some(self.port).filter(|port| *port != 0 && self.service_type == "NodePort"),
            address: self.karmada_apiserver_advertise_address.clone(),
            names: addresses.chain(List::concat(&self.cert_external_dns)).collect(),
            ..Exposure::default()
        }
    }

    fn authority(&self) -> anyhow::Result<Option<Authority>> {
        let Some((certificate, key)) = self.ca_cert_file.as_ref().zip(self.ca_key_file.as_ref()) else {
            return Ok(None);
        };
        let certificate = files::pem("--ca-cert-file", certificate, pki::certificates_in)?;
        let authority = Authority::read(&certificate, &files::pem("--ca-key-file", key, pki::private_key_in)?);
        let checked =
            authority.and_then(|authority| authority.check_unexpired(jiff::Timestamp::now()).map(|()| authority));
        checked.map(Some).context("--ca-cert-file and --ca-key-file")
    }
}

impl ImageArgs {
    fn official(&self, name: &str, tag: &str) -> String {
        let in_china = self.kube_image_mirror_country.as_ref().is_some_and(|code| code.eq_ignore_ascii_case("cn"));
        let mirror = in_china.then_some("registry.cn-hangzhou.aliyuncs.com/google_containers");
        let registry = self.kube_image_registry.as_deref().or(mirror).or(self.private_image_registry.as_deref());
        control_plane::mirrored(&format!("{name}:{tag}"), registry.unwrap_or(control_plane::KUBERNETES_REGISTRY))
    }
}

impl LocalEtcdArgs {
    fn etcd(&self, workload: Workload) -> Etcd {
        let storage = match self.etcd_storage_mode {
            StorageMode::HostPath => Storage::HostPath(json!({"path": self.etcd_data, "type": "DirectoryOrCreate"})),
            StorageMode::EmptyDir => Storage::EmptyDir(json!({})),
            StorageMode::Claim => Storage::ClaimTemplate(json!({"spec": {
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": self.storage_classes_name,
                "resources": {"requests": {"storage": self.etcd_pvc_size}},
            }})),
        };
        let node_selector = List::concat(&self.etcd_node_selector_labels).into_iter().collect();
        Etcd::Local(Box::new(LocalEtcd {
            workload: Workload { node_selector, ..workload },
            storage,
            names: Vec::new(),
        }))
    }
}

impl ExternalEtcdArgs {
    fn etcd(&self) -> anyhow::Result<Option<ExternalEtcd>> {
        if self.external_etcd_servers.is_empty() {
            return Ok(None);
        }
        let endpoints = List::concat(&self.external_etcd_servers);
        ensure!(!endpoints.is_empty(), "--external-etcd-servers names no server");
        let mut credentials = BTreeMap::new();
        for (name, flag, path) in [
            ("ca.crt", "--external-etcd-ca-cert-path", &self.external_etcd_ca_cert_path),
            ("tls.crt", "--external-etcd-client-cert-path", &self.external_etcd_client_cert_path),
            ("tls.key", "--external-etcd-client-key-path", &self.external_etcd_client_key_path),
        ] {
            let pick = if name == "tls.key" { pki::private_key_in } else { pki::certificates_in };
            if let Some(path) = path {
                credentials.insert(name.into(), files::pem(flag, path, pick)?);
            }
        }
        Ok(Some(ExternalEtcd { endpoints, credentials, secret: None }))
    }
}

fn host(text: &str) -> Result<String, &'static str> {
    control_plane::check_certificate_name(if text.starts_with('*') { "" } else { text })
}

fn certificate_life(text: &str) -> Result<Duration, &'static str> {
    let allowed = 10 * 60..=u64::from(control_plane::MAX_CERTIFICATE_DAYS) * DAY;
    let life = Some(GoDuration::positive(text)?.0.as_secs()).filter(|seconds| allowed.contains(seconds));
    life.map(Duration::from_secs).ok_or("expected from 10m to 876000h")
}

fn absolute_path(text: &str) -> Result<String, &'static str> {
    text.starts_with('/').then(|| text.into()).ok_or("expected an absolute path")
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, value)| syntax::is_label_key(key) && syntax::is_label_value(value));
    pair.map(|(key, value)| (key.into(), value.into())).ok_or("expected labels such as disk=ssd")
}

fn size(text: &str) -> Result<String, &'static str> {
    text.parse::<Quantity>()
        .is_ok_and(|size| size.to_units() > 0)
        .then(|| text.into())
        .ok_or("expected a size such as 5Gi")
}
