//! Reads a workload's pods and their metrics in one member, for an autoscaler. The manager does this for a push member,
//! and an agent for its own.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::LabelSelector, jiff::Timestamp};
use keelson_api::{
    autoscaling::{CustomMetric, Metric, ScaleTarget},
    keys::label,
};
use keelson_core::{
    autoscaling::tally::{Observation, Question, Tally},
    object::{ObjectExt, syntax},
};
use keelson_runtime::{
    api::{self, Resource},
    discovery::{Catalog, Lookup},
};
use kube::core::Selector;
use serde_json::{Value, json};

use crate::MemberClient;

const CUSTOM: &str = "/apis/custom.metrics.k8s.io";

/// The error is a phrase for the autoscaler's condition.
pub(crate) async fn observe(member: &MemberClient, question: &Question) -> Result<Observation, String> {
    let Question { namespace, target, metrics, .. } = question;
    if !syntax::is_dns_label(namespace) {
        return Err("that is no namespace".into());
    }
    let catalog =
        member.discovery.fresh(std::time::Duration::from_secs(60)).await.map_err(|error| error.to_string())?;
    let reader = Reader { member, namespace, catalog: &catalog };
    let resource = reader.resource(target)?;
    let root = if resource.api_version.contains('/') { "apis" } else { "api" };
    let path = format!(
        "/{root}/{}/namespaces/{namespace}/{}/{}",
        resource.api_version,
        resource.plural,
        encoded(&target.name)
    );
    // An agent tells the hub nothing of what the hub doesn't manage.
    if reader.get(&path).await?.label(label::MANAGED) != Some("true") {
        return Err(format!("its {} {} is not the hub's", target.kind, target.name));
    }
    let scale = reader.get(&format!("{path}/scale")).await?;
    let selector = scale["status"]["selector"].as_str().filter(|selector| !selector.is_empty());
    let selector = format!("labelSelector={}", encoded(selector.ok_or("its /scale has no selector")?));
    let pods = reader.get(&format!("/api/v1/namespaces/{namespace}/pods?resourceVersion=0&{selector}")).await?;
    let pods = pods["items"].as_array().map_or(&[][..], Vec::as_slice);

    let mut tallies = Vec::new();
    for metric in metrics {
        tallies.push(reader.tally(metric, pods, &selector, question).await);
    }
    let [wanted, present] =
        ["spec", "status"].map(|part| scale[part]["replicas"].as_u64().and_then(|it| it.try_into().ok()).unwrap_or(0));
    Ok(Observation { wanted, present, tallies })
}

struct Reader<'a> {
    member: &'a MemberClient,
    namespace: &'a str,
    catalog: &'a Catalog,
}

impl Reader<'_> {
    fn resource(&self, object: &ScaleTarget) -> Result<&Resource, String> {
        let api_version = if object.api_version.is_empty() { "v1" } else { &object.api_version };
        match self.catalog.lookup(api_version, &object.kind) {
            Lookup::Served(served) => Ok(&served.resource),
            _ => Err(format!("it doesn't serve {api_version} {}", object.kind)),
        }
    }

    async fn try_get(&self, path: &str) -> Result<Value, api::Error> {
        Ok(serde_json::from_slice(&api::get(&self.member.connection, path, "application/json").await?)?)
    }

    async fn get(&self, path: &str) -> Result<Value, String> {
        self.try_get(path).await.map_err(|error| error.to_string())
    }

    async fn tally(
        &self,
        metric: &Metric,
        pods: &[Value],
        selector: &str,
        question: &Question,
    ) -> Result<Tally, String> {
        if let Some(source) = &metric.object {
            let object = source.described_object.clone().unwrap_or_default();
            let path = match self.resource(&object)? {
                resource if resource.kind == "Namespace" => "metrics".into(),
                resource => {
                    let qualified = format!("{}.{}", resource.plural, resource.group_version().0);
                    format!("{}/{}", qualified.trim_end_matches('.'), encoded(&object.name))
                }
            };
            return Tally::of_object(pods, &self.custom(&path, source, "").await?);
        }
        if pods.is_empty() {
            return Ok(Tally::default());
        }
        if let Some(source) = &metric.pods {
            return Tally::of_pods(pods, &self.custom("pods/*", source, selector).await?);
        }
        let source =
            metric.resource.as_ref().or(metric.container_resource.as_ref()).ok_or("the metric has no source")?;
        let samples =
            self.get(&format!("/apis/metrics.k8s.io/v1beta1/namespaces/{}/pods?{selector}", self.namespace)).await;
        let samples = samples.map_err(|cause| format!("metrics.k8s.io: {cause}"))?;
        Tally::of_resource(pods, &samples, source, question, Timestamp::now())
    }

    async fn custom(&self, objects: &str, source: &CustomMetric, selector: &str) -> Result<Value, String> {
        let series = serde_json::from_value::<LabelSelector>(json!(source.metric.selector.clone().unwrap_or_default()));
        let series =
            series.ok().and_then(|it| Selector::try_from(it).ok()).ok_or("the metric's selector is invalid")?;
        let name = encoded(&source.metric.name);
        let rest = format!(
            "namespaces/{}/{objects}/{name}?metricLabelSelector={}&{selector}",
            self.namespace,
            encoded(&series.to_string())
        );
        match self.try_get(&format!("{CUSTOM}/v1beta2/{rest}")).await {
            Err(error) if error.is_not_found() => self.try_get(&format!("{CUSTOM}/v1beta1/{rest}")).await,
            outcome => outcome,
        }
        .map_err(|cause| format!("custom.metrics.k8s.io: {cause}"))
    }
}

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}
