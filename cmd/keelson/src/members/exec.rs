//! `keelson exec`.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use anyhow::{Context, anyhow, bail};
use futures::{SinkExt, future::OptionFuture};
use k8s_openapi::{api::core::v1::Pod, apimachinery::pkg::apis::meta::v1::Status};
use keelson_cli::output;
use keelson_core::object::ObjectExt;
use keelson_inspect::members::pods::{self, PodQuery};
use kube::{
    Api,
    api::{AttachParams, AttachedProcess, TerminalSize},
};
use rustix::termios::{self, OptionalActions, Termios};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite, copy},
    signal::unix::{SignalKind, signal},
};

use super::{MemberArgs, answered, pod_or_workload};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  keelson exec deploy/web -C member1 -it -- sh")]
pub(crate) struct Args {
    /// A pod's name, or a workload such as deployment/web, of which one ready pod is taken
    #[arg(value_name = "[KIND/]NAME")]
    object: String,
    /// The container [default: the pod's default one]
    #[arg(short, long, value_name = "NAME")]
    container: Option<String>,
    /// Pass standard input on
    #[arg(short = 'i', long)]
    stdin: bool,
    /// Standard input is a terminal
    #[arg(short, long)]
    tty: bool,
    #[command(flatten)]
    members: MemberArgs,
    /// What to run
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

/// Exits as the command did.
pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (kind, name) = pod_or_workload(&args.object)?;
    let (members, namespace) = args.members.open().await?;
    let is_pod = members.template(&kind, &namespace, &name).is_some_and(|id| id.gvk.kind == "Pod");
    let query = PodQuery { namespace, object: Some((kind, name)), ..PodQuery::default() };
    let answers = members.pods(&members.choose_for_pods(&query).await?, &query).await;
    let is_complete = answers.gaps.is_empty();
    let answers = answered(answers)?;
    let found: Vec<(&String, &Value)> =
        answers.iter().flat_map(|(cluster, pods)| pods.iter().map(move |pod| (cluster, pod))).collect();
    // A StatefulSet's pods have the same names everywhere, and each has its own data.
    if is_pod && (found.len() > 1 || !is_complete && !found.is_empty()) {
        let clusters: Vec<_> = found.iter().map(|(cluster, _)| cluster.as_str()).collect();
        let more = if is_complete { "" } else { ", and maybe in one that is left out" };
        bail!("{} is in {}{more}; choose one with --cluster", args.object, clusters.join(", "));
    }
    let best = found.iter().min_by_key(|(_, pod)| (!pods::is_ready(pod), pod["status"]["phase"] != "Running"));
    let (cluster, pod) = best.ok_or_else(|| query.nothing_found(is_complete))?;
    if found.len() > 1 {
        output::note(&format!("running in {cluster}/{}, one of {} pods", pod.name(), found.len()));
    }

    let has_terminal = args.tty && args.stdin && io::stdin().is_terminal();
    if args.tty && !has_terminal {
        output::warning("-t is ignored, since it needs -i and a terminal");
    }
    let container = args.container.as_deref().unwrap_or(pods::default_container(pod));
    let params = AttachParams::default().container(container).stdin(args.stdin).tty(has_terminal).stderr(!has_terminal);
    let api = Api::<Pod>::namespaced(members.client(cluster), &query.namespace);
    let process = api.exec(pod.name(), args.command, &params).await;
    let process = process.map_err(|error| match error {
        kube::Error::Api(status) => anyhow!(status.message),
        kube::Error::Service(refusal) => anyhow!(refusal),
        other => other.into(),
    });
    let process = process.with_context(|| format!("cannot run a command in {cluster}/{}", pod.name()))?;
    let _terminal = has_terminal.then(RawTerminal::enter).transpose().context("cannot set up the terminal")?;
    exit_code(converse(process).await?)
}

/// Copies the three streams until the command has ended and all its output is out.
async fn converse(mut process: AttachedProcess) -> anyhow::Result<Option<Status>> {
    let stdin = process.stdin();
    let sizes = process.terminal_size();
    let input = async {
        let typing = async {
            // The command may stop reading at any time, which is no failure.
            let _ = OptionFuture::from(stdin.map(|to| pipe(tokio::io::stdin(), to))).await;
        };
        let resizing = async {
            let (Some(mut sizes), Ok(mut changes)) = (sizes, signal(SignalKind::window_change())) else { return };
            while let Ok(size) = termios::tcgetwinsize(io::stdin())
                && sizes.send(TerminalSize { width: size.ws_col, height: size.ws_row }).await.is_ok()
            {
                changes.recv().await;
            }
        };
        tokio::join!(typing, resizing);
        std::future::pending().await
    };
    let stdout = OptionFuture::from(process.stdout().map(|from| pipe(from, tokio::io::stdout())));
    let stderr = OptionFuture::from(process.stderr().map(|from| pipe(from, tokio::io::stderr())));
    let status = OptionFuture::from(process.take_status());
    let ending = async {
        let copied = tokio::try_join!(async { stdout.await.transpose() }, async { stderr.await.transpose() });
        copied.context("cannot write the command's output")?;
        Ok(status.await.flatten())
    };
    tokio::select! { ended = ending => ended, never = input => never }
}

async fn pipe(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<u64> {
    copy(&mut from, &mut to).await
}

fn exit_code(status: Option<Status>) -> anyhow::Result<ExitCode> {
    let status = status.context("the connection ended before the command did")?;
    if status.status.as_deref() == Some("Success") {
        return Ok(ExitCode::SUCCESS);
    }
    let mut causes = status.details.iter().flat_map(|details| details.causes.iter().flatten());
    let code = causes.find(|cause| cause.reason.as_deref() == Some("ExitCode"));
    let code = code.and_then(|cause| cause.message.as_ref()?.parse::<u8>().ok());
    code.map(ExitCode::from).ok_or_else(|| anyhow!(status.message.unwrap_or("the command failed".into())))
}

/// Passes every key on, Ctrl-C included, until it is dropped.
struct RawTerminal(Termios);

impl RawTerminal {
    fn enter() -> io::Result<Self> {
        let original = termios::tcgetattr(io::stdin())?;
        let mut raw = original.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(original))
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
