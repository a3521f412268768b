//! Reads and follows the logs of many pods in many members.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::{AsyncBufReadExt, AsyncReadExt, StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use keelson_core::object::ObjectExt;
use kube::{Api, api::LogParams};
use serde_json::Value;
use tokio::sync::mpsc::Sender;

use super::{
    Gap, Members,
    pods::{PodQuery, default_container},
};
use crate::Error;

/// How often a follower looks for new pods, and for new clusters.
const REFRESH_PERIOD: Duration = Duration::from_secs(2);
/// A longer line is split.
const MAX_LINE_BYTES: u64 = 256 << 10;

pub struct LogRequest {
    pub pods: PodQuery,
    pub containers: Containers,
    /// Its `container` and `timestamps` are not used.
    pub params: LogParams,
    /// The most logs that are followed at once.
    pub max_streams: usize,
}

pub enum Containers {
    Default,
    Named(String),
    All,
}

/// One container in one member.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub cluster: String,
    pub pod: String,
    pub container: String,
    uid: String,
    /// A container that is restarted has a new log.
    restarts: u64,
}

pub enum LogEvent {
    Line {
        source: Arc<Source>,
        time: Option<Timestamp>,
        text: String,
    },
    /// Something is missing from the output.
    Gap(String),
    Note(String),
}

/// How far a log has been read, so that a broken stream can go on without repeating a line.
#[derive(Clone, Copy, Default)]
struct Position {
    time: Option<Timestamp>,
    /// How many lines had exactly that time.
    lines: usize,
}

struct Found {
    source: Arc<Source>,
    state: State,
}

enum State {
    /// With the reason.
    NotStarted(String),
    Running,
    Stopped,
}

impl Members {
    /// Sends each log whole, one after the other.
    pub async fn read_logs(&self, request: &LogRequest, events: &Sender<LogEvent>) -> Result<(), Error> {
        let (found, gaps) = self.find_logs(request).await?;
        for gap in &gaps {
            let _ = events.send(LogEvent::Gap(gap.to_string())).await;
        }
        if found.is_empty() {
            return Err(request.pods.nothing_found(gaps.is_empty()));
        }
        for Found { source, state } in found {
            let problem = match state {
                State::NotStarted(reason) => Some(format!("it has not started: {reason}")),
                _ => {
                    self.stream(&source, request, request.params.clone(), &mut Position::default(), events).await.err()
                }
            };
            if let Some(problem) = problem {
                let _ = events.send(LogEvent::Gap(format!("{}/{}: {problem}", source.cluster, source.pod))).await;
            }
        }
        Ok(())
    }

    /// Follows the pods that there are and those that come, in whichever clusters. It ends only for a pod that was
    /// named, once that has stopped or is gone.
    pub async fn follow_logs(&self, request: &LogRequest, events: &Sender<LogEvent>) -> Result<(), Error> {
        let is_one_pod = request
            .pods
            .object
            .as_ref()
            .is_some_and(|(kind, _)| self.resolve_on_hub(kind).is_some_and(|served| served.resource.kind == "Pod"));
        let mut follower = Follower::default();
        let mut streams = FuturesUnordered::new();
        let mut looking = Box::pin(self.find_logs_after(Duration::ZERO, request));
        let mut is_first = true;
        loop {
            let outcome = tokio::select! {
                outcome = &mut looking => outcome,
                Some((source, position, outcome)) = streams.next() => {
                    follower.end(source, position, outcome);
                    continue;
                }
            };
            looking.set(self.find_logs_after(REFRESH_PERIOD, request));
            let (found, gaps) = match outcome {
                Err(error) if is_first => return Err(error),
                Err(error) => (Vec::new(), vec![Gap { cluster: "every cluster".into(), cause: error.to_string() }]),
                Ok(outcome) => outcome,
            };
            let mut problems: BTreeSet<String> = gaps.iter().map(Gap::to_string).collect();
            if found.is_empty()
                && is_first
                && (is_one_pod || request.pods.object.is_some() && !self.exists(request).await)
            {
                follower.report(problems, events).await;
                return Err(request.pods.nothing_found(gaps.is_empty()));
            }
            if found.is_empty() && is_first && gaps.is_empty() {
                let _ = events.send(LogEvent::Note("there is no such pod yet; waiting for one".into())).await;
            }
            if gaps.is_empty() {
                follower.forget_all_but(&found);
                if is_one_pod && streams.is_empty() && found.iter().all(|found| follower.is_finished(found)) {
                    return Ok(());
                }
            }
            for found in found {
                let Some(mut position) = follower.start(&found, request.max_streams, &mut problems) else { continue };
                // Only the pods that were there at the start have older lines to leave out.
                let mut params = LogParams { follow: true, since_time: position.time, ..LogParams::default() };
                if position.time.is_none() && (is_first || follower.is_resumed(&found.source)) {
                    params = request.params.clone();
                }
                streams.push(async move {
                    let outcome = self.stream(&found.source, request, params, &mut position, events).await;
                    (found, position, outcome)
                });
            }
            follower.report(problems, events).await;
            is_first = false;
        }
    }

    /// Whether the hub has the workload, whose pods may then be yet to come.
    async fn exists(&self, LogRequest { pods, .. }: &LogRequest) -> bool {
        let template = pods.object.as_ref().and_then(|(kind, name)| self.template(kind, &pods.namespace, name));
        let Some(template) = template else { return false };
        matches!(self.hub.get::<serde::de::IgnoredAny>(&template).await, Ok(Some(_)))
    }

    async fn find_logs_after(&self, delay: Duration, request: &LogRequest) -> Result<(Vec<Found>, Vec<Gap>), Error> {
        tokio::time::sleep(delay).await;
        self.find_logs(request).await
    }

    async fn find_logs(&self, request: &LogRequest) -> Result<(Vec<Found>, Vec<Gap>), Error> {
        let members = self.choose_for_pods(&request.pods).await?;
        let all = self.pods(&members, &request.pods).await;
        let pods = all.answers.iter().flat_map(|(cluster, pods)| pods.iter().map(move |pod| (cluster, pod)));
        let found = pods.flat_map(|(cluster, pod)| containers_of(cluster, pod, &request.containers));
        Ok((found.collect(), all.gaps))
    }

    /// The error is a sentence for the user.
    async fn stream(
        &self,
        source: &Arc<Source>,
        request: &LogRequest,
        params: LogParams,
        position: &mut Position,
        events: &Sender<LogEvent>,
    ) -> Result<(), String> {
        let pods = Api::<Pod>::namespaced(self.client(&source.cluster), &request.pods.namespace);
        let params = LogParams { container: Some(source.container.clone()), timestamps: true, ..params };
        let mut log = std::pin::pin!(pods.log_stream(&source.pod, &params).await.map_err(|error| match error {
            kube::Error::Api(status) => status.message,
            other => keelson_runtime::cause(&other),
        })?);
        let mut seen = *position;
        let mut line = Vec::new();
        loop {
            line.clear();
            let read = log.as_mut().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await;
            if read.map_err(|_| "its log broke off")? == 0 {
                return Ok(());
            }
            let whole = String::from_utf8_lossy(&line);
            let whole = whole.trim_end_matches(['\r', '\n']);
            let stamped = whole.split_once(' ').and_then(|(time, text)| Some((Some(time.parse().ok()?), text)));
            let (time, text) = stamped.unwrap_or((None, whole));
            if time.is_some_and(|time| seen.skips(time)) {
                continue;
            }
            position.advance(time);
            if events.send(LogEvent::Line { source: source.clone(), time, text: text.into() }).await.is_err() {
                return Ok(());
            }
        }
    }
}

impl Position {
    /// A kubelet goes back to a whole second, and so repeats some lines.
    fn skips(&mut self, time: Timestamp) -> bool {
        if Some(time) == self.time && self.lines > 0 {
            self.lines -= 1;
            return true;
        }
        let is_repeated = Some(time) < self.time && self.lines > 0;
        if !is_repeated {
            *self = Self::default();
        }
        is_repeated
    }

    fn advance(&mut self, time: Option<Timestamp>) {
        if time == self.time {
            self.lines += 1;
        } else if time.is_some() {
            *self = Self { time, lines: 1 };
        }
    }
}

/// Which logs are open, and where the others ended.
#[derive(Default)]
struct Follower {
    open: HashSet<Arc<Source>>,
    closed: HashMap<Arc<Source>, Closed>,
    /// Each is said once, and again only if it has gone away in between.
    reported: BTreeSet<String>,
}

struct Closed {
    position: Position,
    failure: Option<String>,
    /// The container had stopped before its log was opened, so that was read to its end.
    is_complete: bool,
}

impl Follower {
    /// Where to read from, if the log is to be opened now.
    fn start(&mut self, found: &Found, limit: usize, problems: &mut BTreeSet<String>) -> Option<Position> {
        let Source { cluster, pod, .. } = &*found.source;
        let closed = self.closed.get(&found.source);
        if let Some(failure) = closed.and_then(|closed| closed.failure.as_ref()) {
            problems.insert(format!("{cluster}/{pod}: {failure}"));
        }
        if self.open.contains(&found.source) || self.is_finished(found) {
            return None;
        }
        if let State::NotStarted(reason) = &found.state {
            problems.insert(format!("{cluster}/{pod}: it has not started: {reason}"));
            return None;
        }
        if self.open.len() >= limit {
            problems.insert(format!("only {limit} logs are followed; raise --max-log-requests, or select fewer pods"));
            return None;
        }
        self.open.insert(found.source.clone());
        Some(closed.map(|closed| closed.position).unwrap_or_default())
    }

    fn end(&mut self, Found { source, state }: Found, position: Position, outcome: Result<(), String>) {
        self.open.remove(&source);
        let is_complete = outcome.is_ok() && matches!(state, State::Stopped);
        self.closed.insert(source, Closed { position, failure: outcome.err(), is_complete });
    }

    fn is_resumed(&self, source: &Source) -> bool {
        self.closed.contains_key(source)
    }

    fn is_finished(&self, found: &Found) -> bool {
        self.closed.get(&found.source).is_some_and(|closed| closed.is_complete)
    }

    fn forget_all_but(&mut self, found: &[Found]) {
        let current: HashSet<_> = found.iter().map(|found| &found.source).collect();
        self.closed.retain(|source, _| current.contains(source));
    }

    async fn report(&mut self, problems: BTreeSet<String>, events: &Sender<LogEvent>) {
        for problem in problems.difference(&self.reported) {
            let _ = events.send(LogEvent::Gap(problem.clone())).await;
        }
        self.reported = problems;
    }
}

fn containers_of(cluster: &str, pod: &Value, containers: &Containers) -> Vec<Found> {
    let listed = |part: &str, lists: [&str; 2]| {
        lists.map(|list| pod[part][list].as_array().into_iter().flatten()).into_iter().flatten()
    };
    let names: Vec<&str> = match containers {
        Containers::Default => vec![default_container(pod)],
        Containers::Named(name) => vec![name],
        Containers::All => listed("spec", ["initContainers", "containers"]).map(|it| it.str_at(&["name"])).collect(),
    };
    let found = |name: &str| {
        let mut statuses = listed("status", ["initContainerStatuses", "containerStatuses"]);
        let status = statuses.find(|status| status["name"] == name).unwrap_or(&Value::Null);
        let state = if status["state"]["running"].is_object() {
            State::Running
        } else if status["state"]["terminated"].is_object() || status["lastState"]["terminated"].is_object() {
            State::Stopped
        } else if listed("spec", ["initContainers", "containers"]).all(|container| container["name"] != name) {
            State::NotStarted(format!("it has no container {name}"))
        } else {
            State::NotStarted(status["state"]["waiting"]["reason"].as_str().unwrap_or("Pending").into())
        };
        let source = Source {
            cluster: cluster.into(),
            pod: pod.name().into(),
            container: name.into(),
            uid: pod.uid().into(),
            restarts: status["restartCount"].as_u64().unwrap_or_default(),
        };
        Found { source: Arc::new(source), state }
    };
    names.into_iter().map(found).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resumed_log_neither_repeats_nor_loses_a_line() {
        let times = [1, 2, 2, 2, 3, 2].map(|nanos| Timestamp::new(0, nanos).unwrap());
        for cut in 0..times.len() {
            let mut position = Position::default();
            times[..cut].iter().for_each(|time| position.advance(Some(*time)));
            let rest: Vec<_> = times.into_iter().filter(|time| !position.skips(*time)).collect();
            assert_eq!(rest, times[cut..], "after {cut} lines");
        }
    }
}
