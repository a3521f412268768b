//! Clusters, published in SIG Multicluster's inventory API.
//!
//! The CRD here has the rules of that API's `v1alpha2`. To test against its own CRD, name that file in
//! `KEELSON_CLUSTER_PROFILE_CRD`.

use std::{env, fs};

use crate::harness::*;

const MANAGER: &str = "x-k8s.io/cluster-manager";
const MEMBER_ID: &str = "multicluster.x-k8s.io/inventory-member-id";

/// Installs the CRD, and returns the last of its versions.
fn install_crd(server: &Server) -> String {
    let text = match env::var_os("KEELSON_CLUSTER_PROFILE_CRD") {
        Some(file) => fs::read_to_string(file).unwrap(),
        None => include_str!("cluster_profiles/crd.yaml").into(),
    };
    let crd: Value = serde_saphyr::from_str(&text).unwrap();
    server.install(&crd);
    format!("multicluster.x-k8s.io/{}", crd["spec"]["versions"].items().last().unwrap()["name"].text())
}

#[test]
fn each_cluster_has_one_conforming_profile_that_leads_through_the_hub_and_goes_with_it() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let flags = [&*format!("--cluster-profile-namespaces={ns}"), "--cluster-profile-hub-url=https://hub.invalid:6443"];
    fleet.restart_manager(&flags);
    fleet.manager().until_logged("install the CRD");
    let api_version = install_crd(hub);
    let profile = |name: &str| object(&api_version, "ClusterProfile", ns, name);

    for name in BOTH {
        hub.until_condition(&profile(name), "ControlPlaneHealthy", "True");
        let published = hub.get(&profile(name));
        let record = hub.get(&cluster(name));
        let labels = json!({MANAGER: "keelson", MEMBER_ID: record["spec"]["id"]});
        assert!(
            published
                .resembles(&json!({"metadata": {"labels": labels}, "spec": {"clusterManager": {"name": "keelson"}}}))
        );
        assert_eq!(published.condition("Joined")["status"], "True");
        assert!(published["status"]["version"]["kubernetes"].text().starts_with("v1."), "{published}");
        let access = &published["status"]["accessProviders"][0]["cluster"];
        assert_eq!(
            access["server"],
            format!("https://hub.invalid:6443/apis/cluster.karmada.io/v1alpha1/clusters/{name}/proxy")
        );
        assert!(access["certificate-authority-data"].is_string(), "{published}");
        let text = published.to_string();
        assert!(!text.contains(record["spec"]["apiEndpoint"].text()) && !text.contains("token"), "{text}");
    }

    // What a consumer adds stays, and what the Cluster loses goes.
    hub.patch(&cluster("member1"), json!({"metadata": {"labels": {"tier": "gold"}}, "spec": {"region": "eu"}}));
    let has_region = |it: &Value| it["status"]["properties"].items().iter().any(|property| property["value"] == "eu");
    let published = hub.until(&profile("member1"), "it has a region", has_region);
    assert_eq!(published["metadata"]["labels"]["tier"], "gold");
    let mut providers = published["status"]["accessProviders"].items().to_vec();
    providers.push(json!({"name": "direct", "cluster": {"server": "https://direct.invalid"}}));
    hub.patch_status(&published, json!({"accessProviders": providers}));
    hub.patch(&profile("member1"), json!({"metadata": {"labels": {"theirs": "yes", MANAGER: null}}}));
    hub.patch(&cluster("member1"), json!({"metadata": {"labels": {"tier": null}}, "spec": {"region": null}}));
    let published = hub
        .until(&profile("member1"), "it follows", |it| !has_region(it) && it["metadata"]["labels"]["tier"].is_null());
    assert!(
        published.resembles(&json!({"metadata": {"labels": {"theirs": "yes", MANAGER: "keelson"}}})),
        "{published}"
    );
    assert_eq!(published["status"]["accessProviders"].items().len(), 2);

    let writes = WriteMeter::start(hub);
    fleet.restart_manager(&flags);
    fleet.until_idle();
    assert!(writes.read().keys().all(|target| !target.starts_with("clusterprofiles")), "{:?}", writes.read());

    m1.cluster.stop_api_server();
    hub.until_condition(&profile("member1"), "ControlPlaneHealthy", "False");
    fleet.ensure_running(m1);

    // Another hub with the same manager name keeps its profiles, whether this one has such a Cluster or not.
    let foreign = ["member3", "theirs"]
        .map(|name| hub.create(&profile(name).with_spec(json!({"clusterManager": {"name": "keelson"}}))));
    fleet.join_spare();
    hub.until_warning(&cluster("member3"), &["another hub"]);
    assert!(foreign.iter().all(|it| hub.get(it).version() == it.version()));
    hub.delete(&foreign[0]);
    hub.until_condition(&profile("member3"), "Joined", "True");
    fleet.unjoin(&fleet.spare, &[]).succeeds();
    hub.until_gone(&profile("member3"));
    assert!(hub.has(&foreign[1]));
}

#[test]
fn profiles_can_be_published_in_the_cluster_where_their_consumer_runs() {
    let fleet = Fleet::exclusive();
    let (hub, _, m2, ns) = fleet.parts();
    let api_version = install_crd(m2);
    let namespaces = format!("--cluster-profile-namespaces={ns},{ns}-absent");
    fleet.restart_manager(&[
        &namespaces,
        "--cluster-profile-kubeconfig",
        m2.kubeconfig(),
        "--cluster-profile-manager-name=eu",
    ]);
    let profile = m2.until(&object(&api_version, "ClusterProfile", ns, "member1"), "it has a status", |it| {
        it["status"].is_object()
    });
    let hub_url = hub.cluster.config().cluster_url.to_string();
    assert!(profile["status"]["accessProviders"][0]["cluster"]["server"].text().starts_with(&hub_url), "{profile}");
    assert_eq!(profile["metadata"]["labels"][MANAGER], "eu");
    hub.until_warning(&cluster("member1"), &[&format!("{ns}-absent"), "not found"]);
}
