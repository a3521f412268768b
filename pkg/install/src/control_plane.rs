//! The description of a control plane, which `init` builds from flags and the operator from a `Karmada` resource.

use std::{collections::BTreeMap, fmt, net::IpAddr, time::Duration};

use keelson_api::meta::StringMap;
use keelson_core::{
    access::apis::Feature,
    object::{ObjectExt, syntax},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{pki::Authority, server::find};

pub const KUBERNETES_REGISTRY: &str = "registry.k8s.io";
pub const KUBERNETES_TAG: &str = "v1.35.2";
pub const ETCD_TAG: &str = "3.6.6-0";
pub const ETCD_PREFIX: &str = "/registry";
pub const DNS_DOMAIN: &str = "cluster.local";
pub const SERVICE_SUBNET: &str = "10.96.0.0/12";
pub const PRIORITY_CLASS: &str = "system-node-critical";
pub const PULL_POLICIES: [&str; 3] = ["Always", "IfNotPresent", "Never"];
pub const SERVICE_TYPES: [&str; 3] = ["ClusterIP", "NodePort", "LoadBalancer"];
pub const MAX_ETCD_MEMBERS: u32 = 9;
pub const MAX_REPLICAS: u32 = 100;
pub const MAX_CERTIFICATE_DAYS: u32 = 36_500;

pub(crate) const API_FLAG: &str = "--api-bind-address";
pub(crate) const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub(crate) const INSTANCE: &str = "app.kubernetes.io/instance";
pub(crate) const NAME: &str = "app.kubernetes.io/name";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installer {
    Init,
    Operator,
}

impl Installer {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Init => "keelson-init",
            Self::Operator => "keelson-operator",
        }
    }
}

/// Identifies a control plane. Its objects' names and labels follow from this alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub installer: Installer,
    /// The namespace of its objects in the host, and of its Leases inside the hub.
    pub namespace: String,
    pub name: String,
}

impl Identity {
    /// The one control plane that `init` keeps in a namespace.
    pub fn of_init(namespace: &str) -> Self {
        Self { installer: Installer::Init, namespace: namespace.into(), name: "karmada".into() }
    }

    pub(crate) fn of_instance(namespace: &str, name: &str) -> Self {
        Self { installer: Installer::Operator, namespace: namespace.into(), name: name.into() }
    }

    /// The manager's namespace inside the hub. Nothing there is propagated, so it must not be `default`, where users
    /// work.
    pub(crate) fn system_namespace(&self) -> &str {
        if self.namespace == "default" { "keelson-system" } else { &self.namespace }
    }

    /// The name that Karmada's operator gives the same object.
    pub(crate) fn object(&self, suffix: &str) -> String {
        let infix = if self.name.contains("karmada") { "" } else { "-karmada" };
        format!("{}{infix}-{suffix}", self.name)
    }

    pub(crate) fn labels(&self) -> StringMap {
        [(MANAGED_BY.into(), self.installer.label().into()), (INSTANCE.into(), self.name.clone())].into()
    }

    pub(crate) fn labels_of(&self, component: Component) -> StringMap {
        self.labels().into_iter().chain([(NAME.into(), component.label().into())]).collect()
    }

    pub(crate) fn owns(&self, object: &Value) -> bool {
        object.namespace() == self.namespace
            && self.labels().iter().all(|(key, value)| object.label(key) == Some(value))
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// The workloads of a control plane, in the order in which they start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    Etcd,
    ApiServer,
    KubeControllerManager,
    Manager,
}

impl Component {
    pub(crate) const ALL: [Self; 4] = [Self::Etcd, Self::ApiServer, Self::KubeControllerManager, Self::Manager];

    pub(crate) fn suffix(self) -> &'static str {
        self.label().trim_start_matches("karmada-")
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "karmada-apiserver",
            Self::KubeControllerManager => "kube-controller-manager",
            Self::Manager => "karmada-controller-manager",
        }
    }

    pub(crate) fn of(object: &Value) -> Option<Self> {
        Self::ALL.into_iter().find(|component| object.label(NAME) == Some(component.label()))
    }
}

/// Everything that decides a control plane's objects.
pub struct ControlPlane {
    pub identity: Identity,
    /// The host's cluster domain.
    pub dns_domain: String,
    pub etcd: Etcd,
    pub etcd_prefix: String,
    pub api_server: Workload,
    pub kube_controller_manager: Workload,
    pub manager: Workload,
    pub exposure: Exposure,
    pub apis: AggregatedApis,
    /// The range of the hub's own ClusterIPs.
    pub service_subnet: String,
    /// The hub's CA, if the user gives one. Otherwise a new one is made.
    pub authority: Option<Authority>,
    pub certificate_life: Duration,
}

/// Which aggregated APIs the manager serves.
#[derive(Clone, Debug)]
pub struct AggregatedApis {
    pub features: Vec<Feature>,
    /// Whether the user has asked for them. If not, an upgrade doesn't turn them on, because a hub that has them can't
    /// delete a namespace while its manager is down.
    pub is_requested: bool,
}

impl ControlPlane {
    /// `stored` is what the host has of the control plane.
    pub(crate) fn api_features(&self, stored: &[Value]) -> &[Feature] {
        if self.apis.is_requested || self.is_new_or_has_flag(stored, API_FLAG) { &self.apis.features } else { &[] }
    }

    /// For a default that only new installations get, and keep.
    pub(crate) fn is_new_or_has_flag(&self, stored: &[Value], flag: &str) -> bool {
        let running = find(stored, "Deployment", &self.identity.object(Component::Manager.suffix()));
        running.is_none_or(|running| running["spec"]["template"].to_string().contains(flag))
    }

    pub(crate) fn workload(&self, component: Component) -> Option<&Workload> {
        match component {
            Component::Etcd => self.local_etcd().map(|etcd| &etcd.workload),
            Component::ApiServer => Some(&self.api_server),
            Component::KubeControllerManager => Some(&self.kube_controller_manager),
            Component::Manager => Some(&self.manager),
        }
    }

    pub(crate) fn local_etcd(&self) -> Option<&LocalEtcd> {
        match &self.etcd {
            Etcd::Local(etcd) => Some(etcd),
            Etcd::External(_) => None,
        }
    }

    /// The hub's prefix in etcd, with one leading slash and no trailing one. An `--etcd-prefix` among the API server's
    /// extra arguments overrides `etcd_prefix`.
    pub(crate) fn key_prefix(&self) -> String {
        let prefix = self.api_server.extra_arg("--etcd-prefix").unwrap_or(&self.etcd_prefix);
        format!("/{}", prefix.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
    }

    /// A Service's name in the host's DNS.
    pub(crate) fn dns_name(&self, suffix: &str) -> String {
        format!("{}.{}.svc.{}", self.identity.object(suffix), self.identity.namespace, self.dns_domain)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub name: String,
    pub pull_policy: String,
    pub pull_secrets: Vec<String>,
}

/// How one component runs. The JSON values are pieces of a pod's spec, and are passed on as they are.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub image: Image,
    pub replicas: u32,
    pub priority_class: String,
    /// Each of these replaces Keelson's own flag of the same name.
    pub extra_args: Vec<String>,
    pub labels: StringMap,
    pub annotations: StringMap,
    pub node_selector: StringMap,
    pub resources: Option<Value>,
    pub affinity: Option<Value>,
    pub tolerations: Vec<Value>,
    pub volumes: Vec<Value>,
    pub mounts: Vec<Value>,
    pub sidecars: Vec<Value>,
    /// `minAvailable` or `maxUnavailable`. By default, one of several replicas may be evicted at a time.
    pub disruption_budget: Option<Value>,
}

impl Workload {
    pub(crate) fn extra_arg(&self, flag: &str) -> Option<&str> {
        self.extra_args.iter().rev().find_map(|arg| arg.strip_prefix(flag)?.strip_prefix('='))
    }
}

pub enum Etcd {
    Local(Box<LocalEtcd>),
    External(ExternalEtcd),
}

pub struct LocalEtcd {
    pub workload: Workload,
    pub storage: Storage,
    /// More names and addresses for etcd's certificate.
    pub names: Vec<String>,
}

/// Where a local etcd keeps its data. Each variant holds the JSON of the Kubernetes type of that name.
pub enum Storage {
    EmptyDir(Value),
    HostPath(Value),
    ClaimTemplate(Value),
}

pub struct ExternalEtcd {
    pub endpoints: Vec<String>,
    /// Any of `ca.crt`, `tls.crt` and `tls.key`.
    pub credentials: BTreeMap<String, Vec<u8>>,
    /// The user's Secret that holds the credentials. With `None`, the control plane gets a Secret of its own for them.
    pub secret: Option<String>,
}

/// How the hub is reached from outside the host.
#[derive(Clone, Debug, Default)]
pub struct Exposure {
    pub service_type: String,
    pub node_port: Option<u16>,
    pub load_balancer_class: Option<String>,
    pub annotations: StringMap,
    /// The host in the administrator's kubeconfig, in place of a node's or the load balancer's.
    pub address: Option<String>,
    /// More names and addresses for the hub's certificate.
    pub names: Vec<String>,
}

/// Whether this is Karmada's own image, which manifests written for Karmada name, and which can't run Keelson.
pub fn is_karmadas_image(image: &str) -> bool {
    let (_, tail) = image.rsplit_once("karmada/karmada-controller-manager").unwrap_or(("", "-"));
    tail.is_empty() || tail.starts_with([':', '@'])
}

/// The same image, from another registry.
pub fn mirrored(image: &str, registry: &str) -> String {
    format!("{}/{}", registry.trim_end_matches('/'), image.rsplit('/').next().unwrap_or(image))
}

pub fn check_image(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c));
    is_valid.then(|| text.into()).ok_or("expected an image's name, such as registry.example.com/name:tag")
}

pub fn check_certificate_name(text: &str) -> Result<String, &'static str> {
    let name = text.to_ascii_lowercase();
    let is_valid = name.parse::<IpAddr>().is_ok() || syntax::is_dns_subdomain(name.strip_prefix("*.").unwrap_or(&name));
    is_valid.then_some(name).ok_or("expected a DNS name or an IP address")
}

pub fn check_endpoint(text: &str) -> Result<String, &'static str> {
    let url = text.parse::<http::Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    let is_plain = !text.contains([',', '@', '$', '?', '#']);
    url.filter(|url| is_plain && url.path() == "/" && url.host().is_some_and(|host| !host.is_empty()))
        .map(|_| text.trim_end_matches('/').into())
        .ok_or("expected a URL such as https://etcd.example.com:2379")
}

pub fn check_etcd_prefix(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c));
    let is_valid =
        is_plain && !text.trim_matches('/').is_empty() && text.split('/').all(|segment| !matches!(segment, "." | ".."));
    is_valid.then(|| text.into()).ok_or("expected a path of letters, digits, '.', '_' and '-', such as /team-a")
}

/// Accepts one CIDR range, or two for dual stack.
pub fn check_subnet(text: &str) -> Result<String, &'static str> {
    let is_range = |range: &str| {
        let parts = range.split_once('/').and_then(|(ip, bits)| Some((ip.parse::<IpAddr>().ok()?, bits.parse().ok()?)));
        parts.is_some_and(|(ip, bits): (_, u8)| bits <= if ip.is_ipv4() { 32 } else { 128 })
    };
    text.splitn(2, ',').all(is_range).then(|| text.into()).ok_or("expected a range such as 10.96.0.0/12")
}
