//! Unified authentication: whom a member lets the hub impersonate.
//!
//! Whoever a ClusterRoleBinding on the hub lets reach a member is listed in a ClusterRole in that member. What they may
//! do there is up to the member's own RBAC.

use std::collections::BTreeSet;

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule};
use keelson_api::{
    cluster::{Cluster, SecretReference, SyncMode, TUNNEL_CONNECTED},
    keys::{annotation, label, namespace},
};
use serde_json::{Value, json};

use crate::object::meta::MetaExt;

/// The ServiceAccount, in each member, that may do nothing but impersonate.
pub const ACCOUNT: &str = "karmada-impersonator";
const SERVICE_ACCOUNT_PREFIX: &str = "system:serviceaccount:";
const RBAC: &str = "rbac.authorization.k8s.io";

/// The ClusterRoles that a member may get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImpersonatorRole {
    /// Lists exactly those whom Karmada would, so that a takeover rewrites nothing.
    Karmada,
    /// Lists the others, and exists only if there are any.
    Keelson,
}

impl ImpersonatorRole {
    pub const BOTH: [Self; 2] = [Self::Karmada, Self::Keelson];

    pub fn name(self) -> &'static str {
        match self {
            Self::Karmada => ACCOUNT,
            Self::Keelson => "keelson-impersonator",
        }
    }
}

/// A way to a member that a ClusterRole on the hub opens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// `None` means every member.
    pub cluster: Option<String>,
    pub listed_in: ImpersonatorRole,
}

/// Verbs play no part: the hub checks those for each request.
pub fn grants(role: &ClusterRole) -> Vec<Grant> {
    let everywhere = |listed_in| Grant { cluster: None, listed_in };
    let is_built_in = role.metadata.label("kubernetes.io/bootstrapping").is_some();
    let mut grants = Vec::new();
    for rule in role.rules.iter().flatten() {
        let proxy = if covers(rule, "cluster.karmada.io", &["clusters/proxy"]) {
            Some(ImpersonatorRole::Karmada)
        } else {
            covers(rule, "cluster.karmada.io", &["*/proxy"]).then_some(ImpersonatorRole::Keelson)
        };
        match (proxy, rule.resource_names.as_deref().unwrap_or_default()) {
            (None, _) => {}
            (Some(listed_in), []) => grants.push(everywhere(listed_in)),
            (Some(listed_in), names) => grants.extend(names.iter().map(|name| match name.as_str() {
                "*" => everywhere(ImpersonatorRole::Keelson),
                _ => Grant { cluster: Some(name.clone()), listed_in },
            })),
        }
        let reads_metrics = rule
            .api_groups
            .iter()
            .flatten()
            .any(|group| matches!(&**group, "metrics.k8s.io" | "custom.metrics.k8s.io"));
        if covers(rule, "search.karmada.io", &["proxying/proxy"]) {
            grants.push(everywhere(ImpersonatorRole::Karmada));
        } else if covers(rule, "search.karmada.io", &["*/proxy", "search/api", "search/apis", "*/api", "*/apis"])
            || (reads_metrics && !is_built_in)
        {
            grants.push(everywhere(ImpersonatorRole::Keelson));
        }
    }
    grants
}

fn covers(rule: &PolicyRule, group: &str, resources: &[&str]) -> bool {
    rule.api_groups.iter().flatten().any(|listed| listed == "*" || listed == group)
        && rule.resources.iter().flatten().any(|listed| listed == "*" || resources.contains(&listed.as_str()))
}

/// What one ClusterRole in a member lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Names {
    users: BTreeSet<String>,
    /// RBAC can't name a ServiceAccount's namespace in a ClusterRole.
    service_accounts: BTreeSet<String>,
    groups: BTreeSet<String>,
    /// Nobody can list a group's members, so letting them in means letting any name be impersonated.
    has_any_name: bool,
}

impl Names {
    fn has(&self, user: &str) -> bool {
        self.has_any_name
            || service_account_name(user).map_or(self.users.contains(user), |name| self.service_accounts.contains(name))
    }

    fn rules(&self) -> Vec<Value> {
        let lists = [("users", &self.users), ("serviceaccounts", &self.service_accounts), ("groups", &self.groups)];
        let rule = |(resource, names): (&str, &BTreeSet<String>)| {
            let mut rule = json!({"apiGroups": [""], "resources": [resource], "verbs": ["impersonate"]});
            if self.has_any_name && resource != "groups" {
                return Some(rule);
            }
            rule["resourceNames"] = json!(names);
            // A rule with no names would cover every name.
            (!names.is_empty()).then_some(rule)
        };
        lists.into_iter().filter_map(rule).collect()
    }
}

fn service_account_name(user: &str) -> Option<&str> {
    Some(user.strip_prefix(SERVICE_ACCOUNT_PREFIX)?.split_once(':')?.1)
}

/// Whom one member lets the hub impersonate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Impersonable {
    karmada: Names,
    keelson: Names,
}

impl Impersonable {
    pub fn add(&mut self, binding: &ClusterRoleBinding, listed_in: ImpersonatorRole) {
        let admits_members = binding.metadata.annotation(annotation::IMPERSONATE_MEMBERS) == Some("true");
        for subject in binding.subjects.iter().flatten() {
            let names = match listed_in {
                ImpersonatorRole::Karmada => &mut self.karmada,
                ImpersonatorRole::Keelson => &mut self.keelson,
            };
            match subject.kind.as_str() {
                "User" => {
                    names.users.insert(subject.name.clone());
                    self.keelson.service_accounts.extend(service_account_name(&subject.name).map(String::from));
                }
                "ServiceAccount" => drop(names.service_accounts.insert(subject.name.clone())),
                "Group" => {
                    names.groups.insert(subject.name.clone());
                    self.keelson.has_any_name |= admits_members;
                }
                _ => {}
            }
        }
    }

    /// The groups with which a user appears in the member, or `None` if the user can't appear there. A member refuses
    /// a request that has any group which it doesn't list, so those are left out.
    pub fn groups_for<'a>(&self, user: &str, groups: &'a [String]) -> Option<Vec<&'a str>> {
        let is_listed = |group: &&String| {
            !matches!(group.as_str(), "system:authenticated" | "system:unauthenticated")
                && (self.karmada.groups.contains(*group) || self.keelson.groups.contains(*group))
        };
        let is_admitted = self.karmada.has(user) || self.keelson.has(user);
        is_admitted.then(|| groups.iter().filter(is_listed).map(String::as_str).collect())
    }

    /// The ClusterRole and its binding. `None` for Keelson's own pair while it would add nobody.
    pub fn manifests(&self, role: ImpersonatorRole, account_namespace: &str) -> Option<[Value; 2]> {
        let rules = match role {
            ImpersonatorRole::Karmada => self.karmada.rules(),
            ImpersonatorRole::Keelson => Some(self.beyond_karmada().rules()).filter(|rules| !rules.is_empty())?,
        };
        let api_version = format!("{RBAC}/v1");
        let metadata = json!({"name": role.name(), "labels": {label::SYSTEM: "true"}});
        // Karmada writes an empty list as null.
        let rules = Some(rules).filter(|rules| !rules.is_empty());
        Some([
            json!({"apiVersion": api_version, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": api_version, "kind": "ClusterRoleBinding", "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role.name()},
                "subjects": [{"kind": "ServiceAccount", "namespace": account_namespace, "name": ACCOUNT}],
            }),
        ])
    }

    fn beyond_karmada(&self) -> Names {
        let Self { karmada, keelson } = self;
        Names {
            users: &keelson.users - &karmada.users,
            service_accounts: &keelson.service_accounts - &karmada.service_accounts,
            groups: &keelson.groups - &karmada.groups,
            has_any_name: keelson.has_any_name,
        }
    }
}

/// The member's namespace that holds the impersonator's account.
pub fn account_namespace(cluster: &Cluster) -> &str {
    cluster.spec.impersonator_secret_ref.as_ref().map_or(namespace::CLUSTER, |secret| &secret.namespace)
}

/// The reasons of a Cluster's condition `TunnelConnected`.
pub mod tunnel_reason {
    pub const CONNECTED: &str = "Connected";
    pub const DISCONNECTED: &str = "Disconnected";
    /// It keeps this reason while it is disconnected, so that the limit is never lost from sight.
    pub const READ_ONLY: &str = "ReadOnly";
    pub const DISABLED: &str = "Disabled";
}

/// Whether the hub has any way to impersonate in this member.
pub fn has_impersonator(cluster: &Cluster) -> bool {
    match cluster.status.as_ref().and_then(|status| status.conditions.get(TUNNEL_CONNECTED)) {
        Some(tunnel) => tunnel.reason != tunnel_reason::DISABLED,
        None => cluster.spec.impersonator_secret_ref.is_some(),
    }
}

/// The Secret in which a pull member's agent may have stored a token, unless it has reported on a tunnel instead.
pub fn agents_token(cluster: &Cluster) -> Option<&SecretReference> {
    let has_tunnel = cluster.status.as_ref().is_some_and(|status| status.conditions.get(TUNNEL_CONNECTED).is_some());
    if cluster.spec.sync_mode == SyncMode::Push || has_tunnel {
        return None;
    }
    cluster.spec.impersonator_secret_ref.as_ref()
}

#[cfg(test)]
mod tests {
    use super::{ImpersonatorRole::*, *};

    fn grants_of(group: &str, resource: &str, names: &[&str]) -> Vec<(Option<String>, ImpersonatorRole)> {
        let rule = json!({"apiGroups": [group], "resources": [resource], "resourceNames": names, "verbs": ["get"]});
        let role = serde_json::from_value(json!({"metadata": {}, "rules": [rule]})).unwrap();
        grants(&role).into_iter().map(|grant| (grant.cluster, grant.listed_in)).collect()
    }

    fn binding(subjects: &[(&str, &str)], annotations: Value) -> ClusterRoleBinding {
        let subjects: Value = subjects.iter().map(|(kind, name)| json!({"kind": kind, "name": name})).collect();
        serde_json::from_value(json!({"metadata": {"annotations": annotations}, "subjects": subjects})).unwrap()
    }

    #[test]
    fn a_role_opens_the_members_that_it_names() {
        assert_eq!(grants_of("cluster.karmada.io", "clusters/proxy", &["a"]), [(Some("a".into()), Karmada)]);
        assert_eq!(grants_of("cluster.karmada.io", "*", &[]), [(None, Karmada)]);
        assert_eq!(grants_of("search.karmada.io", "proxying/proxy", &["x"]), [(None, Karmada)]);
        assert_eq!(grants_of("cluster.karmada.io", "*/proxy", &["a"]), [(Some("a".into()), Keelson)]);
        assert_eq!(grants_of("cluster.karmada.io", "clusters/proxy", &["*"]), [(None, Keelson)]);
        assert_eq!(grants_of("search.karmada.io", "search/api", &[]), [(None, Keelson)]);
        assert_eq!(grants_of("metrics.k8s.io", "pods", &[]), [(None, Keelson)]);
        assert_eq!(grants_of("cluster.karmada.io", "clusters", &[]), []);
    }

    #[test]
    fn a_user_appears_only_by_name_and_only_with_listed_groups() {
        let mut allowed = Impersonable::default();
        allowed.add(&binding(&[("User", "ann"), ("ServiceAccount", "ci"), ("Group", "dev")], json!({})), Karmada);
        let groups = ["dev", "ops", "system:authenticated"].map(String::from);
        assert_eq!(allowed.groups_for("ann", &groups), Some(vec!["dev"]));
        assert_eq!(allowed.groups_for("system:serviceaccount:shop:ci", &[]), Some(vec![]));
        assert_eq!([allowed.groups_for("bob", &groups), allowed.groups_for("ci", &[])], [None, None]);
        assert_eq!(allowed.manifests(Keelson, "ns"), None);

        allowed.add(&binding(&[("Group", "dev")], json!({annotation::IMPERSONATE_MEMBERS: "true"})), Karmada);
        assert_eq!(allowed.groups_for("bob", &groups), Some(vec!["dev"]));
        let rule = |resource: &str| json!({"apiGroups": [""], "resources": [resource], "verbs": ["impersonate"]});
        assert_eq!(
            allowed.manifests(Keelson, "ns").unwrap()[0]["rules"],
            json!([rule("users"), rule("serviceaccounts")])
        );
    }

    #[test]
    fn no_rule_is_written_without_names() {
        let mut allowed = Impersonable::default();
        assert_eq!(allowed.manifests(Karmada, "ns").unwrap()[0]["rules"], Value::Null);
        allowed.add(&binding(&[("Group", "b"), ("Group", "a")], json!({})), Karmada);
        let rule =
            json!({"apiGroups": [""], "resources": ["groups"], "resourceNames": ["a", "b"], "verbs": ["impersonate"]});
        assert_eq!(allowed.manifests(Karmada, "ns").unwrap()[0]["rules"], json!([rule]));
    }
}
