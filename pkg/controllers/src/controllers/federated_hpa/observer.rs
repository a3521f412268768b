//! Asks each of a binding's clusters for its pods' metrics: a push member directly, and a pull member's agent.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use keelson_api::{
    autoscaling::{Metric, ScaleTarget},
    cluster::SyncMode,
    work::ResourceBinding,
};
use keelson_apiserver::tunnel::Agents;
use keelson_core::{
    autoscaling::{
        AutoscalerSettings,
        tally::{Observation, Question},
    },
    cluster::is_ready,
};
use keelson_members::{Members, autoscaling};
use keelson_state::{HubState, HubView};
use tokio::time::timeout;

use crate::wiring::Context;

const MEMBERS_AT_ONCE: usize = 32;
const MEMBER_TIMEOUT: Duration = Duration::from_secs(8);

pub(super) struct Observer {
    hub: Arc<HubState>,
    members: Arc<Members>,
    agents: Agents,
}

impl Observer {
    pub(super) fn new(context: &Context) -> Self {
        Self { hub: context.hub.clone(), members: context.members.clone(), agents: context.agents.clone() }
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
            let answer = timeout(MEMBER_TIMEOUT, self.ask(&name, question)).await;
            (name, answer.unwrap_or_else(|_| Err("it did not answer in time".into())))
        };
        let asking: Vec<_> = binding.spec.clusters.iter().map(|target| report(target.name.clone())).collect();
        stream::iter(asking).buffered(MEMBERS_AT_ONCE).collect().await
    }

    async fn ask(&self, name: &str, question: &Question) -> Result<Observation, String> {
        let cluster = self.hub.cluster(name).filter(|cluster| is_ready(cluster)).ok_or("it is not Ready")?;
        if cluster.spec.sync_mode == SyncMode::Push {
            let client = self.members.get(name).and_then(|member| member.verified_client().cloned());
            return autoscaling::observe(&client.ok_or("it can't be reached")?, question).await;
        }
        let question = serde_json::to_vec(question).map_err(|error| error.to_string())?;
        let answer = self.agents.ask(name, autoscaling::TOPIC, question).await?;
        serde_json::from_slice(&answer).map_err(|_| "its agent's answer can't be read".into())
    }
}
