//! What an agent may do on the hub.
//!
//! RBAC can limit neither a creation by name nor a patch by field. An agent that could create Secrets could mint a
//! service account's token. One that could write its Cluster could turn it to Push, name another member's Secret and
//! have that token sent to itself, or take on labels that attract other members' workloads. So the manager makes those
//! objects, and the agent reads its Cluster and writes only the status.

use k8s_openapi::{
    api::rbac::v1::{PolicyRule, RoleRef, Subject},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use keelson_api::keys::namespace;

use crate::object::names::execution_namespace;

const READ: &[&str] = &["get", "list", "watch"];
const WRITE: &[&str] = &["get", "patch", "update"];
const READ_AND_WRITE: &[&str] = &["get", "list", "watch", "patch", "update"];
const RBAC: &str = "rbac.authorization.k8s.io";

/// A role, and a binding of the same name that gives it to the agent.
pub struct Grant {
    /// Empty for a ClusterRole.
    pub namespace: String,
    pub role: RoleRef,
    pub rules: Vec<PolicyRule>,
    pub subject: Subject,
}

/// The roles of a cluster's agent. `secrets` names the Secrets that this very Cluster owns.
pub fn of(cluster: &str, secrets: &[&str]) -> [Grant; 3] {
    let execution = execution_namespace(cluster);
    let grant = |namespace: &str, suffix: &str, rules| Grant {
        namespace: namespace.into(),
        role: RoleRef {
            api_group: RBAC.to_owned().into(),
            kind: if namespace.is_empty() { "ClusterRole" } else { "Role" }.into(),
            name: format!("system:karmada:{cluster}:{suffix}"),
        },
        rules,
        subject: Subject {
            api_group: Some(RBAC.into()),
            kind: "User".into(),
            name: super::user(cluster),
            namespace: None,
        },
    };
    let interpreters = ["resourceinterpretercustomizations", "resourceinterpreterwebhookconfigurations"];
    let global = vec![
        named(rule("cluster.karmada.io", &["clusters"], READ), &[cluster]),
        named(rule("cluster.karmada.io", &["clusters/status"], WRITE), &[cluster]),
        named(rule("", &["namespaces"], &["get"]), &[&execution, namespace::CLUSTER, "kube-system"]),
        rule("config.karmada.io", &interpreters, READ),
        rule("", &["services"], READ),
        rule("certificates.k8s.io", &["certificatesigningrequests"], &["create", "get"]),
    ];
    let mut credentials = vec![named(rule("coordination.k8s.io", &["leases"], READ_AND_WRITE), &[cluster])];
    // A rule with no names covers every name.
    if !secrets.is_empty() {
        credentials.push(named(rule("", &["secrets"], READ_AND_WRITE), secrets));
    }
    let work = vec![
        rule("work.karmada.io", &["works"], READ_AND_WRITE),
        rule("work.karmada.io", &["works/status"], WRITE),
        rule("", &["events"], &["create", "patch", "update"]),
    ];
    [
        grant(&execution, "agent-work", work),
        grant(namespace::CLUSTER, "agent-secret", credentials),
        grant("", "agent", global),
    ]
}

/// The UID of the Cluster of this name, present or past, that owns an object.
pub fn owner<'a>(object: &'a ObjectMeta, cluster: &str) -> Option<&'a str> {
    let mut owners = object.owner_references.iter().flatten();
    let owner = owners.find(|owner| owner.api_version.starts_with("cluster.karmada.io/") && owner.name == cluster);
    owner.map(|owner| owner.uid.as_str())
}

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> PolicyRule {
    let api_groups = Some(vec![group.into()]);
    let resources = Some(strings(resources));
    PolicyRule { api_groups, resources, verbs: strings(verbs), ..PolicyRule::default() }
}

fn named(rule: PolicyRule, names: &[&str]) -> PolicyRule {
    PolicyRule { resource_names: Some(strings(names)), ..rule }
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}
