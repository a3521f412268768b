//! `custom.metrics.k8s.io`. The values for objects of the same name are added up across members.

use std::{collections::BTreeMap, time::Duration};

use http::StatusCode;
use keelson_core::{
    access::{apis::AggregatedApi, path::RequestPath},
    object::{ObjectExt, quantity::Quantity},
};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Answer,
    fanout::{Fanout, Read},
    gaps::Gaps,
    require_get,
    scope::{Scope, Target},
};
use crate::{
    call::Call,
    limits::Permit,
    response::{self, JSON, StatusError},
};

/// The hub takes a server whose discovery needs five seconds for unavailable.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) async fn custom_metrics(fanout: &Fanout, api: AggregatedApi, call: Call) -> Answer {
    require_get(&call)?;
    let targets = Scope::Everywhere.targets(fanout, "")?;
    let answers = Fanout::each(&targets, |target| ask(fanout, target, &call)).await;
    let mut gaps = Gaps::default();
    let mut sums: BTreeMap<String, Value> = BTreeMap::new();
    let mut held = call.permit.sibling();
    let mut is_answered = false;
    for (target, answer) in targets.iter().zip(answers) {
        match answer {
            Ok((mut list, permit)) => {
                held.absorb(permit)?;
                is_answered = true;
                let items = list["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
                let added = items.into_iter().try_for_each(|item| add(&mut sums, convert(&item, api)));
                if added.is_none() {
                    gaps.add(
                        target.name(),
                        StatusError::unavailable("one of its values is no quantity, or is too large"),
                    );
                }
            }
            Err(error) if error.code == StatusCode::NOT_FOUND => {}
            Err(error) => gaps.add(target.name(), error),
        }
    }
    match (is_answered, gaps.is_empty()) {
        (false, true) => Err(StatusError::new(StatusCode::NOT_FOUND, "no cluster has this metric")),
        (false, false) => Ok(gaps.into_failure()),
        (true, _) => {
            let items: Vec<_> = sums.into_values().collect();
            let list =
                json!({"apiVersion": api.api_version(), "kind": "MetricValueList", "metadata": {}, "items": items});
            Ok(gaps.warn_in(response::json(&list)))
        }
    }
}

/// The metrics that the members offer to this caller. The hub's own health check may reach none, and gets none.
pub(crate) async fn custom_metric_names(fanout: &Fanout, call: &Call) -> Vec<Value> {
    let targets = Scope::Everywhere.targets(fanout, "").unwrap_or_default();
    let asking = Fanout::each(&targets, |target| timeout(DISCOVERY_TIMEOUT / 2, ask(fanout, target, call)));
    let answers = timeout(DISCOVERY_TIMEOUT, asking).await.unwrap_or_default();
    let mut by_name = BTreeMap::new();
    for (list, _) in answers.into_iter().flatten().flatten() {
        let resources = list["resources"].as_array().into_iter().flatten();
        by_name.extend(resources.map(|resource| (resource.str_at(&["name"]).to_owned(), resource.clone())));
    }
    by_name.into_values().collect()
}

/// Asks in the newer version, and in the older one if that finds nothing.
async fn ask(fanout: &Fanout, target: &Target, call: &Call) -> Result<(Value, Permit), StatusError> {
    let ask_in = async |api: AggregatedApi| {
        let path = format!("/apis/{}{}", api.api_version(), call.path.after(3));
        let path = RequestPath::parse(path.trim_end_matches('/')).map_err(StatusError::bad_request)?;
        fanout.get(target, &Read { path, query: call.query.clone(), accept: JSON }, call.permit.sibling()).await
    };
    match ask_in(AggregatedApi::CustomMetricsV1Beta2).await {
        Err(error) if error.code == StatusCode::NOT_FOUND => ask_in(AggregatedApi::CustomMetricsV1Beta1).await,
        answer => answer,
    }
}

/// A value of either version, in the form of `api`.
fn convert(item: &Value, api: AggregatedApi) -> Value {
    let either =
        |newer: &[&str], older: &str| Some(item.at(newer)).filter(|it| !it.is_null()).unwrap_or(&item[older]).clone();
    let name = either(&["metric", "name"], "metricName");
    let selector = either(&["metric", "selector"], "selector");
    let window = either(&["windowSeconds"], "window");
    let mut converted = match api {
        AggregatedApi::CustomMetricsV1Beta1 => json!({"metricName": name, "selector": selector, "window": window}),
        _ => json!({"metric": {"name": name, "selector": selector}, "windowSeconds": window}),
    };
    for field in ["describedObject", "timestamp", "value"] {
        converted[field] = item[field].clone();
    }
    converted
}

/// `None` if the value can't be added.
fn add(sums: &mut BTreeMap<String, Value>, item: Value) -> Option<()> {
    let quantity = |item: &Value| item["value"].as_str()?.parse::<Quantity>().ok();
    let value = quantity(&item)?;
    let key = ["kind", "namespace", "name"].map(|field| item.str_at(&["describedObject", field])).join("/");
    match sums.get_mut(&key) {
        Some(sum) => sum["value"] = quantity(sum)?.checked_add(value)?.to_string().into(),
        None => drop(sums.insert(key, item)),
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_both_versions_are_added_by_their_objects_names() {
        let pod = |name: &str| json!({"kind": "Pod", "namespace": "shop", "name": name});
        let older = json!({"describedObject": pod("a"), "metricName": "rps", "window": 60, "value": "500m"});
        let newer =
            |name: &str, value: &str| json!({"describedObject": pod(name), "metric": {"name": "rps"}, "value": value});
        let mut sums = BTreeMap::new();
        let added = [older, newer("a", "2"), newer("b", "7"), newer("b", "many")]
            .map(|item| add(&mut sums, convert(&item, AggregatedApi::CustomMetricsV1Beta2)).is_some());
        assert_eq!(added, [true, true, true, false]);
        let first = &sums["Pod/shop/a"];
        assert_eq!(
            json!([first["metric"]["name"], first["windowSeconds"], first["value"]]),
            json!(["rps", 60, "2500m"])
        );
        assert_eq!(convert(&sums["Pod/shop/b"], AggregatedApi::CustomMetricsV1Beta1)["metricName"], "rps");
    }
}
