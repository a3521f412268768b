//! The hub's API server, Kubernetes' controllers, and Keelson's manager.

use keelson_core::object::names::digest;
use serde_json::{Value, json};

use super::{
    AGGREGATED_API, API, WEBHOOK,
    credentials::{self, FRONT_PROXY_USER, KUBECONFIG},
    etcd,
    pod::{self, ContainerTemplate, SecretMount, http_probe},
};
use crate::{
    addresses::Addresses,
    control_plane::{API_FLAG, Component, ControlPlane, Etcd, ExternalEtcd, Workload},
    server::find,
};

/// The annotation of a pod template that holds a digest of the mounted Secrets, so that a change in one replaces the
/// pod.
const SECRETS_DIGEST: &str = "keelson.dev/secrets-digest";
/// The workload controllers are left out, because the hub's Deployments are templates and must get no pods.
const KUBE_CONTROLLERS: &str = "namespace,garbagecollector,serviceaccount-token,ttl-after-finished,\
                                clusterrole-aggregation,bootstrapsigner,tokencleaner,csrsigning,csrcleaner";
const KUBE_CONTROLLER_MANAGER_PORT: u16 = 10257;
const MAX_WITHDRAWALS: &str = "--max-withdrawals";
const METRICS_PORT: u16 = 8080;
const HEALTH_PORT: u16 = 10357;
const TLS_FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];

/// `objects` must hold the Secrets that the Deployments mount. `stored` is what the host has of the control plane.
pub(super) fn deployments(
    control_plane: &ControlPlane,
    addresses: &Addresses,
    objects: &[Value],
    stored: &[Value],
) -> [Value; 3] {
    let deployment = |component, workload: &Workload, template: ContainerTemplate| {
        let mut deployment = pod::workload("Deployment", &control_plane.identity, component, workload, &template);
        let contents: Vec<_> = template.mounts.iter().map(|mount| content(control_plane, mount, objects)).collect();
        deployment["spec"]["template"]["metadata"]["annotations"][SECRETS_DIGEST] =
            json!(digest(json!(contents).to_string().as_bytes()));
        deployment
    };
    let mut api = deployment(Component::ApiServer, &control_plane.api_server, api_server(control_plane, addresses));
    // The official binary has this as a file capability, and can't be executed without it.
    pod::spec(&mut api)["containers"][0]["securityContext"]["capabilities"]["add"] = json!(["NET_BIND_SERVICE"]);
    [
        api,
        deployment(
            Component::KubeControllerManager,
            &control_plane.kube_controller_manager,
            kube_controller_manager(control_plane),
        ),
        deployment(Component::Manager, &control_plane.manager, manager(control_plane, stored)),
    ]
}

fn content(control_plane: &ControlPlane, mount: &SecretMount, objects: &[Value]) -> Value {
    match &control_plane.etcd {
        Etcd::External(etcd) if etcd.secret.as_ref() == Some(&mount.secret) => json!(etcd.credentials),
        _ => {
            let secret = find(objects, "Secret", &mount.secret);
            mount.files.iter().map(|file| secret.map(|secret| secret["data"][file].clone())).collect()
        }
    }
}

fn api_server(control_plane: &ControlPlane, addresses: &Addresses) -> ContainerTemplate {
    let secret = |suffix| control_plane.identity.object(suffix);
    let serving = SecretMount::new("server", secret(credentials::SERVING), &TLS_FILES);
    let proxy = SecretMount::new("front-proxy", secret(credentials::FRONT_PROXY), &TLS_FILES);
    let accounts = SecretMount::new("accounts", secret(credentials::ROOT_SECRET), &["sa.key", "sa.pub"]);
    let mut storage = SecretMount::new("etcd-client", secret(credentials::ETCD_CLIENT), &TLS_FILES);
    let endpoints = match &control_plane.etcd {
        Etcd::Local(local) => etcd::endpoints(control_plane, local, addresses),
        Etcd::External(ExternalEtcd { endpoints, credentials, secret }) => {
            storage.files.retain(|file| credentials.contains_key(*file));
            storage.secret = secret.clone().unwrap_or(storage.secret);
            endpoints.clone()
        }
    };
    let mut flags = vec![
        // A Go server listens on IPv6 too when it is given this address.
        "--bind-address=0.0.0.0".into(),
        format!("--secure-port={}", API.port),
        "--advertise-address=$(POD_IP)".into(),
        "--endpoint-reconciler-type=none".into(),
        "--shutdown-delay-duration=5s".into(),
        format!("--service-cluster-ip-range={}", control_plane.service_subnet),
        "--authorization-mode=RBAC".into(),
        "--enable-bootstrap-token-auth=true".into(),
        "--allow-privileged=true".into(),
        "--profiling=false".into(),
        // Each of these plugins waits for a controller that a hub does not run.
        "--disable-admission-plugins=StorageObjectInUseProtection,ServiceAccount".into(),
        serving.flag("client-ca-file", "ca.crt"),
        serving.flag("tls-cert-file", "tls.crt"),
        serving.flag("tls-private-key-file", "tls.key"),
        format!("--service-account-issuer=https://kubernetes.default.svc.{}", control_plane.dns_domain),
        accounts.flag("service-account-key-file", "sa.pub"),
        accounts.flag("service-account-signing-key-file", "sa.key"),
        proxy.flag("requestheader-client-ca-file", "ca.crt"),
        proxy.flag("proxy-client-cert-file", "tls.crt"),
        proxy.flag("proxy-client-key-file", "tls.key"),
        format!("--requestheader-allowed-names={FRONT_PROXY_USER}"),
        "--requestheader-username-headers=X-Remote-User".into(),
        "--requestheader-group-headers=X-Remote-Group".into(),
        "--requestheader-extra-headers-prefix=X-Remote-Extra-".into(),
        format!("--etcd-servers={}", endpoints.join(",")),
        format!("--etcd-prefix={}", control_plane.key_prefix()),
    ];
    let files = ["etcd-cafile", "etcd-certfile", "etcd-keyfile"].into_iter().zip(TLS_FILES);
    flags.extend(files.filter(|(_, file)| storage.files.contains(file)).map(|(flag, file)| storage.flag(flag, file)));
    ContainerTemplate {
        command: &["kube-apiserver"],
        flags,
        ports: vec![("https", API.port)],
        // Restarting the API server doesn't help when etcd is down.
        liveness: http_probe("HTTPS", API.port, "/livez?exclude=etcd"),
        readiness: http_probe("HTTPS", API.port, "/readyz"),
        mounts: vec![serving, proxy, accounts, storage],
        requests: ("100m", "256Mi"),
    }
}

fn kube_controller_manager(control_plane: &ControlPlane) -> ContainerTemplate {
    let config =
        SecretMount::new("config", control_plane.identity.object(credentials::KUBE_CONTROLLER_MANAGER), &[KUBECONFIG]);
    let signing = SecretMount::new(
        "signing",
        control_plane.identity.object(credentials::ROOT_SECRET),
        &["ca.crt", "ca.key", "sa.key"],
    );
    let flags = vec![
        config.flag("kubeconfig", KUBECONFIG),
        "--bind-address=0.0.0.0".into(),
        format!("--secure-port={KUBE_CONTROLLER_MANAGER_PORT}"),
        "--profiling=false".into(),
        format!("--controllers={KUBE_CONTROLLERS}"),
        "--leader-elect=true".into(),
        format!("--leader-elect-resource-namespace={}", control_plane.identity.namespace),
        // The garbage collector has to look at every Work that is deleted with its binding, which takes many requests.
        "--kube-api-qps=100".into(),
        "--kube-api-burst=200".into(),
        signing.flag("root-ca-file", "ca.crt"),
        signing.flag("cluster-signing-cert-file", "ca.crt"),
        signing.flag("cluster-signing-key-file", "ca.key"),
        signing.flag("service-account-private-key-file", "sa.key"),
    ];
    let health = http_probe("HTTPS", KUBE_CONTROLLER_MANAGER_PORT, "/healthz");
    ContainerTemplate {
        command: &["kube-controller-manager"],
        flags,
        ports: vec![("https", KUBE_CONTROLLER_MANAGER_PORT)],
        liveness: health.clone(),
        readiness: health,
        mounts: vec![config, signing],
        requests: ("25m", "64Mi"),
    }
}

fn manager(control_plane: &ControlPlane, stored: &[Value]) -> ContainerTemplate {
    let config = SecretMount::new("config", control_plane.identity.object(credentials::MANAGER), &[KUBECONFIG]);
    let mut flags = vec![
        config.flag("kubeconfig", KUBECONFIG),
        format!("--system-namespace={}", control_plane.identity.system_namespace()),
        format!("--leader-elect-resource-namespace={}", control_plane.identity.namespace),
        format!("--webhook-bind-address=:{}", WEBHOOK.port),
        format!("--metrics-bind-address=:{METRICS_PORT}"),
        format!("--health-probe-bind-address=:{HEALTH_PORT}"),
        "--duplicated-status=slowest".into(),
    ];
    // An upgrade must not make withdrawals start to wait for consent.
    if control_plane.is_new_or_has_flag(stored, MAX_WITHDRAWALS) {
        flags.push(format!("{MAX_WITHDRAWALS}=50"));
    }
    let mut ports = vec![("webhook", WEBHOOK.port), ("metrics", METRICS_PORT), ("health", HEALTH_PORT)];
    if !control_plane.api_features(stored).is_empty() {
        flags.push(format!("{API_FLAG}=:{}", AGGREGATED_API.port));
        ports.push(("api", AGGREGATED_API.port));
    }
    ContainerTemplate {
        command: &["keelson", "manager"],
        flags,
        ports,
        liveness: http_probe("HTTP", HEALTH_PORT, "/healthz"),
        readiness: http_probe("HTTP", HEALTH_PORT, "/readyz"),
        mounts: vec![config],
        requests: ("50m", "64Mi"),
    }
}
