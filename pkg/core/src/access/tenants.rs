//! The roles for people who have one namespace, and the admission policy that holds an approver to their own name.

use keelson_api::keys::label;
use serde_json::{Value, json};

pub const APPROVER_POLICY: &str = "keelson-approver-name";
const RBAC: &str = "rbac.authorization.k8s.io";
const READ: &[&str] = &["get", "list", "watch"];
const WRITE: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];

type Kinds = (&'static str, &'static [&'static str]);

/// What a tenant writes. Bindings and Works are left out, since whoever writes one can place anything anywhere.
const AUTHORED: &[Kinds] = &[
    ("policy.karmada.io", &["propagationpolicies", "overridepolicies"]),
    ("autoscaling.karmada.io", &["federatedhpas", "cronfederatedhpas"]),
    ("multicluster.x-k8s.io", &["serviceexports", "serviceimports"]),
    ("networking.karmada.io", &["multiclusterservices", "multiclusteringresses"]),
];
const RESULTS: &[Kinds] = &[
    ("work.karmada.io", &["resourcebindings"]),
    ("policy.karmada.io", &["federatedresourcequotas"]),
    ("keelson.dev", &["releases", "rolloutapprovals", "rolloutrequests"]),
];

/// In the order in which they are installed.
pub fn objects() -> Vec<Value> {
    let read = || AUTHORED.iter().chain(RESULTS).map(|kinds| rule(*kinds, READ));
    let edit = AUTHORED.iter().map(|kinds| rule(*kinds, WRITE)).chain([
        rule(("keelson.dev", &["rolloutrequests"]), &["create", "delete"]),
        // A revision may hold a Secret, which `view` must not show.
        rule(("keelson.dev", &["rolloutrevisions"]), READ),
    ]);
    let approve = rule(("keelson.dev", &["rolloutapprovals"]), &["create", "delete"]);
    vec![
        role("karmada-view", Some("view"), read().collect()),
        role("karmada-edit", Some("edit"), read().chain(edit).collect()),
        role("keelson-approver", None, read().chain([approve]).collect()),
        admission_object("ValidatingAdmissionPolicy", approver_policy()),
        admission_object(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": APPROVER_POLICY, "validationActions": ["Deny"]}),
        ),
    ]
}

fn rule((group, resources): Kinds, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn role(name: &str, aggregate_to: Option<&str>, rules: Value) -> Value {
    let mut labels = json!({label::SYSTEM: "true"});
    if let Some(built_in) = aggregate_to {
        labels[format!("{RBAC}/aggregate-to-{built_in}")] = "true".into();
    }
    json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": {"name": name, "labels": labels}, "rules": rules})
}

fn approver_policy() -> Value {
    let approvals = json!({
        "apiGroups": ["keelson.dev"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["rolloutapprovals"],
    });
    json!({
        "matchConstraints": {"resourceRules": [approvals]},
        "validations": [{
            "expression": "oldObject == null ? object.spec.approver == request.userInfo.username : object.spec == oldObject.spec",
            "message": "spec.approver must be your own user name, and an approval can't be edited",
        }],
    })
}

fn admission_object(kind: &str, spec: Value) -> Value {
    let metadata = json!({"name": APPROVER_POLICY, "labels": {label::SYSTEM: "true"}});
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec})
}
