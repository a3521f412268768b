//! Questions that the manager's own controllers put to an agent, through its tunnel.
//!
//! They go to the agent, and not to its API server. No user can ask one: every request that is relayed names its user, and
//! these name none.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use keelson_runtime::{api::ApiStatus, cause};

use crate::{
    response::{self, Body, StatusError, boxed},
    routes::Server,
};

pub(super) const PATH_PREFIX: &str = "/keelson/v1/";
const MAX_ANSWER_BYTES: usize = 256 << 10;

/// An agent's side: takes a topic and a question, and gives the answer or why there is none. Both are JSON.
pub type Answerer = Arc<dyn Fn(String, Bytes) -> BoxFuture<'static, Result<Vec<u8>, String>> + Send + Sync>;

pub(super) async fn answer(answerer: &Answerer, topic: &str, question: Bytes) -> Result<Response<Body>, StatusError> {
    let answer = answerer(topic.into(), question).await.map_err(StatusError::unavailable)?;
    Ok(response::json_stream(boxed(Full::from(answer))))
}

/// The manager's side. It reaches no agent until an [`ApiServer`](crate::ApiServer) runs with it.
#[derive(Clone, Default)]
pub struct Agents(pub(crate) Arc<OnceLock<Arc<Server>>>);

impl Agents {
    /// The error is a phrase for a condition's message.
    pub async fn ask(&self, cluster: &str, topic: &str, question: Vec<u8>) -> Result<Bytes, String> {
        let server = self.0.get().ok_or("a pull member is read through its tunnel, which needs --api-bind-address")?;
        let request =
            Request::post(format!("{PATH_PREFIX}{topic}")).body(question.into()).map_err(|error| error.to_string())?;
        let (head, body) =
            server.members.send_to_agent(cluster, request).await.map_err(|error| error.message)?.into_parts();
        let body =
            boxed(Limited::new(body, MAX_ANSWER_BYTES)).collect().await.map_err(|error| cause(&*error))?.to_bytes();
        if head.status.is_success() {
            return Ok(body);
        }
        Err(serde_json::from_slice::<ApiStatus>(&body)
            .map_or_else(|_| format!("its agent answered {}", head.status), |it| it.message))
    }
}
