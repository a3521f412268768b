use keelson_api::cluster::ClusterSpec;
use proptest::prelude::*;
use serde_json::{Value, from_value, json};

use super::*;

fn node(name: &str, cpu: &str, memory: &str, pods: &str) -> Node {
    let conditions = [json!({"type": "Ready", "status": if name == "down" { "Unknown" } else { "True" }})];
    let status = json!({"allocatable": {"cpu": cpu, "memory": memory, "pods": pods}, "conditions": conditions});
    from_value(json!({"metadata": {"name": name}, "status": status})).unwrap()
}

fn asking(requests: Value) -> Value {
    json!({"resources": {"requests": requests}})
}

fn pod(node: &str, requests: Value) -> Pod {
    from_value(json!({"spec": {"nodeName": node, "containers": [asking(requests)]}})).unwrap()
}

fn summary(nodes: &[Node], pods: &[Pod]) -> Value {
    let mut spec = ClusterSpec::default();
    crate::admission::defaults::cluster_spec(&mut spec, Default::default());
    let (nodes, resources) = summarize(&Vec::from_iter(nodes), &Vec::from_iter(pods), &spec.resource_models);
    json!({"nodes": nodes, "resources": resources})
}

#[test]
fn every_node_counts_and_pods_count_by_whether_they_have_one() {
    let nodes = [node("a", "3900m", "16Gi", "110"), node("down", "4", "512Mi", "110")];
    let pods = [
        pod("a", json!({"cpu": "250m", "memory": "1Gi", "example.com/gpu": 1, "hugepages-2Mi": "4Mi"})),
        pod("gone", json!({"cpu": "750m", "example.com/gpu": "0"})),
        pod("", json!({"memory": "1M"})),
    ];
    let summary = summary(&nodes, &pods);
    assert_eq!(summary["nodes"], json!({"totalNum": 2, "readyNum": 1}));
    assert_eq!(summary["resources"]["allocatable"], json!({"cpu": "7900m", "memory": "16896Mi", "pods": "220"}));
    assert_eq!(
        summary["resources"]["allocated"],
        json!({"cpu": "1", "memory": "1Gi", "pods": "2", "example.com/gpu": "1", "hugepages-2Mi": "4Mi"})
    );
    assert_eq!(summary["resources"]["allocating"], json!({"memory": "1M", "pods": "1"}));
}

#[test]
fn a_pod_asks_for_its_containers_or_its_largest_init_container_and_its_overhead() {
    let pod = json!({"spec": {
        "containers": [asking(json!({"cpu": "1", "memory": "1Gi"})), asking(json!({"cpu": "1"})), {}],
        "initContainers": [asking(json!({"cpu": "500m", "memory": "2Gi"})), asking(json!({"memory": "3Gi"}))],
        "overhead": {"cpu": "100m"},
    }});
    let pods = [from_value(pod.clone()).unwrap(), from_value(pod).unwrap()];
    assert_eq!(summary(&[], &pods)["resources"]["allocating"], json!({"cpu": "4200m", "memory": "6Gi", "pods": "2"}));
}

#[test]
fn a_node_is_graded_by_its_scarcest_free_resource() {
    for (cpu, memory, pods, used, grade) in [
        ("4", "32Gi", "9", None, Some(3)),
        ("4", "16Gi", "9", None, Some(2)),
        ("4", "32Gi", "9", Some("1m"), Some(2)),
        ("999", "9Ti", "9", None, Some(8)),
        ("4", "32Gi", "9", Some("4"), Some(0)),
        ("4", "32Gi", "9", Some("5"), None),
        ("4", "32Gi", "1", Some("1m"), None),
    ] {
        let running = Vec::from_iter(used.map(|cpu| pod("a", json!({"cpu": cpu}))));
        let summary = summary(&[node("a", cpu, memory, pods), node("b", "0", "0", "9")], &running);
        let counts = (0..9).map(|n| json!({"grade": n, "count": u8::from(n == 0) + u8::from(grade == Some(n))}));
        assert_eq!(summary["resources"]["allocatableModelings"], Value::from_iter(counts), "{cpu} {memory} {used:?}");
    }
}

proptest! {
    #[test]
    fn order_makes_no_difference_and_no_size_overflows(
        sizes in prop::collection::vec(("[0-9]{1,20}(m|k|Ki|Gi|e3)?", 0..4_usize), 0..8),
    ) {
        let mut nodes = Vec::from_iter(sizes.iter().enumerate().map(|(n, (size, _))| node(&n.to_string(), size, size, "3")));
        let mut pods = Vec::from_iter(sizes.iter().map(|(size, n)| pod(&n.to_string(), json!({"cpu": size, "memory": size}))));
        let forwards = summary(&nodes, &pods);
        nodes.reverse();
        pods.reverse();
        prop_assert_eq!(forwards, summary(&nodes, &pods));
    }
}
