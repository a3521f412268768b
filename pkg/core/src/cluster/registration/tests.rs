use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use k8s_openapi::{api::certificates::v1::CertificateSigningRequest, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use proptest::prelude::*;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};

use super::{
    approval::{AgentCsr, Denial, HubRecords, review},
    x509::Validity,
    *,
};

const EAST: &str = "system:karmada:agent:east";

fn params(user: &str, group: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::OrganizationName, group);
    params.distinguished_name.push(DnType::CommonName, user);
    params
}

fn signed(params: &CertificateParams) -> String {
    params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap()
}

/// A request as `keelson register` sends it, with `patch` merged in.
fn csr(request: &str, patch: &Value) -> CertificateSigningRequest {
    let mut csr = json!({
        "metadata": {"annotations": {annotation::APPLICANT: r#"{"id": "id-1"}"#}},
        "spec": {
            "request": BASE64_STANDARD.encode(request), "signerName": SIGNER, "usages": USAGES,
            "username": "system:bootstrap:abcdef", "groups": [BOOTSTRAPPERS],
        },
    });
    json_patch::merge(&mut csr, patch);
    serde_json::from_value(csr).unwrap()
}

fn east() -> ClusterName {
    "east".parse().unwrap()
}

fn joining(id: &str) -> JoiningCluster {
    JoiningCluster { id: id.into(), ..JoiningCluster::default() }
}

#[test]
fn a_token_registers_and_an_agent_renews_only_itself() {
    let by = |user: &str, group: &str| json!({"spec": {"username": user, "groups": [group]}});
    let described = |text: Value| json!({"metadata": {"annotations": {annotation::APPLICANT: text}}});
    let usages = |usages: &[&str]| json!({"spec": {"username": EAST, "usages": usages}});
    let cases = [
        (json!({}), Ok(AgentCsr::Register(east(), joining("id-1")))),
        (by(EAST, AGENTS), Ok(AgentCsr::Renew(east()))),
        (usages(&["digital signature", "key encipherment", "client auth"]), Ok(AgentCsr::Renew(east()))),
        (usages(&["digital signature", "client auth", "server auth"]), Err(Denial::Usages)),
        (usages(&["client auth"]), Err(Denial::Usages)),
        (by("system:karmada:agent:west", AGENTS), Err(Denial::Requester)),
        (by("system:bootstrap:abcdef", "system:bootstrappers:kubeadm:default-node-token"), Err(Denial::Requester)),
        (by("alice", BOOTSTRAPPERS), Err(Denial::Requester)),
        (json!({"spec": {"signerName": "kubernetes.io/kubelet-serving"}}), Err(Denial::Signer)),
        (described(Value::Null), Err(Denial::NoClusterInfo)),
        (described("{}".into()), Err(Denial::NoClusterInfo)),
        (described(r#"{"id": "a", "zones": ["not a zone"]}"#.into()), Err(Denial::NoClusterInfo)),
    ];
    let request = signed(&params(EAST, AGENTS));
    for (patch, expected) in cases {
        assert_eq!(review(&csr(&request, &patch)), Some(expected), "{patch}");
    }
}

#[test]
fn only_an_agents_bare_identity_is_certified() {
    let with = |kind: DnType, value: &str| {
        let mut params = params(EAST, AGENTS);
        params.distinguished_name.push(kind, value);
        signed(&params)
    };
    let mut named = params(EAST, AGENTS);
    named.subject_alt_names = CertificateParams::new(["hub.example".to_owned()]).unwrap().subject_alt_names;
    let good = signed(&params(EAST, AGENTS));
    let mut altered = pem::parse(&good).unwrap().into_contents();
    *altered.last_mut().unwrap() ^= 1;
    let cases = [
        (signed(&params(EAST, "system:masters")), Denial::Subject),
        (with(DnType::CustomDnType(vec![2, 5, 4, 10]), "system:masters"), Denial::Subject),
        (with(DnType::CustomDnType(vec![2, 5, 4, 3]), "admin"), Denial::Subject),
        (with(DnType::OrganizationalUnitName, "ops"), Denial::Subject),
        (signed(&params("admin", AGENTS)), Denial::Subject),
        (signed(&params("admin", "system:masters")), Denial::Subject),
        (signed(&params("system:karmada:agent:a:b", AGENTS)), Denial::Subject),
        (signed(&params("system:karmada:agent:rbac-generator", AGENTS)), Denial::ReservedName),
        (signed(&named), Denial::Extensions),
        (pem::encode(&pem::Pem::new("CERTIFICATE REQUEST", altered)), Denial::Signature),
        (good.clone() + &good, Denial::Unreadable),
        (String::new(), Denial::Unreadable),
    ];
    for (index, (request, denial)) in cases.into_iter().enumerate() {
        assert_eq!(review(&csr(&request, &json!({}))), Some(Err(denial)), "case {index}");
    }
}

#[test]
fn a_request_that_is_not_about_agents_is_left_alone() {
    let request = signed(&params("alice", "developers"));
    assert_eq!(review(&csr(&request, &json!({"spec": {"username": "alice", "groups": null}}))), None);
    assert_eq!(review(&csr(&request, &json!({"spec": {"signerName": "example.com/vpn"}}))), None);
}

#[test]
fn a_name_and_its_secrets_belong_to_one_cluster() {
    let cluster = |name: &str, id: &str| joining(id).cluster(name, None);
    let ours = cluster("east", "id-1");
    let theirs = cluster("east", "id-2");
    let twin = cluster("west", "id-1");
    let neighbour = cluster("east-impersonator", "id-3");
    let mut pushed = ours.clone();
    let mut leaving = ours.clone();
    pushed.spec.sync_mode = SyncMode::Push;
    leaving.metadata = serde_json::from_value(json!({"deletionTimestamp": "2030-01-01T00:00:00Z"})).unwrap();
    let secret = |owner: &str| -> Vec<ObjectMeta> {
        let owner = json!({"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "name": owner, "uid": "u"});
        serde_json::from_value(json!([{"name": "east", "ownerReferences": [owner]}])).unwrap()
    };
    let taken = |name: &str| Err(Denial::SecretTaken(format!("karmada-cluster/{name}")));
    let cases = [
        (None, vec![], vec![], Ok(()), false),
        (None, vec![], secret("east"), Ok(()), false),
        (Some(&ours), vec![], vec![], Ok(()), true),
        (Some(&theirs), vec![], vec![], Err(Denial::NameTaken(east())), true),
        (Some(&pushed), vec![], vec![], Err(Denial::NameTaken(east())), false),
        (Some(&leaving), vec![], vec![], Err(Denial::Leaving(east())), true),
        (None, vec![&twin], vec![], Err(Denial::OtherName), false),
        (None, vec![&neighbour], vec![], taken("east-impersonator"), false),
        (None, vec![], secret("west"), taken("east"), false),
    ];
    for (index, (existing, others, secrets, registers, renews)) in cases.into_iter().enumerate() {
        let hub = HubRecords { existing, others: &others, secrets: &secrets };
        assert_eq!(AgentCsr::Register(east(), joining("id-1")).check(&hub), registers, "case {index}");
        assert_eq!(AgentCsr::Renew(east()).check(&hub).is_ok(), renews, "case {index}");
    }
}

#[test]
fn registering_again_keeps_what_it_does_not_name() {
    let first = JoiningCluster { region: "eu".into(), provider: "a".into(), ..joining("id-1") }.cluster("east", None);
    let second = JoiningCluster { provider: "b".into(), ..joining("id-1") }.cluster("east", Some(&first));
    assert_eq!((&*second.spec.region, &*second.spec.provider, has_managed_rbac(&second)), ("eu", "b", true));
}

#[test]
fn an_agent_that_owns_no_secret_may_read_none() {
    let rules = rights::of("east", &[]).into_iter().flat_map(|grant| grant.rules);
    assert!(rules.flat_map(|rule| rule.resources.unwrap()).all(|resource| resource != "secrets"));
}

#[test]
fn a_certificate_is_due_when_its_share_is_left_and_is_renewed_at_the_same_length() {
    let at = |second| Timestamp::from_second(second).unwrap();
    let short = Validity { start: at(0), end: at(1000) };
    let waits = [0, 700, 800, 2000].map(|now| short.until_share_left(0.2, at(now)).as_secs());
    assert_eq!(waits, [800, 100, 0, 0]);
    let asked = [100, 900, 3900, 86400].map(|end| Validity { start: at(0), end: at(end) }.as_requested());
    assert_eq!(asked, [600, 600, 3600, 86400].map(Duration::from_secs));
}

proptest! {
    #[test]
    fn no_change_to_a_request_changes_whom_it_certifies(at: prop::sample::Index, flip in 1..=u8::MAX) {
        let mut der = pem::parse(signed(&params(EAST, AGENTS))).unwrap().into_contents();
        *at.get_mut(&mut der) ^= flip;
        let request = pem::encode(&pem::Pem::new("CERTIFICATE REQUEST", der));
        let result = review(&csr(&request, &json!({})));
        prop_assert!(result.is_some_and(|result| result.is_err() || result.is_ok_and(|csr| *csr.name() == east())));
    }
}
