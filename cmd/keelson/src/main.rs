//! The `keelson` command: flags, output and signals. The work is done by the crates under `pkg/`.

mod cli;
mod documents;
mod explain;
mod handback;
mod hub;
mod init;
mod interpret;
mod manager;
mod manifests;
mod membership;
mod operator;
mod plan;
mod promote;
mod register;
mod retire;
mod rollout;
mod screen;
mod status;
mod taint;
mod target;
mod token;
mod up;

use std::{ffi::OsString, path::Path};

use keelson_cli::{logging, output};

/// The other names that the image gives this program, and the subcommand that each stands for.
const ALIASES: [(&str, &str); 3] =
    [("karmada-controller-manager", "manager"), ("karmada-agent", "agent"), ("keelson-agent", "agent")];

fn main() -> std::process::ExitCode {
    keelson_cli::program::main_with(without_alias(std::env::args_os().collect()), cli::run)
}

fn without_alias(mut args: Vec<OsString>) -> Vec<OsString> {
    let name = args.first().and_then(|program| Path::new(program).file_name()?.to_str());
    if name == Some("kubectl-keelson") {
        args[0] = "kubectl keelson".into();
    } else if let Some((_, subcommand)) = ALIASES.iter().find(|(alias, _)| name == Some(alias)) {
        args[0] = "keelson".into();
        if !args.get(1).is_some_and(|first| first == "version" || first == "--version") {
            args.insert(1, subcommand.into());
        }
    }
    args
}
