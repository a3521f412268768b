//! How many pods a workload's update strategy keeps on an old revision. Kubernetes and OpenKruise use the same fields.

use keelson_core::object::ObjectExt;
use serde_json::Value;

/// How many of the `wanted` pods the workload's controller won't update by itself.
pub(crate) fn held_back(workload: &Value, wanted: i32) -> i32 {
    let strategy = workload.at(&["spec", "updateStrategy"]);
    // Some kinds have these settings in the strategy itself.
    let settings = strategy.get("rollingUpdate").unwrap_or(strategy);
    let is_manual = ["OnDelete", "NotUpdate"].contains(&strategy.str_at(&["type"]));
    let is_paused = workload["spec"]["paused"] == true || settings["paused"] == true;
    // The status doesn't say how many pods a selector picks for the update.
    if is_manual || is_paused || !settings["selector"].is_zero_value() {
        return wanted;
    }
    let of_subsets = strategy.all_at(&["manualUpdate", "partitions", "*"]);
    let partitions = of_subsets.into_iter().chain([&settings["partition"]]);
    partitions.map(|partition| pods_in(partition, wanted)).fold(0, i32::saturating_add).min(wanted)
}

/// A partition is a count, or a percentage that is rounded up.
fn pods_in(partition: &Value, wanted: i32) -> i32 {
    let percent = partition.as_str().and_then(|text| text.strip_suffix('%')?.parse::<u16>().ok());
    let Some(percent) = percent else { return partition.count_at(&[]) };
    let pods = (i64::from(wanted) * i64::from(percent) + 99) / 100;
    // Below 100%, OpenKruise updates at least one of several pods.
    let most = if percent < 100 && wanted > 1 { wanted - 1 } else { wanted };
    i32::try_from(pods).unwrap_or(most).min(most)
}

/// Whether the workload's controller has seen its spec, has updated the pods that it may, and all are available.
/// `updated` and `available` name the counters in its status.
pub(crate) fn has_rolled_out(workload: &Value, wanted: i32, updated: &str, available: &str) -> bool {
    let status = &workload["status"];
    let updated = status.count_at(&[updated]);
    status.int_at(&["observedGeneration"]) == workload.generation()
        && updated >= wanted - held_back(workload, wanted)
        && status.count_at(&[available]) >= wanted.max(updated)
}

/// Whether the update strategy keeps any of the workload's `spec.replicas` on an old revision.
pub(crate) fn holds_update(workload: &Value) -> bool {
    held_back(workload, workload.spec_replicas()) > 0
}

/// Whether pods of an old revision remain that the controller means to replace. They count as available, and so can
/// hide a new pod that never starts.
pub(crate) fn has_old_pods(workload: &Value) -> bool {
    let count = |field| workload.count_at(&["status", field]);
    !holds_update(workload) && count("replicas") > count("updatedReplicas")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_way_of_holding_an_update_back_is_counted() {
        for (strategy, expected) in [
            (Value::Null, 0),
            (json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}), 0),
            (json!({"rollingUpdate": {"partition": 2}}), 2),
            (json!({"rollingUpdate": {"partition": 99}}), 5),
            (json!({"partition": "30%"}), 2),
            (json!({"partition": "99%"}), 4),
            (json!({"partition": "100%"}), 5),
            (json!({"type": "OnDelete"}), 5),
            (json!({"type": "NotUpdate"}), 5),
            (json!({"rollingUpdate": {"paused": true}}), 5),
            (json!({"selector": {"matchLabels": {"canary": "true"}}}), 5),
            (json!({"manualUpdate": {"partitions": {"a": 1, "b": 2}}}), 3),
        ] {
            assert_eq!(held_back(&json!({"spec": {"updateStrategy": strategy}}), 5), expected, "{strategy}");
        }
        assert_eq!(held_back(&json!({"spec": {"paused": true}}), 5), 5);
    }
}
