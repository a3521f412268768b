//! What it costs to schedule one binding across 1,000 clusters, and to find a template's policy among many.
//!
//! ```sh
//! cargo bench -p keelson-core
//! ```

use std::{collections::HashMap, hint::black_box, sync::Arc};

use divan::Bencher;
use keelson_api::{cluster::Cluster, meta::Time, work::ResourceBinding};
use keelson_core::{
    admission::defaults,
    object::{meta::MetaExt, selector::Selectable},
    policy::{
        claim::{self, Policy},
        lookup::{self, ByLabels},
    },
    schedule::{ClusterInfo, Decision, Fleet, Outcome, Settings, schedule},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const CLUSTERS: usize = 1000;
const PLACEMENTS: [&str; 7] = ["duplicated", "static", "dynamic", "aggregated", "groups", "by-cluster", "by-region"];

fn main() {
    divan::main();
}

#[divan::bench(args = PLACEMENTS)]
fn first_placement(bencher: Bencher, placement: &str) {
    measure(bencher, &binding(placement), &cluster_infos());
}

/// What a restart, or a change in the fleet, costs for a binding that is already placed.
#[divan::bench(args = PLACEMENTS)]
fn review(bencher: Bencher, placement: &str) {
    let mut binding = binding(placement);
    let cluster_infos = cluster_infos();
    let Decision { clusters, annotations, .. } = schedule(&binding, &fleet(&cluster_infos), Settings::default());
    binding.spec.clusters = clusters;
    for (key, value) in annotations {
        binding.metadata.set_annotation(key, Some(&value));
    }
    measure(bencher, &binding, &cluster_infos);
}

/// The cost of building a `ClusterInfo`, which is paid once for each version of a Cluster.
#[divan::bench]
fn cluster_info(bencher: Bencher) {
    let cluster = Arc::new(cluster(1));
    bencher.bench(|| ClusterInfo::new(cluster.clone()));
}

/// The policies select by name or by label, all in one namespace, and are indexed as the manager's cache does it.
#[divan::bench(args = [50, 5000])]
fn policy_matching(bencher: Bencher, count: usize) {
    let policies: Vec<_> = (0..count).map(policy).collect();
    let mut index = HashMap::<_, Vec<_>>::new();
    for policy in &policies {
        for term in lookup::policy_terms(&policy.spec.resource_selectors, "shop", ByLabels::Yes) {
            index.entry(term).or_default().push(policy);
        }
    }
    let metadata = json!({"namespace": "shop", "name": "app-6", "labels": {"app": "app-7", "tier": "web"}});
    let template = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata});
    let choose = || {
        let object = Selectable::of(black_box(&template));
        let terms = lookup::object_terms(&object, ByLabels::Yes);
        let candidates: Vec<_> = terms.iter().filter_map(|term| index.get(term)).flatten().copied().collect();
        claim::choose(&object, None, &candidates, true).policy()
    };
    assert_eq!(choose().map(|policy| policy.claim.name.as_str()), Some("app-6"));
    bencher.bench(choose);
}

fn measure(bencher: Bencher, binding: &ResourceBinding, cluster_infos: &[ClusterInfo]) {
    let fleet = fleet(cluster_infos);
    let decide = || schedule(black_box(binding), &fleet, Settings::default());
    assert_eq!(decide().outcome, Outcome::Placed);
    bencher.bench(decide);
}

fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).expect("a fixture is malformed")
}

fn fleet(cluster_infos: &[ClusterInfo]) -> Fleet<'_> {
    Fleet { clusters: cluster_infos.iter().collect(), ..Default::default() }
}

/// The clusters are shuffled, since a cache returns them in no order.
fn cluster_infos() -> Vec<ClusterInfo> {
    (0..CLUSTERS).map(|n| ClusterInfo::new(Arc::new(cluster(n * 383 % CLUSTERS)))).collect()
}

fn cluster(n: usize) -> Cluster {
    let api = |version: String, kinds: &[&str]| {
        let resources: Vec<_> = kinds.iter().map(|kind| json!({"name": kind, "kind": kind})).collect();
        json!({"groupVersion": version, "resources": resources})
    };
    let others = (0..30).map(|group| api(format!("g{group}.example.com/v1"), &["Gadget", "Gizmo", "Widget"]));
    let apis: Vec<_> = others.chain([api("apps/v1".into(), &["DaemonSet", "Deployment"])]).collect();
    let summary = json!({
        "allocatable": {"cpu": "400", "memory": "1600Gi", "pods": "5500"},
        "allocated": {"cpu": "120500m", "memory": "700Gi", "pods": "900"},
        "allocatableModelings": [{"grade": 1, "count": n % 13}, {"grade": 2, "count": n % 7}, {"grade": 3, "count": 2}],
    });
    let mut cluster: Cluster = parse(json!({
        "metadata": {"name": format!("member-{n}"), "labels": {"env": "prod"}},
        "spec": {"syncMode": "Push", "region": format!("region-{}", n % 20)},
        "status": {"apiEnablements": apis, "resourceSummary": summary},
    }));
    defaults::cluster_spec(&mut cluster.spec, Time::default());
    cluster
}

fn binding(placement: &str) -> ResourceBinding {
    let dynamic = json!({"weightPreference": {"dynamicWeight": "AvailableReplicas"}});
    let group = |env| json!({"affinityName": env, "labelSelector": {"matchLabels": {"env": env}}});
    let by = |field, count| json!({"spreadByField": field, "minGroups": count, "maxGroups": count});
    let placement = match placement {
        "static" => json!({"replicaScheduling": {}}),
        "dynamic" => json!({"replicaScheduling": dynamic}),
        "aggregated" => json!({"replicaScheduling": {"replicaDivisionPreference": "Aggregated"}}),
        "groups" => json!({"replicaScheduling": dynamic, "clusterAffinities": [group("edge"), group("prod")]}),
        "by-cluster" => json!({"replicaScheduling": dynamic, "spreadConstraints": [by("cluster", 200)]}),
        "by-region" => json!({"spreadConstraints": [by("region", 5), by("cluster", 10)]}),
        _ => json!({}),
    };
    let spec = json!({
        "resource": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "replicas": 5000,
        "replicaRequirements": {"resourceRequest": {"cpu": "250m", "memory": "512Mi"}},
        "placement": placement,
    });
    ResourceBinding::new("web", parse(spec))
}

fn policy(n: usize) -> Policy {
    let name = format!("app-{n}");
    let mut selector = json!({"apiVersion": "apps/v1", "kind": "Deployment"});
    match n % 2 {
        0 => selector["name"] = json!(name),
        _ => selector["labelSelector"] = json!({"matchLabels": {"app": name}}),
    }
    Policy::new(parse(
        json!({"metadata": {"namespace": "shop", "name": name}, "spec": {"resourceSelectors": [selector]}}),
    ))
}
