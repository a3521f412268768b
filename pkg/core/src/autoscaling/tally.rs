//! Sums up one member's pods and their samples.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;
use keelson_api::autoscaling::{Metric, ResourceMetric, ScaleTarget};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::{ObjectExt, quantity::Quantity};

/// A million billion units. No real sample is as large, and sums of such samples stay exact enough.
pub(super) const MAX_MILLIS: f64 = 1e18;

/// What an autoscaler wants to know of one member. Agents of later releases must go on reading it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub namespace: String,
    pub target: ScaleTarget,
    pub metrics: Vec<Metric>,
    pub cpu_initialization_period: Duration,
    pub initial_readiness_delay: Duration,
}

/// One member's answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    /// The copy's `spec.replicas`.
    pub wanted: u32,
    /// Its `status.replicas`.
    pub present: u32,
    /// One for each metric, or why that can't be read.
    pub tallies: Vec<Result<Tally, String>>,
}

/// Amounts are in thousandths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The sum of the measured pods' samples, or an object's value.
    pub usage: f64,
    pub measured: PodGroup,
    /// Those that are starting, whose samples don't count.
    pub unready: PodGroup,
    /// Those that have no sample.
    pub missing: PodGroup,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PodGroup {
    pub count: f64,
    /// Zero unless the target is a utilization.
    pub requests: f64,
}

struct Sample {
    value: f64,
    /// When its window began.
    since: Option<Timestamp>,
}

impl Tally {
    /// `samples` is a PodMetricsList.
    pub fn of_resource(
        pods: &[Value],
        samples: &Value,
        metric: &ResourceMetric,
        question: &Question,
        now: Timestamp,
    ) -> Result<Self, String> {
        let is_counted =
            |container: &&Value| metric.container.is_empty() || container["name"] == metric.container.as_str();
        let mut by_pod = HashMap::new();
        for sample in items(&samples["items"]) {
            let amounts: Vec<_> =
                items(&sample["containers"]).filter(is_counted).map(|it| &it["usage"][&metric.name]).collect();
            if !amounts.is_empty() && amounts.iter().all(|amount| !amount.is_null()) {
                let value = amounts.into_iter().map(millis).sum::<Result<f64, _>>()?;
                let window = sample.str_at(&["window"]).parse::<jiff::SignedDuration>().unwrap_or_default();
                let since = time(&sample["timestamp"]).and_then(|end| end.checked_sub(window).ok());
                by_pod.insert(sample.name(), Sample { value, since });
            }
        }
        let requests = |pod: &Value| {
            if metric.target.average_utilization.is_none() {
                return Ok(0.0);
            }
            let sidecars =
                items(&pod["spec"]["initContainers"]).filter(|container| container["restartPolicy"] == "Always");
            let containers = items(&pod["spec"]["containers"]).chain(sidecars).filter(is_counted);
            containers
                .map(|container| match &container["resources"]["requests"][&metric.name] {
                    Value::Null => {
                        Err(format!("the container {} requests no {}", container.str_at(&["name"]), metric.name))
                    }
                    amount => millis(amount),
                })
                .sum()
        };
        let is_starting =
            |pod: &Value, sample: &Sample| metric.name == "cpu" && is_initializing(pod, sample, question, now);
        Self::of(pods, &by_pod, requests, is_starting)
    }

    /// `values` is a MetricValueList.
    pub fn of_pods(pods: &[Value], values: &Value) -> Result<Self, String> {
        let by_pod = items(&values["items"]).map(|item| {
            Ok((item.str_at(&["describedObject", "name"]), Sample { value: millis(&item["value"])?, since: None }))
        });
        Self::of(pods, &by_pod.collect::<Result<_, String>>()?, |_| Ok(0.0), |_, _| false)
    }

    /// `values` is a MetricValueList with one item.
    pub fn of_object(pods: &[Value], values: &Value) -> Result<Self, String> {
        let is_serving = |pod: &&Value| pod["status"]["phase"] == "Running" && ready_condition(pod)["status"] == "True";
        let measured = PodGroup { count: pods.iter().filter(is_serving).count() as f64, requests: 0.0 };
        Ok(Self { usage: millis(&values["items"][0]["value"])?, measured, ..Self::default() })
    }

    fn of(
        pods: &[Value],
        samples: &HashMap<&str, Sample>,
        requests: impl Fn(&Value) -> Result<f64, String>,
        is_starting: impl Fn(&Value, &Sample) -> bool,
    ) -> Result<Self, String> {
        let mut tally = Self::default();
        for pod in pods.iter().filter(|pod| !pod.is_deleting() && pod["status"]["phase"] != "Failed") {
            let group = match samples.get(pod.name()) {
                _ if pod["status"]["phase"] == "Pending" => &mut tally.unready,
                None => &mut tally.missing,
                Some(sample) if is_starting(pod, sample) => &mut tally.unready,
                Some(sample) => {
                    tally.usage += sample.value;
                    &mut tally.measured
                }
            };
            group.count += 1.0;
            group.requests += requests(pod)?;
        }
        Ok(tally)
    }

    /// False for figures that no honest member sends.
    pub(super) fn is_plausible(&self) -> bool {
        let groups = [self.measured, self.unready, self.missing];
        let mut figures = groups.iter().flat_map(|group| [group.count, group.requests]).chain([self.usage]);
        figures.all(|figure| (0.0..=MAX_MILLIS).contains(&figure))
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.usage += other.usage;
        for (own, other) in [
            (&mut self.measured, other.measured),
            (&mut self.unready, other.unready),
            (&mut self.missing, other.missing),
        ] {
            own.count += other.count;
            own.requests += other.requests;
        }
    }
}

/// A pod's first minutes of CPU say nothing of its load.
fn is_initializing(pod: &Value, sample: &Sample, question: &Question, now: Timestamp) -> bool {
    let ready = ready_condition(pod);
    let Some((started, changed)) = time(&pod["status"]["startTime"]).zip(time(&ready["lastTransitionTime"])) else {
        return true;
    };
    let is_within = |period: Duration, moment: Timestamp| started.checked_add(period).is_ok_and(|end| moment < end);
    if is_within(question.cpu_initialization_period, now) {
        ready["status"] == "False" || sample.since.is_some_and(|since| since < changed)
    } else {
        ready["status"] == "False" && is_within(question.initial_readiness_delay, changed)
    }
}

fn ready_condition(pod: &Value) -> &Value {
    items(&pod["status"]["conditions"]).find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn time(text: &Value) -> Option<Timestamp> {
    text.as_str()?.parse().ok()
}

fn millis(amount: &Value) -> Result<f64, String> {
    let text = amount.as_str().map_or_else(|| amount.to_string(), String::from);
    let value = text.parse::<Quantity>().ok().map(|quantity| quantity.to_f64() * 1000.0);
    value
        .filter(|value| (0.0..MAX_MILLIS).contains(value))
        .ok_or_else(|| format!("{text:.40} is negative, absurd or no number"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NOW: &str = "2030-01-01T01:00:00Z";

    fn pod(name: &str, started: &str, ready: &str, since: &str) -> Value {
        let container = json!({"name": "main", "resources": {"requests": {"cpu": "100m"}}});
        let ready = json!({"type": "Ready", "status": ready, "lastTransitionTime": format!("2030-01-01T00:{since}Z")});
        let status =
            json!({"phase": "Running", "startTime": format!("2030-01-01T00:{started}Z"), "conditions": [ready]});
        json!({"metadata": {"name": name}, "spec": {"containers": [container]}, "status": status})
    }

    fn tally(pods: &[Value], usages: &[(&str, &str)]) -> Result<Tally, String> {
        let sample = |(name, cpu): &(&str, &str)| json!({"metadata": {"name": name}, "timestamp": NOW, "window": "30s", "containers": [{"usage": {"cpu": cpu}}]});
        let metrics = crate::autoscaling::metrics_of(&Default::default());
        let question = Question {
            namespace: String::new(),
            target: ScaleTarget::default(),
            metrics: Vec::new(),
            cpu_initialization_period: Duration::from_secs(300),
            initial_readiness_delay: Duration::from_secs(30),
        };
        let samples = json!({"items": usages.iter().map(sample).collect::<Value>()});
        Tally::of_resource(pods, &samples, metrics[0].resource.as_ref().unwrap(), &question, NOW.parse().unwrap())
    }

    #[test]
    fn only_the_samples_of_pods_that_have_started_count() {
        let pods = [
            pod("serving", "00:00", "True", "00:10"),
            pod("overloaded", "00:00", "False", "50:00"),
            pod("never-ready", "00:00", "False", "00:01"),
            pod("just-ready", "58:00", "True", "59:50"),
            pod("unsampled", "00:00", "True", "00:10"),
        ];
        let tally = tally(&pods, &[("serving", "50m"), ("overloaded", "1"), ("never-ready", "9"), ("just-ready", "9")])
            .unwrap();
        let counts = [tally.measured, tally.unready, tally.missing].map(|group| group.count);
        assert_eq!((tally.usage, counts, tally.measured.requests), (1050.0, [2.0, 2.0, 1.0], 200.0));
    }

    #[test]
    fn a_bad_sample_or_a_missing_request_is_an_error() {
        let mut pod = pod("a", "00:00", "True", "00:10");
        for bad in ["-1", "1e20", "many"] {
            assert!(tally(std::slice::from_ref(&pod), &[("a", bad)]).unwrap_err().contains(bad));
        }
        pod["spec"]["containers"][0]["resources"] = json!({});
        assert_eq!(tally(&[pod], &[("a", "1")]).unwrap_err(), "the container main requests no cpu");
    }
}
