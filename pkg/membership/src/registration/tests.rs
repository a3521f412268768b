use keelson_api::keys::namespace;

use super::*;

const URL: &str = "https://127.0.0.1:6443";

fn registration(name: &str) -> Registration<'_> {
    Registration { name, namespace: namespace::CLUSTER }
}

fn joined(name: &str, id: &str) -> Cluster {
    let [secret_ref, impersonator_secret_ref] = registration(name).secrets().map(Some);
    let spec = ClusterSpec {
        id: id.into(),
        api_endpoint: URL.into(),
        secret_ref,
        impersonator_secret_ref,
        ..Default::default()
    };
    Cluster::new(name, spec)
}

fn edited(mut cluster: Cluster, edit: impl FnOnce(&mut Cluster)) -> Cluster {
    edit(&mut cluster);
    cluster
}

#[test]
fn a_cluster_joins_under_a_free_name_or_its_own() {
    let clusters = [joined("a", "1"), joined("by-hand", "")];
    assert_eq!(registration("b").check_join(&clusters, "2", URL), Ok(None));
    assert_eq!(registration("a").check_join(&clusters, "1", "https://[::1]"), Ok(Some(&clusters[0])));
    assert_eq!(registration("by-hand").check_join(&clusters, "3", URL), Ok(Some(&clusters[1])));
}

#[test]
fn a_join_that_would_confuse_two_clusters_is_refused() {
    let deleted = serde_json::from_value(json!("2026-01-01T00:00:00Z")).unwrap();
    let elsewhere = SecretReference { namespace: "vault".into(), name: "moved".into() };
    let clusters = [
        joined("a", "1"),
        edited(joined("agent", "2"), |cluster| cluster.spec.sync_mode = SyncMode::Pull),
        edited(joined("going", "3"), |cluster| cluster.metadata.deletion_timestamp = deleted),
        edited(joined("moved", "4"), |cluster| cluster.spec.secret_ref = Some(elsewhere)),
        joined("by-hand", ""),
    ];
    let cases = [
        ("b", "1", PreconditionError::AlreadyJoined { name: "a".into() }),
        ("a", "9", PreconditionError::NameTaken { name: "a".into() }),
        ("by-hand", "9", PreconditionError::NameTaken { name: "by-hand".into() }),
        ("agent", "2", PreconditionError::PullMode { name: "agent".into() }),
        ("going", "3", PreconditionError::ClusterTerminating { name: "going".into() }),
        ("moved", "4", PreconditionError::OtherNamespace { name: "moved".into(), namespace: "vault".into() }),
        ("impersonator", "9", PreconditionError::ReservedName { name: "impersonator".into() }),
        ("a-impersonator", "9", PreconditionError::SecretTaken { secret: "karmada-cluster/a-impersonator".into() }),
    ];
    for (name, id, expected) in cases {
        assert_eq!(registration(name).check_join(&clusters, id, "https://[::1]"), Err(expected));
    }
}

#[test]
fn joining_again_patches_what_moved_and_keeps_what_people_set() {
    let desired = joined("a", "1").spec;
    let endpoint = format!("{URL}/");
    let zone = "z0".to_owned();
    let current = ClusterSpec { api_endpoint: endpoint, region: "eu".into(), zone, ..desired.clone() };
    assert_eq!(rejoin_patch(&current, &desired), Map::new());

    let current = ClusterSpec { insecure_skip_tls_verification: true, ..current };
    let desired = ClusterSpec { api_endpoint: "https://[::1]".into(), zones: vec!["z1".into()], ..desired };
    assert_eq!(
        Value::Object(rejoin_patch(&current, &desired)),
        json!({"apiEndpoint": "https://[::1]", "insecureSkipTLSVerification": null, "zones": ["z1"], "zone": null})
    );
}

#[test]
fn an_endpoint_keeps_its_path_and_loses_its_password() {
    for (url, expected) in [(URL, URL), ("https://me:pw@[::1]:443/k8s/c-1/", "https://[::1]:443/k8s/c-1")] {
        assert_eq!(endpoint(&Config::new(url.parse().unwrap())), expected);
    }
}

#[test]
fn the_bundle_gains_only_the_authorities_that_it_lacks() {
    let first = vec![1; 100];
    let second = vec![2; 3];
    let issued = ca_bundle(b"", std::slice::from_ref(&first));
    assert_eq!(ca_bundle(&issued, std::slice::from_ref(&first)), issued);
    let expected = [&issued[..], b"-----BEGIN CERTIFICATE-----\nAgIC\n-----END CERTIFICATE-----\n"].concat();
    assert_eq!(ca_bundle(issued.trim_ascii_end(), &[first, second]), expected);
}
