//! The benchmark: Keelson's binaries with their default flags, against real API servers. It needs Linux's `/proc`.
//!
//! ```text
//! cargo bench -p keelson --bench fleet -- [SCENARIO...] [--objects N]
//! ```
//!
//! Progress goes to stderr, and a Markdown table for each scenario to stdout.
#![cfg(test)]

#[expect(dead_code, unused_imports, reason = "the tests use the rest of it")]
#[path = "../harness/mod.rs"]
mod harness;

mod access;
mod agent;
mod estimator;
mod fake_agents;
mod fanout;
mod frozen;
mod large;
mod load;
mod page;
mod push;
mod report;
mod testbed;
mod tunnels;
mod unmanaged;
mod unserved;
mod usage;
mod watch;
mod wide;
mod width;

use std::{
    env,
    path::PathBuf,
    process::{Command, ExitCode},
};

use clap::{Parser, ValueEnum, builder::RangedU64ValueParser};

use crate::report::Table;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scenario {
    /// Deployments to three members, edits beside them, a restart and a change of leader
    Fanout,
    /// Many Clusters and Works, and what one change costs among them
    Wide,
    /// One Deployment on every cluster of ever wider fleets
    Width,
    /// The manager's memory for idle tunnels
    Tunnels,
    /// The manager's memory for objects of 1 MB
    Large,
    /// Deliveries beside a policy that names thousands of unserved kinds
    Unserved,
    /// The web view's fleet page
    Page,
    /// What each member in push mode costs by itself
    Push,
    /// Unmanaged objects in a member and on the hub
    Bystanders,
    /// The memory of an agent
    Agent,
    /// Edits while one member of three hangs
    Frozen,
    /// A member's API through the hub, and a search of many Pods
    Access,
    /// The scheduler estimator, on many Nodes and Pods
    Estimator,
}

/// Measures Keelson against real API servers
#[derive(Parser)]
#[command(name = "fleet")]
struct Args {
    /// What to run [default: everything]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<Scenario>,
    /// The Deployments of fanout and agent
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = at_least(1))]
    objects: usize,
    /// The Clusters of wide, push and page
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = at_least(2))]
    clusters: usize,
    /// The Works of wide, rounded up to the same number for each Cluster
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = at_least(1))]
    works: usize,
    /// The numbers of Clusters of width
    #[arg(long, value_name = "N,...", default_value = "350,1000,3500", value_delimiter = ',', value_parser = at_least(1))]
    widths: Vec<usize>,
    /// The agents of tunnels
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = at_least(1))]
    tunnels: usize,
    /// The objects of page
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = at_least(101))]
    shown: usize,
    /// The unmanaged objects of bystanders, in the member and again on the hub
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = at_least(1))]
    bystanders: usize,
    /// The Pods of access and estimator
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = at_least(1))]
    pods: usize,
    /// To compare with: a folder that has Karmada's aggregated-apiserver, karmada-search and scheduler-estimator
    #[arg(long, value_name = "FOLDER")]
    karmada: Option<PathBuf>,
    /// The keelson binary to measure
    #[arg(long, value_name = "FILE", env = "KEELSON", default_value = env!("CARGO_BIN_EXE_keelson"))]
    keelson: PathBuf,
    /// The agent to measure: any program with karmada-agent's flags [default: keelson-agent, beside keelson]
    #[arg(long, value_name = "FILE", env = "KEELSON_AGENT")]
    agent: Option<PathBuf>,
    /// A flag for the manager; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    manager_flag: Vec<String>,
    /// A flag for the agent; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    agent_flag: Vec<String>,
    /// Runs this one scenario in this process
    #[arg(long, hide = true)]
    only: Option<Scenario>,
    /// Ignored: `cargo bench` passes it
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

fn at_least(least: u64) -> RangedU64ValueParser<usize> {
    (least..).into()
}

impl Args {
    fn agent(&self) -> PathBuf {
        self.agent.clone().unwrap_or_else(|| self.keelson.with_file_name("keelson-agent"))
    }
}

impl Scenario {
    fn name(self) -> String {
        self.to_possible_value().unwrap().get_name().into()
    }

    fn run(self, args: &Args) -> Table {
        match self {
            Self::Fanout => fanout::run(args),
            Self::Wide => wide::run(args),
            Self::Width => width::run(args),
            Self::Tunnels => tunnels::run(args),
            Self::Large => large::run(args),
            Self::Unserved => unserved::run(args),
            Self::Page => page::run(args),
            Self::Push => push::run(args),
            Self::Bystanders => unmanaged::run(args),
            Self::Agent => agent::run(args),
            Self::Frozen => frozen::run(args),
            Self::Access => access::run(args),
            Self::Estimator => estimator::run(args),
        }
    }

    /// Runs the scenario in a new process, whose servers end with it. Returns whether it succeeded.
    fn run_in_subprocess(self) -> bool {
        eprintln!("== {}", self.name());
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--only", &self.name()]).args(env::args_os().skip(1)).status().unwrap().success()
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    if let Some(scenario) = args.only {
        println!("{}", scenario.run(&args));
        return ExitCode::SUCCESS;
    }
    let scenarios = if args.scenarios.is_empty() { Scenario::value_variants() } else { &args.scenarios };
    let mut programs = [args.keelson.clone()]
        .into_iter()
        .chain((scenarios.contains(&Scenario::Agent) || scenarios.contains(&Scenario::Access)).then(|| args.agent()));
    if let Some(missing) = programs.find(|program| !program.is_file()) {
        eprintln!("error: there is no {}. Build it, or give its absolute path.", missing.display());
        return ExitCode::FAILURE;
    }
    let failed: Vec<_> =
        scenarios.iter().filter(|scenario| !scenario.run_in_subprocess()).map(|it| it.name()).collect();
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: these scenarios failed: {}", failed.join(", "));
    ExitCode::FAILURE
}
