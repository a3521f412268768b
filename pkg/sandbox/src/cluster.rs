//! One cluster: an API server, a controller manager and perhaps a simulated node.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{
    Api, Client, ResourceExt,
    api::{ObjectMeta, PostParams},
};
use parking_lot::Mutex;
use rustix::process::Signal;

use crate::{
    error::Error,
    etcd,
    node::{self, Kubelet, SimulatedNode},
    options::MemberKind,
    pki::{FRONT_PROXY, Pki},
    process::{Process, server_command},
    servers::Servers,
    state::StateFolder,
};

/// The clusters' Service range. It is on loopback, so that dialling a ClusterIP never leaves the machine.
pub const SERVICE_CIDR: &str = "127.96.0.0/16";

const BASIC_CONTROLLERS: &str = "namespace,garbagecollector,serviceaccount-token,clusterrole-aggregation";
/// With these, the hub runs the same controllers as one from `keelson init`.
const HUB_CONTROLLERS: &str = "ttl-after-finished,bootstrapsigner,tokencleaner,csrsigning,csrcleaner";
pub(crate) const HUB: &str = "hub";
/// Without the node lifecycle controller the simulated node needs no heartbeat. The endpoint controllers are left out
/// because the API refuses loopback endpoints.
const WORKLOAD_CONTROLLERS: &str = "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob,ttl-after-finished,disruption,resourcequota";

/// The hub or a member.
pub struct Cluster {
    name: String,
    kind: MemberKind,
    config: kube::Config,
    kubeconfig: PathBuf,
    logs: PathBuf,
    // Fields are dropped in this order, so that clients stop before their server.
    node: Mutex<Option<SimulatedNode>>,
    controllers: RestartableProcess,
    api_server: RestartableProcess,
}

/// A process that can be stopped and started again.
struct RestartableProcess {
    name: String,
    command: Mutex<Command>,
    process: Mutex<Option<Arc<Process>>>,
}

impl RestartableProcess {
    fn new(name: String, command: Command) -> Self {
        Self { name, command: Mutex::new(command), process: Mutex::new(None) }
    }

    fn ensure_running(&self, logs: &Path) -> Result<Arc<Process>, Error> {
        let mut slot = self.process.lock();
        if let Some(process) = &*slot {
            return Ok(process.clone());
        }
        let process = Process::spawn(&self.name, &mut self.command.lock(), logs)?;
        Ok(slot.insert(Arc::new(process)).clone())
    }

    fn signal(&self, signal: Signal) {
        if let Some(process) = &*self.process.lock() {
            process.signal(signal);
        }
    }

    fn stop(&self) {
        // Dropping is not enough: a start that is still waiting for readiness shares the process, and would keep it
        // alive.
        self.signal(Signal::KILL);
        self.process.lock().take();
    }

    fn check(&self) -> Result<(), Error> {
        self.process.lock().as_deref().map_or(Ok(()), Process::check)
    }
}

impl Cluster {
    /// Writes the cluster's kubeconfig, and starts nothing.
    pub(crate) fn prepare(
        name: &str,
        port: u16,
        kind: MemberKind,
        servers: &Servers,
        state: &StateFolder,
        pki: &Pki,
    ) -> Result<Self, Error> {
        let server = format!("https://127.0.0.1:{port}").parse().expect("an address and a port make a URL");
        let kubeconfig = state.clusters().join(format!("{name}.kubeconfig"));
        pki.write_kubeconfig(&kubeconfig, &[(name, &server)])?;

        let mut api_server = server_command(&servers.api_server, &state.etcd());
        api_server
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"])
            .arg(format!("--secure-port={port}"))
            .arg(format!("--etcd-servers={}", etcd::client_url()))
            .arg(format!("--etcd-prefix=/{name}"))
            .arg(format!("--service-cluster-ip-range={SERVICE_CIDR}"))
            .arg(format!("--service-account-issuer=https://{name}.invalid"))
            .arg(path_flag("--service-account-key-file", &pki.files.account_public_key))
            .arg(path_flag("--service-account-signing-key-file", &pki.files.account_key))
            .arg(path_flag("--tls-cert-file", &pki.files.serving_cert))
            .arg(path_flag("--tls-private-key-file", &pki.files.serving_key))
            .arg(path_flag("--token-auth-file", &pki.files.tokens))
            .arg(path_flag("--client-ca-file", &pki.files.ca))
            .arg(path_flag("--requestheader-client-ca-file", &pki.files.front_proxy_ca))
            .arg(path_flag("--proxy-client-cert-file", &pki.files.front_proxy_cert))
            .arg(path_flag("--proxy-client-key-file", &pki.files.front_proxy_key))
            .arg(format!("--requestheader-allowed-names={FRONT_PROXY}"))
            .args(["--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group"])
            .arg("--requestheader-extra-headers-prefix=X-Remote-Extra-")
            .args(["--authorization-mode=RBAC", "--enable-bootstrap-token-auth", "--allow-privileged"])
            // Each of these plugins waits for a controller that does not run here.
            .arg("--disable-admission-plugins=StorageObjectInUseProtection,ServiceAccount,TaintNodesByCondition");

        let mut controllers = server_command(&servers.controller_manager, state.root());
        controllers
            .args(["--secure-port=0", "--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=400"])
            .arg(path_flag("--kubeconfig", &kubeconfig))
            .arg(path_flag("--service-account-private-key-file", &pki.files.account_key))
            .arg(path_flag("--root-ca-file", &pki.files.ca))
            .arg(path_flag("--cluster-signing-cert-file", &pki.files.ca))
            .arg(path_flag("--cluster-signing-key-file", &pki.files.ca_key))
            .arg(match kind {
                _ if name == HUB => format!("--controllers={BASIC_CONTROLLERS},{HUB_CONTROLLERS}"),
                MemberKind::Bare => format!("--controllers={BASIC_CONTROLLERS}"),
                MemberKind::Simulated => format!("--controllers={BASIC_CONTROLLERS},{WORKLOAD_CONTROLLERS}"),
            });

        Ok(Self {
            name: name.into(),
            kind,
            config: pki.config(server),
            kubeconfig,
            logs: state.logs(),
            node: Mutex::new(None),
            controllers: RestartableProcess::new(format!("{name}-controller-manager"), controllers),
            api_server: RestartableProcess::new(format!("{name}-apiserver"), api_server),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The configuration of an administrator's client, which uses no proxy.
    pub fn config(&self) -> &kube::Config {
        &self.config
    }

    /// A new client, tied to the calling task's runtime.
    pub fn client(&self) -> Result<Client, Error> {
        Client::try_from(self.config.clone()).map_err(|source| self.request_failed(source))
    }

    /// A kubeconfig for this cluster alone.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Starts the API server unless it is running, and waits until it is ready.
    pub async fn start_api_server(&self) -> Result<(), Error> {
        let mut config = self.config.clone();
        config.default_retry = false;
        let client = Client::try_from(config).map_err(|source| self.request_failed(source))?;
        let ready = || async {
            let mut request = http::Request::new(Vec::new());
            *request.uri_mut() = http::Uri::from_static("/readyz");
            client.request_text(request).await.is_ok()
        };
        self.api_server.ensure_running(&self.logs)?.until_ready(ready).await
    }

    /// Kills the API server, so that connections are refused. Its data and port are kept.
    pub fn stop_api_server(&self) {
        self.api_server.stop();
    }

    /// Suspends the API server, so that connections hang.
    pub fn freeze_api_server(&self) {
        self.api_server.signal(Signal::STOP);
    }

    pub fn thaw_api_server(&self) {
        self.api_server.signal(Signal::CONT);
    }

    /// Starts the controller manager unless it is running, and waits until it is at work.
    pub async fn start_controllers(&self) -> Result<(), Error> {
        // The controller manager serves no health endpoint here. Its garbage collector is the last to start, so it
        // counts as ready once that has deleted an orphaned object.
        let process = self.controllers.ensure_running(&self.logs)?;
        let config_maps = Api::<ConfigMap>::namespaced(self.client()?, "kube-system");
        let created = config_maps.create(&PostParams::default(), &orphaned_config_map()).await;
        let name = created.map_err(|source| self.request_failed(source))?.name_any();
        process.until_ready(|| async { matches!(config_maps.get_opt(&name).await, Ok(None)) }).await
    }

    pub(crate) async fn start_node(&self) -> Result<(), Error> {
        if self.kind == MemberKind::Simulated {
            let name = format!("{}-node", self.name);
            let kubelet = Kubelet::bind()?;
            let port = kubelet.port;
            *self.node.lock() = Some(SimulatedNode::spawn(self.config.clone(), name.clone(), kubelet));
            node::register(self.client()?, &name, port).await.map_err(|source| self.request_failed(source))?;
        }
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.api_server.check()?;
        self.controllers.check()?;
        match &*self.node.lock() {
            Some(node) if node.has_stopped() => Err(Error::NodeStopped(self.name.clone())),
            _ => Ok(()),
        }
    }

    fn request_failed(&self, source: kube::Error) -> Error {
        Error::Request { cluster: self.name.clone(), source: Box::new(source) }
    }
}

fn path_flag(flag: &str, path: &Path) -> OsString {
    let mut argument = OsString::from(format!("{flag}="));
    argument.push(path);
    argument
}

/// An object whose owner does not exist.
fn orphaned_config_map() -> ConfigMap {
    let owner = OwnerReference {
        api_version: "v1".into(),
        kind: "ConfigMap".into(),
        name: "sandbox-probe-owner".into(),
        uid: uuid::Uuid::new_v4().to_string(),
        ..OwnerReference::default()
    };
    let metadata = ObjectMeta {
        generate_name: Some("sandbox-probe-".into()),
        owner_references: Some(vec![owner]),
        ..ObjectMeta::default()
    };
    ConfigMap { metadata, ..ConfigMap::default() }
}
