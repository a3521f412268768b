//! Asks each of a binding's clusters for its pods' metrics.

use std::time::Duration;

use futures::{StreamExt, stream};
use keelson_api::{
    autoscaling::{Metric, ScaleTarget},
    work::ResourceBinding,
};
use keelson_core::autoscaling::{
    AutoscalerSettings,
    tally::{Observation, Question},
};

use crate::{member_reader::MemberReader, wiring::Context};

const MEMBERS_AT_ONCE: usize = 32;
const MEMBER_TIMEOUT: Duration = Duration::from_secs(8);

pub(super) struct Observer(MemberReader);

impl Observer {
    pub(super) fn new(context: &Context) -> Self {
        Self(context.member_reader.clone())
    }

    pub(super) async fn observe(
        &self,
        binding: &ResourceBinding,
        target: &ScaleTarget,
        metrics: &[Metric],
        settings: &AutoscalerSettings,
    ) -> Vec<(String, Result<Observation, String>)> {
        let question = &Question {
            namespace: binding.spec.resource.namespace.clone(),
            target: target.clone(),
            metrics: metrics.into(),
            cpu_initialization_period: settings.cpu_initialization_period,
            initial_readiness_delay: settings.initial_readiness_delay,
        };
        let report = |name: String| async move {
            let answer = self.0.ask(&name, question, MEMBER_TIMEOUT).await;
            (name, answer)
        };
        let asking: Vec<_> = binding.spec.clusters.iter().map(|target| report(target.name.clone())).collect();
        stream::iter(asking).buffered(MEMBERS_AT_ONCE).collect().await
    }
}
