//! Puts a question to a member: directly to a push member, and through its tunnel to a pull member's agent.

use std::{sync::Arc, time::Duration};

use keelson_api::cluster::{Cluster, SyncMode};
use keelson_apiserver::tunnel::Agents;
use keelson_core::cluster::is_ready;
use keelson_members::{Members, question::Question};
use keelson_runtime::{
    Key,
    cache::{Indexed, Store},
};
use tokio::time::timeout;

pub(crate) const TIMED_OUT: &str = "it did not answer in time";

#[derive(Clone)]
pub(crate) struct MemberReader {
    pub(crate) clusters: Store<Cluster>,
    pub(crate) members: Arc<Members>,
    pub(crate) agents: Agents,
}

impl MemberReader {
    /// The error is a phrase for a message about the member.
    pub(crate) async fn ask<Q: Question>(
        &self,
        name: &str,
        question: &Q,
        limit: Duration,
    ) -> Result<Q::Answer, String> {
        let cluster = self.cluster(name).filter(|cluster| is_ready(cluster)).ok_or("it is not Ready")?;
        let asking = async {
            if cluster.spec.sync_mode == SyncMode::Push {
                return question.answer(&*self.members.get(name).ok_or("it can't be reached")?).await;
            }
            let question = serde_json::to_vec(question).map_err(|error| error.to_string())?;
            let answer = self.agents.ask(name, Q::TOPIC, question).await?;
            serde_json::from_slice(&answer).map_err(|_| "its agent's answer can't be read".into())
        };
        timeout(limit, asking).await.map_err(|_| TIMED_OUT)?
    }

    pub(crate) fn cluster(&self, name: &str) -> Option<Arc<Cluster>> {
        self.clusters.get(&Key::new("", name))
    }
}
