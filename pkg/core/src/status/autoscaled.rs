//! The counts of a divided workload that its members size for themselves.

use keelson_api::{keys::label, work::AggregatedStatusItem};
use serde_json::Value;

use crate::object::ObjectExt;

const COUNTERS: [&str; 5] = ["replicas", "updatedReplicas", "currentReplicas", "readyReplicas", "availableReplicas"];

/// Whether members may run another number of the template's replicas than it asks for.
pub fn is_autoscaled(template: &Value) -> bool {
    template.group_kind().0 == "apps" && template.label(label::RETAIN_REPLICAS) == Some("true")
}

/// Restates the summed counts against the template's `spec.replicas`, which is what Helm, Flux and kubectl compare them
/// with. A count equals that number when it meets what the members want, and is less or more when it doesn't.
pub fn scale_to_template(template: &Value, items: &[AggregatedStatusItem], status: &mut Value) {
    let wanted_in = |item: &AggregatedStatusItem| {
        let reported: Value = item.status.as_ref()?.parse().ok()?;
        reported["specReplicas"].is_number().then(|| reported.count_at(&["specReplicas"]))
    };
    let Some(wanted) = items.iter().try_fold(0_i32, |sum, item| Some(sum.saturating_add(wanted_in(item)?))) else {
        return;
    };
    let asked = template.spec_replicas();
    for counter in COUNTERS.into_iter().filter(|counter| status[counter].is_number()).collect::<Vec<_>>() {
        status[counter] = match status.count_at(&[counter]) {
            count if count >= wanted && count > 0 => asked.saturating_add(count - wanted),
            count => count.min(asked - 1).max(0),
        }
        .into();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn counts_meet_the_templates_number_only_when_they_meet_the_members() {
        let item = |status: &Value| AggregatedStatusItem { status: Some(status.into()), ..Default::default() };
        let size = |count: i32| json!({"specReplicas": count});
        for (members, summed, expected) in [
            ([size(5), size(4)], [9, 9], [4, 4]),
            ([size(5), size(4)], [10, 8], [5, 3]),
            ([size(1), size(1)], [2, 2], [4, 4]),
            ([size(1), size(1)], [2, 1], [4, 1]),
            ([size(5), json!({})], [9, 9], [9, 9]),
        ] {
            let counts = |[replicas, ready]: [i32; 2]| json!({"replicas": replicas, "readyReplicas": ready});
            let mut status = counts(summed);
            scale_to_template(&json!({"spec": {"replicas": 4}}), &members.each_ref().map(item), &mut status);
            assert_eq!(status, counts(expected), "{summed:?}");
        }
    }
}
