//! The chart's Grafana dashboard and alerts, against what a manager really exports.

use std::collections::BTreeMap;

use regex::Regex;

use crate::harness::*;

/// Prometheus adds these when it scrapes.
const TARGET_LABELS: [&str; 3] = ["job", "namespace", "instance"];

/// Why a query would find nothing: a metric, a label or a label's value that the manager doesn't export.
fn fault(query: &str, metrics: &Metrics) -> Option<String> {
    let selectors = Regex::new(r"(\w+)\{([^}]*)\}").unwrap();
    let matchers = Regex::new(r#"(\w+)=~?"([^"]*)""#).unwrap();
    let groupings = Regex::new(r"by \(([^)]*)\)").unwrap();
    assert!(selectors.is_match(query), "{query} selects nothing");
    for (_, [name, labels]) in selectors.captures_iter(query).map(|found| found.extract()) {
        if metrics.sum(name, &[]).is_none() {
            return Some(format!("there is no {name}"));
        }
        for (_, [label, values]) in matchers.captures_iter(labels).map(|found| found.extract()) {
            let is_missing = |value: &&str| metrics.sum(name, &[(label, value)]).is_none();
            if let Some(value) = values.split('|').find(is_missing).filter(|_| !TARGET_LABELS.contains(&label)) {
                return Some(format!("{name} has no {label}={value}"));
            }
        }
        let mut grouped = groupings.captures_iter(query).flat_map(|found| found.extract::<1>().1[0].split(", "));
        if let Some(label) = grouped.find(|label| !TARGET_LABELS.contains(label) && !metrics.has_label(name, label)) {
            return Some(format!("{name} has no label {label}"));
        }
    }
    None
}

#[test]
fn every_query_of_the_dashboard_and_the_alerts_finds_series_that_the_manager_exports() {
    let port = free_port();
    let up = Up::start(&[&format!("--metrics-bind-address=127.0.0.1:{port}")]);
    let plain = config_map("default", "plain");
    let staged = config_map("default", "staged");
    up.apply(&strategy("all", json!({"stages": [{"name": "all"}]})));
    up.apply(&policy_for(&staged, on(BOTH)).with_annotations(following("all")));
    [&policy_for(&plain, on(BOTH)), &plain, &staged].into_iter().for_each(|object| up.apply(object));

    let values =
        "--set dashboard.enabled=true,alerts.enabled=true,manager.ui.enabled=true,manager.ui.certSecretName=tls";
    let chart =
        up.sh(&format!("helm template keelson deploy/keelson {values} --set manager.clusterProfiles.namespaces={{a}}"));
    chart.shows(&[&["--ui-cert-dir=/etc/keelson/ui"], &["--cluster-profile-namespaces=a"], &["grafana_dashboard"]]);
    let objects: Vec<Value> = serde_saphyr::from_multiple(&chart.stdout).unwrap();
    let objects: BTreeMap<&str, &Value> = objects.iter().map(|object| (object["kind"].text(), object)).collect();
    let dashboard: Value = serde_json::from_str(objects["ConfigMap"]["data"]["keelson.json"].text()).unwrap();
    let targets = dashboard["panels"].items().iter().flat_map(|panel| panel["targets"].items());
    let alerts = objects["PrometheusRule"]["spec"]["groups"][0]["rules"].items();
    let queries: Vec<&str> = targets.chain(alerts).map(|it| it["expr"].text()).collect();
    assert!(queries.len() > 15, "{queries:?}");

    let scrape = || Metrics::parse(&WebClient::signed_out(&format!("http://127.0.0.1:{port}")).get("/metrics").body);
    let metrics = retry(|| {
        let metrics = scrape();
        match queries.iter().find_map(|query| Some((query, fault(query, &metrics)?))) {
            Some((query, fault)) => Err(format!("{query} finds something, but {fault}")),
            None => Ok(metrics),
        }
    });
    for wrong in ["sum(open_rollout{})", r#"open_rollouts{state="Stuck"}"#, "sum by (phase) (open_rollouts{})"] {
        assert!(fault(wrong, &metrics).is_some(), "{wrong}");
    }

    let timed = || scrape().sum("propagation_duration_seconds_count", &[("staged", "false")]);
    assert_eq!(timed(), Some(1.0));
    up.apply(&plain.with(edition(2)));
    eventually("the edit is timed", || timed() == Some(2.0));
}
