//! Enforced quotas, priorities and affinity groups, when something else happens to a workload at the same time.

use keelson_api::policy::ClusterPurgeMode;
use keelson_core::failover::EvictionCause;
use keelson_runtime::Key;
use keelson_state::Settings;
use serde_json::{Value, json};

use super::{
    hub::{Effects, Hub},
    objects::*,
};
use crate::eviction;

fn quota(cpu: u32) -> Value {
    json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": "FederatedResourceQuota",
           "metadata": {"namespace": "shop", "name": "all"}, "spec": {"overall": {"cpu": cpu.to_string()}}})
}

fn requesting(cpu: &str) -> Value {
    let container = json!({"name": "web", "image": "web:1", "resources": {"requests": {"cpu": cpu}}});
    json!({"spec": {"template": {"spec": {"containers": [container]}}}})
}

/// The four replicas of `web` run in `a`, and take the whole quota.
async fn full_hub(policy: Value) -> Hub {
    let settings = Settings { enforces_quotas: true, ..Default::default() };
    let hub = Hub::with_settings(settings, [patched(web(), requesting("1")), policy, quota(4)]);
    hub.settle().await;
    assert_eq!(hub.placement(&web()), "a=4");
    hub
}

async fn evict_from_a(hub: &mut Hub) -> Effects {
    hub.edit(&cluster("a"), tainted("NoExecute"));
    let cause = EvictionCause::Taint(ClusterPurgeMode::Directly);
    let (changes, _) = eviction::start(&hub.view, &hub.binding(&web()), &["a".into()], cause, hub.clock.now).await;
    hub.apply(changes).await
}

#[tokio::test]
async fn a_workload_that_is_refused_a_further_cluster_can_still_scale_down() {
    let mut hub = full_hub(policy(&["a"])).await;
    hub.edit(&policy(&[]), placed_on(&["a", "b"]));
    for (count, expected) in [(4, "a=4"), (3, "a=3"), (2, "a=2 b=2")] {
        hub.edit(&web(), replicas(count));
        hub.settle().await;
        assert_eq!(hub.placement(&web()), expected);
    }
}

#[tokio::test]
async fn a_lost_binding_gets_back_what_runs_and_no_more() {
    let mut hub = full_hub(policy(&["a"])).await;
    hub.edit(&quota(0), quota(1));
    hub.edit(&web(), replicas(9));
    hub.view.bindings.remove(&Key::of(&*hub.binding(&web())));
    hub.bind(&web()).await;
    assert_eq!(hub.placement(&web()), "a=4");
}

#[tokio::test]
async fn an_evicted_workload_keeps_its_quota_for_its_replacement() {
    for policy in [policy(&["a"]), dividing_policy(&["a"])] {
        let mut hub = full_hub(policy.clone()).await;
        evict_from_a(&mut hub).await;
        assert_eq!(hub.placement(&web()), "");
        let rival = patched(deployment("rival"), requesting("1"));
        hub.create(rival.clone());
        hub.edit(&policy, placed_on(&["a", "b"]));
        hub.settle().await;
        assert_eq!([hub.placement(&web()), hub.placement(&rival)], ["b=4", ""]);
    }
}

#[tokio::test]
async fn a_workload_whose_edit_is_refused_is_not_evicted() {
    let mut hub = full_hub(policy(&["a"])).await;
    hub.edit(&web(), requesting("2"));
    assert_eq!(evict_from_a(&mut hub).await.warnings, ["EvictWorkloadFromClusterFailed"]);
    assert_eq!(hub.settle().await.work_writes(), [""; 0]);
    assert_eq!(hub.placement(&web()), "a=4");
}

#[tokio::test]
async fn a_running_workload_follows_its_edits_while_its_priority_class_is_missing() {
    let settings = Settings { schedules_by_priority: true, ..Default::default() };
    let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "low"}});
    let mut hub = Hub::with_settings(settings, [web(), policy(&["a"]), class]);
    hub.settle().await;
    let priority = json!({"priorityClassSource": "KubePriorityClass", "priorityClassName": "absent"});
    hub.edit(&policy(&[]), json!({"spec": {"schedulePriority": priority}}));
    hub.edit(&web(), image("web:2"));
    assert!(hub.settle().await.warnings.contains(&"ApplyPolicyFailed"));
    assert_eq!(hub.image(&web(), "a"), "web:2");
}

#[tokio::test]
async fn an_affinity_group_follows_an_edit_of_its_policy() {
    let settings = Settings { workload_affinity: true, ..Default::default() };
    let together = json!({"placement": {"workloadAffinity": {"affinity": {"groupByLabelKey": "app"}}}});
    let [api, web] = ["api", "web"].map(|it| patched(deployment(it), json!({"metadata": {"labels": {"app": "shop"}}})));
    let mut hub = Hub::with_settings(settings, [api.clone(), web.clone(), policy_with(&["a"], together)]);
    hub.settle().await;
    hub.edit(&policy(&[]), placed_on(&["b"]));
    hub.settle().await;
    assert_eq!([hub.placement(&api), hub.placement(&web)], ["b=4", "b=4"]);
}
