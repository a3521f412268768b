//! The subcommands.

use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use keelson_cli::{agent, logging, output};
use tokio_util::sync::CancellationToken;

use crate::{
    drain, explain, handback, init, interpret, manager, manifests, members, membership, operator, plan, promote,
    register, retire, rollout, status, taint, token, ui, up, withdraw, wrap,
};

/// Places Kubernetes objects from one hub in many member clusters, through Karmada's API
#[derive(Parser)]
#[command(name = "keelson", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) logging: logging::Args,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start a local hub, its members and the manager, to try things out
    Up(up::Args),
    /// Stop and start the members of `keelson up`
    #[command(subcommand)]
    Sandbox(up::outage::Command),
    /// Show the fleet, or one workload in each of its clusters
    Status(status::Args),
    /// Say why an object is where it is, and what it waits for
    Explain(explain::Args),
    /// Show the fleet in a browser
    Ui(ui::Args),
    /// List objects in every member, through the hub
    Get(members::get::Args),
    /// Print or follow the logs of a workload's pods, in every member
    Logs(members::logs::Args),
    /// Run a command in a pod, in whichever member it is
    Exec(members::exec::Args),
    /// Show the CPU and memory that pods or nodes use, in every member
    Top(members::top::Args),
    /// Write a kubeconfig with a context for each member, through the hub
    Kubeconfig(members::kubeconfig::Args),
    /// Show what some files would create, change and delete in each cluster
    Plan(plan::Args),
    /// Follow and steer staged rollouts
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// Let go of a copy that is kept in a member, or approve a mass withdrawal
    Withdraw(withdraw::Args),
    /// Put the objects that are for members only in envelopes, in a stream of manifests
    Wrap(wrap::Args),
    /// Adopt an object that runs in a member, without restarting it
    Promote(promote::Args),
    /// Run the controllers and the scheduler against a hub
    Manager(Box<manager::Args>),
    /// Run inside a member, and pull its share of the work from a hub
    Agent(Box<agent::Args>),
    /// Install a control plane in a host cluster, or upgrade it
    Init(Box<init::InitArgs>),
    /// Remove a control plane from a host cluster
    Deinit(init::DeinitArgs),
    /// Run a control plane for each Karmada resource in a host cluster
    Operator(Box<operator::Args>),
    /// Print objects to deploy
    #[command(subcommand)]
    Manifests(manifests::Command),
    /// Add a cluster to a hub, in push mode
    Join(membership::JoinArgs),
    /// Remove a push-mode cluster from a hub
    Unjoin(membership::UnjoinArgs),
    /// Manage the tokens with which clusters register
    #[command(subcommand)]
    Token(token::Command),
    /// Add a cluster to a hub in pull mode, and install its agent
    Register(Box<register::RegisterArgs>),
    /// Remove a pull-mode cluster from a hub, and its agent from the cluster
    Unregister(register::UnregisterArgs),
    /// Keep new workloads off a cluster
    Cordon(taint::CordonArgs),
    /// Cordon a cluster, and move its workloads elsewhere without a gap
    Drain(drain::Args),
    /// Let new workloads onto a cordoned cluster
    Uncordon(taint::UncordonArgs),
    /// Add taints to clusters, or remove them
    Taint(taint::Args),
    /// List what Karmada would do differently if it were given this hub back
    Handback(handback::Args),
    /// Take Karmada's webhook and aggregated API servers out of a hub's path
    Retire(retire::Args),
    /// Run an interpreter rule on files, or check Lua scripts, with no cluster
    Interpret(interpret::Args),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(keelson completion bash)")]
    Completion { shell: clap_complete::Shell },
    /// Print the version
    Version,
}

pub(crate) async fn run(cli: Cli, shutdown: CancellationToken) -> anyhow::Result<ExitCode> {
    logging::configure(cli.logging);
    match cli.command {
        Command::Up(args) => up::run(args, shutdown).await,
        Command::Sandbox(command) => up::outage::run(command, shutdown).await,
        Command::Status(args) => status::run(args, shutdown).await,
        Command::Explain(args) => explain::run(args, shutdown).await,
        Command::Ui(args) => ui::run(args, shutdown).await,
        Command::Get(args) => interruptible(members::get::run(args), &shutdown).await,
        Command::Logs(args) => shutdown.run_until_cancelled(members::logs::run(args)).await.unwrap_or(Ok(())),
        Command::Exec(args) => return interruptible(members::exec::run(args), &shutdown).await,
        Command::Top(args) => interruptible(members::top::run(args), &shutdown).await,
        Command::Kubeconfig(args) => interruptible(members::kubeconfig::run(args), &shutdown).await,
        Command::Plan(args) => return Ok(plan::run(args, shutdown).await),
        Command::Rollout(command) => rollout::run(command, shutdown).await,
        Command::Withdraw(args) => withdraw::run(args, shutdown).await,
        Command::Wrap(args) => wrap::run(args, shutdown).await,
        Command::Promote(args) => promote::run(args, shutdown).await,
        Command::Manager(args) => manager::run(*args, shutdown).await,
        Command::Agent(args) => agent::run(*args, shutdown).await,
        Command::Init(args) => init::init(*args, shutdown).await,
        Command::Deinit(args) => init::deinit(args, shutdown).await,
        Command::Operator(args) => operator::run(*args, shutdown).await,
        Command::Manifests(command) => manifests::run(command).await,
        Command::Join(args) => membership::join(args, shutdown).await,
        Command::Unjoin(args) => membership::unjoin(args, shutdown).await,
        Command::Token(command) => token::run(command, shutdown).await,
        Command::Register(args) => register::register(*args, shutdown).await,
        Command::Unregister(args) => register::unregister(args, shutdown).await,
        Command::Cordon(args) => taint::cordon(args, shutdown).await,
        Command::Drain(args) => drain::run(args, shutdown).await,
        Command::Uncordon(args) => taint::uncordon(args, shutdown).await,
        Command::Taint(args) => taint::run(args, shutdown).await,
        Command::Handback(args) => return Ok(handback::run(args, shutdown).await),
        Command::Retire(args) => retire::run(args, shutdown).await,
        Command::Interpret(args) => interpret::run(args, shutdown).await,
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "keelson", &mut script);
            output::text(&String::from_utf8_lossy(&script)).map(drop)
        }
        Command::Version => output::line(Cli::command().render_version().trim_end()),
    }?;
    Ok(ExitCode::SUCCESS)
}

async fn interruptible<T>(
    work: impl Future<Output = anyhow::Result<T>>,
    shutdown: &CancellationToken,
) -> anyhow::Result<T> {
    shutdown.run_until_cancelled(work).await.context("interrupted")?
}

/// Exits as `diff` does: 0 for no difference, 1 for a difference and 2 for an error, so that a script can't mistake an
/// error for a difference. `None` means that the command was interrupted.
pub(crate) fn diff_exit_code(differs: Option<anyhow::Result<bool>>) -> ExitCode {
    const EXIT_ERROR: u8 = 2;
    differs.context("interrupted").flatten().map_or_else(
        |error| {
            output::failure(&error);
            ExitCode::from(EXIT_ERROR)
        },
        |differs| ExitCode::from(u8::from(differs)),
    )
}

#[cfg(test)]
pub(crate) fn parse(args: impl IntoIterator<Item = impl Into<std::ffi::OsString>>) -> Result<Cli, clap::Error> {
    keelson_cli::program::parse(args)
}

#[cfg(test)]
mod tests {
    use keelson_cli::program::usage_error_message;

    use super::*;

    #[test]
    fn the_flags_are_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn a_bad_command_line_gets_one_line_that_names_the_fault() {
        let cases = [
            ("keelson manger", "unrecognized subcommand 'manger'; tip:"),
            ("keelson manager --kubeconfg=x", "'--kubeconfig'"),
            ("keelson manager --logging-format=xml", "[possible values: text, json]"),
            ("keelson join", "<NAME>"),
            ("keelson join a b", "unexpected argument 'b'"),
            ("keelson join Not_A_Name", "invalid value 'Not_A_Name'"),
            ("keelson join a --cluster-zones=z1,z/2", "--cluster-zones"),
            ("keelson join a --labels=tier", "expected KEY=VALUE"),
            ("keelson join a --taints=new:NoSchedule-", "expected KEY[=VALUE]:EFFECT"),
            ("keelson plan -f a --prune", "--selector"),
            ("keelson wrap --kinds=networkpolicies", "expected a kind"),
            ("keelson join a --karmada-as-group=admins", "--karmada-as <"),
            ("keelson register http://hub --token=t", "an https URL"),
            ("keelson register hub:1 --token=t --discovery-token-ca-cert-hash=sha256:0", "64 hexadecimal"),
            ("keelson register hub:1 --token=t --cert-expiration-seconds=599", "--cert-expiration-seconds"),
            ("keelson token create --groups=system:masters", "system:bootstrappers:"),
            ("keelson unjoin a --wait=0", "--wait"),
            ("keelson unjoin a --wait -5s", "negative"),
        ];
        for (line, expected) in cases {
            let message = usage_error_message(&parse(line.split(' ')).err().unwrap());
            assert!(
                message.contains(expected) && !message.contains('\n') && !message.contains("Usage"),
                "{line}: {message}"
            );
        }
    }
}
