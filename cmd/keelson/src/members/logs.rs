//! `keelson logs`.

use std::fmt::Write;

use keelson_cli::{flags::GoDuration, output};
use keelson_inspect::members::{
    logs::{Containers, LogEvent, LogRequest},
    pods::PodQuery,
};
use kube::api::LogParams;
use tokio::sync::mpsc::{self, Receiver};

use super::{MemberArgs, pod_or_workload};
use crate::screen;

/// A slow reader holds the members up once this many lines wait.
const WAITING_LINES: usize = 256;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  keelson logs deploy/web -f")]
#[expect(clippy::struct_excessive_bools, reason = "these are kubectl's flags")]
pub(crate) struct Args {
    /// A pod's name, or what selects pods, such as deployment/web or service/web
    #[arg(value_name = "[KIND/]NAME", required_unless_present = "selector")]
    object: Option<String>,
    /// A label selector, such as app=web
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// The container [default: the pod's default one]
    #[arg(short, long, value_name = "NAME")]
    container: Option<String>,
    /// Every container, with the init containers
    #[arg(long, conflicts_with = "container")]
    all_containers: bool,
    /// Go on printing, from new pods and clusters too
    #[arg(short, long)]
    follow: bool,
    /// The log from before the container's last restart
    #[arg(short, long, conflicts_with = "follow")]
    previous: bool,
    /// Only the last N lines of each log, or -1 for all
    #[arg(long, value_name = "N", default_value_t = -1, allow_negative_numbers = true)]
    tail: i64,
    /// Only lines that are younger than this, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    since: Option<GoDuration>,
    /// Print each line's time
    #[arg(long)]
    timestamps: bool,
    /// Leave out the cluster and the pod before each line
    #[arg(long)]
    no_prefix: bool,
    /// The most logs to follow at once
    #[arg(long, value_name = "N", default_value_t = 100)]
    max_log_requests: usize,
    #[command(flatten)]
    members: MemberArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let object = args.object.as_deref().map(pod_or_workload).transpose()?;
    let (members, namespace) = args.members.open().await?;
    let request = LogRequest {
        pods: PodQuery { namespace, object, label_selector: args.selector.clone().unwrap_or_default() },
        containers: match &args.container {
            Some(name) => Containers::Named(name.clone()),
            None if args.all_containers => Containers::All,
            None => Containers::Default,
        },
        params: LogParams {
            follow: args.follow,
            previous: args.previous,
            tail_lines: (args.tail >= 0).then_some(args.tail),
            since_seconds: args.since.map(|since| since.0.as_secs().max(1).try_into().unwrap_or(i64::MAX)),
            ..LogParams::default()
        },
        max_streams: args.max_log_requests,
    };
    let (sender, events) = mpsc::channel(WAITING_LINES);
    let reading = async move {
        let reading = async {
            if request.params.follow {
                members.follow_logs(&request, &sender).await
            } else {
                members.read_logs(&request, &sender).await
            }
        };
        tokio::select! { outcome = reading => outcome, () = sender.closed() => Ok(()) }
    };
    let (read, printed) = tokio::join!(reading, print(events, &args));
    read?;
    printed
}

/// Fails if there were only gaps to report.
async fn print(mut events: Receiver<LogEvent>, args: &Args) -> anyhow::Result<()> {
    let mut batch = Vec::new();
    let mut has_lines = false;
    let mut has_gaps = false;
    while events.recv_many(&mut batch, WAITING_LINES).await > 0 {
        let mut lines = String::new();
        for event in batch.drain(..) {
            match event {
                LogEvent::Note(note) => output::note(&note),
                LogEvent::Gap(gap) => {
                    has_gaps = true;
                    output::warning(&gap);
                }
                LogEvent::Line { source, time, text } => {
                    let mut line = String::new();
                    if !args.no_prefix {
                        let container =
                            if args.all_containers { format!("/{}", source.container) } else { String::new() };
                        write!(line, "[{}/{}{container}] ", source.cluster, source.pod)?;
                    }
                    if let Some(time) = time.filter(|_| args.timestamps) {
                        write!(line, "{time:.9} ")?;
                    }
                    writeln!(lines, "{}", screen::escaped_line(&(line + &text)))?;
                    has_lines = true;
                }
            }
        }
        if !output::text(&lines)? {
            break;
        }
    }
    anyhow::ensure!(has_lines || !has_gaps, "no log could be read");
    Ok(())
}
