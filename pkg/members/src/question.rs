//! What the manager's controllers ask of one member. The manager answers for a push member, and an agent for its own.

use keelson_core::{
    autoscaling::tally::{self, Observation},
    cluster::estimate::RoomQuestion,
    schedule::descheduling::UnschedulableQuestion,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Member, MemberClient, autoscaling, estimator};

pub trait Question: Serialize + DeserializeOwned + Send + Sync {
    /// What the question is called when it is put to an agent.
    const TOPIC: &str;
    type Answer: Serialize + DeserializeOwned + Send;

    /// The error is a phrase for a message about the member.
    fn answer(&self, member: &Member) -> impl Future<Output = Result<Self::Answer, String>> + Send;
}

impl Question for tally::Question {
    const TOPIC: &str = "autoscaling";
    type Answer = Observation;

    async fn answer(&self, member: &Member) -> Result<Observation, String> {
        autoscaling::observe(client(member)?, self).await
    }
}

impl Question for RoomQuestion {
    const TOPIC: &str = "MaxAvailableReplicas";
    type Answer = i64;

    async fn answer(&self, member: &Member) -> Result<i64, String> {
        estimator::room(client(member)?, member.nodes_and_pods(), self).await
    }
}

impl Question for UnschedulableQuestion {
    const TOPIC: &str = "GetUnschedulableReplicas";
    type Answer = i32;

    async fn answer(&self, member: &Member) -> Result<i32, String> {
        estimator::unschedulable_replicas(client(member)?, self).await
    }
}

fn client(member: &Member) -> Result<&MemberClient, &'static str> {
    member.verified_client().ok_or("it can't be reached")
}

/// An agent's side, where questions and answers are JSON.
pub async fn answer_json(member: &Member, topic: &str, question: &[u8]) -> Result<Vec<u8>, String> {
    async fn answer<Q: Question>(member: &Member, question: &[u8]) -> Result<Vec<u8>, String> {
        let question: Q = serde_json::from_slice(question).map_err(|error| error.to_string())?;
        serde_json::to_vec(&question.answer(member).await?).map_err(|error| error.to_string())
    }
    match topic {
        tally::Question::TOPIC => answer::<tally::Question>(member, question).await,
        RoomQuestion::TOPIC => answer::<RoomQuestion>(member, question).await,
        UnschedulableQuestion::TOPIC => answer::<UnschedulableQuestion>(member, question).await,
        _ => Err(format!("its agent is too old to answer about {topic}")),
    }
}
