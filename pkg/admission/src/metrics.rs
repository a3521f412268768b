//! The admission server's Prometheus metrics.

use std::{fmt, sync::Arc};

use jiff::Timestamp;
use keelson_core::admission::Hook;
use keelson_serving::CertificateResolver;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{counter::Counter, family::Family, gauge::ConstGauge},
    registry::Registry,
};

#[derive(Clone, Default)]
pub(crate) struct RequestCounter(Family<[(&'static str, String); 2], Counter>);

impl RequestCounter {
    pub(crate) fn count(&self, hook: Hook, result: &str) {
        self.0.get_or_create(&[("webhook", hook.to_string()), ("result", result.into())]).inc();
    }
}

pub(crate) fn register(registry: &mut Registry, resolver: Arc<CertificateResolver>) -> RequestCounter {
    let requests = RequestCounter::default();
    registry.register("admission_requests", "Reviews that were answered", requests.0.clone());
    registry.register_collector(Box::new(ExpiryCollector(resolver)));
    requests
}

/// Reports the time until the certificate expires, and nothing while there is no certificate.
#[derive(Debug)]
struct ExpiryCollector(Arc<CertificateResolver>);

impl Collector for ExpiryCollector {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let Some(validity) = self.0.validity() else { return Ok(()) };
        let left = ConstGauge::new(validity.left(Timestamp::now()).as_secs_f64());
        let help = "Time until the admission server's certificate expires.";
        left.encode(encoder.encode_descriptor("admission_certificate_ttl_seconds", help, None, left.metric_type())?)
    }
}
