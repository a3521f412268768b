//! What a hub needs for the aggregated APIs: the APIServices, the Service that they name, and RBAC.

use keelson_api::keys::label;
use keelson_core::{
    access::apis::{AggregatedApi, Feature},
    cluster::registration::AGENTS,
};
use keelson_runtime::api::Resource;
use serde_json::{Value, json};

pub const SERVICE: &str = "keelson-api";
/// The administrator of a control plane from `init`, the operator or Karmada's installers.
pub const ADMIN_USER: &str = "system:admin";
const PROXY_ROLE: &str = "keelson-cluster-proxy";
const RBAC: &str = "rbac.authorization.k8s.io";

/// How the hub's API server reaches the manager.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiEndpoint {
    /// The hub's namespace that holds the Service.
    pub namespace: String,
    pub service: String,
    /// A DNS name or an IPv4 address, for which the Service is to be an alias. `None` if the Service exists already.
    pub host: Option<String>,
    pub port: u16,
}

impl ApiEndpoint {
    /// The Service and the RBAC, without which an APIService would do no good.
    pub fn prerequisites(&self) -> Vec<Value> {
        let service = self.host.as_ref().map(|host| {
            let mut metadata = metadata(&self.service);
            metadata["namespace"] = json!(self.namespace);
            let spec =
                json!({"type": "ExternalName", "externalName": host, "ports": [{"name": "https", "port": self.port}]});
            json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
        });
        let proxy = rule("cluster.karmada.io", &["clusters/proxy"], &["*"]);
        // The manager checks that an agent opens only its own cluster's tunnel.
        let tunnel = rule(AggregatedApi::Tunnel.group_version().0, &["tunnels/proxy"], &["get"]);
        let rbac = [
            role(PROXY_ROLE, None, vec![proxy]),
            role("keelson-tunnel", None, vec![tunnel]),
            binding("keelson-tunnel", None, "keelson-tunnel", ("Group", AGENTS)),
        ];
        service.into_iter().chain(rbac).collect()
    }

    /// They have no `caBundle`. The manager owns that field, so applying them again leaves it alone.
    pub fn api_services(&self, features: &[Feature]) -> Vec<Value> {
        AggregatedApi::ALL
            .into_iter()
            .filter(|api| api.is_needed_by(features))
            .map(|api| self.api_service(api))
            .collect()
    }

    pub fn api_service(&self, api: AggregatedApi) -> Value {
        let (group, version) = api.group_version();
        let mut metadata = metadata(&api.service_name());
        // The hub makes an APIService for each version of a CRD, and undoes any edit while this label is `true`.
        metadata["labels"]["kube-aggregator.kubernetes.io/automanaged"] = json!("false");
        // `kubectl get pods` takes the group with the highest priority, so that of metrics must be low.
        let group_priority = if group.ends_with("karmada.io") { 2000 } else { 100 };
        json!({
            "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata,
            "spec": {
                "group": group, "version": version, "groupPriorityMinimum": group_priority,
                // A CRD's versions have 100, and its direct version must not become the preferred one.
                "versionPriority": 200,
                "service": {"namespace": self.namespace, "name": self.service, "port": self.port},
            },
        })
    }

    /// What a manager that is no administrator needs, beyond its rights for propagation.
    pub fn manager_rights(&self, user: &str) -> Vec<Value> {
        const NAME: &str = "keelson-api-server";
        const READ: &[&str] = &["get", "list", "watch"];
        const KEEP: &[&str] = &["get", "list", "watch", "patch"];
        let named = |mut rule: Value, names: Value| {
            rule["resourceNames"] = names;
            rule
        };
        let everywhere = vec![
            rule("", &["users", "groups", "serviceaccounts"], &["impersonate"]),
            rule("authentication.k8s.io", &["*"], &["impersonate"]),
            rule("authorization.k8s.io", &["subjectaccessreviews"], &["create"]),
            rule(RBAC, &["clusterroles", "clusterrolebindings"], READ),
            rule("search.karmada.io", &["resourceregistries"], READ),
            rule("search.karmada.io", &["resourceregistries/status"], &["update"]),
            named(rule("", &["configmaps"], READ), json!(["extension-apiserver-authentication"])),
            named(
                rule("apiregistration.k8s.io", &["apiservices"], KEEP),
                json!(AggregatedApi::ALL.map(AggregatedApi::service_name)),
            ),
        ];
        let own = vec![
            rule("", &["secrets"], &["create"]),
            named(rule("", &["secrets"], KEEP), json!(["keelson-api-cert"])),
            rule("coordination.k8s.io", &["leases"], &["get", "create", "patch"]),
        ];
        let grants = [(None, everywhere), (Some(self.namespace.as_str()), own)].into_iter();
        grants
            .flat_map(|(namespace, rules)| {
                [role(NAME, namespace, rules), binding(NAME, namespace, NAME, ("User", user))]
            })
            .collect()
    }
}

pub fn api_service_resource() -> Resource {
    Resource::new("apiregistration.k8s.io/v1".into(), "APIService".into(), "apiservices".into())
}

/// A member lets the hub impersonate only those whom a binding names, so being in `system:masters` is not enough.
pub fn admin_binding(user: &str) -> Value {
    binding("keelson-cluster-proxy-admin", None, PROXY_ROLE, ("User", user))
}

fn metadata(name: &str) -> Value {
    json!({"name": name, "labels": {label::API: "true"}})
}

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn rbac_object(kind: &str, name: &str, namespace: Option<&str>) -> Value {
    let mut object =
        json!({"apiVersion": format!("{RBAC}/v1"), "kind": format!("Cluster{kind}"), "metadata": metadata(name)});
    if let Some(namespace) = namespace {
        object["kind"] = json!(kind);
        object["metadata"]["namespace"] = json!(namespace);
    }
    object
}

fn role(name: &str, namespace: Option<&str>, rules: Vec<Value>) -> Value {
    let mut role = rbac_object("Role", name, namespace);
    role["rules"] = rules.into();
    role
}

fn binding(name: &str, namespace: Option<&str>, role: &str, (kind, subject): (&str, &str)) -> Value {
    let mut binding = rbac_object("RoleBinding", name, namespace);
    binding["roleRef"] = json!({"apiGroup": RBAC, "kind": rbac_object("Role", role, namespace)["kind"], "name": role});
    binding["subjects"] = json!([{"apiGroup": RBAC, "kind": kind, "name": subject}]);
    binding
}
