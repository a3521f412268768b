//! The `keelson` command: flags, output and signals. The work is done by the crates under `pkg/`.

mod cli;
mod description;
mod documents;
mod drain;
mod explain;
mod handback;
mod hub;
mod init;
mod interpret;
mod manager;
mod manifests;
mod members;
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
mod ui;
mod up;
mod withdraw;
mod wrap;

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use keelson_cli::{logging, output};

/// It returns freed memory to the system within seconds, where glibc's keeps the peak for good.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// The other names that the image gives this program, and the subcommand that each stands for.
const ALIASES: [(&str, &str); 3] =
    [("karmada-controller-manager", "manager"), ("karmada-agent", "agent"), ("keelson-agent", "agent")];

fn main() -> std::process::ExitCode {
    keelson_cli::program::main_with(arguments(), cli::run)
}

/// Where this program keeps what outlasts a run. `None` if the user has no home folder.
fn state_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let default_path = env::home_dir().map(|home| home.join(".local/state"));
    Some(chosen.into_iter().chain(default_path).find(|path| path.is_absolute())?.join("keelson"))
}

/// The command line, in the form that is parsed.
fn arguments() -> Vec<OsString> {
    with_command_first(without_alias(env::args_os().collect()))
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

/// Moves kubectl's global flags behind the subcommand. kubectl accepts them on either side, but here they belong to
/// each subcommand that has a use for them.
fn with_command_first(mut args: Vec<OsString>) -> Vec<OsString> {
    const MOVABLE: [&str; 4] = ["-n", "--namespace", "--context", "--kubeconfig"];
    let mut moved = Vec::new();
    let mut index = 1;
    while let Some(word) = args.get(index).and_then(|arg| arg.to_str()) {
        match word.split_once('=') {
            Some((flag, _)) if MOVABLE.contains(&flag) => moved.push(args.remove(index)),
            None if MOVABLE.contains(&word) && index + 1 < args.len() => moved.extend(args.drain(index..index + 2)),
            _ if word == "rollout" || word == "token" => index += 1,
            _ => break,
        }
    }
    let end = args.len().min(index + 1);
    args.splice(end..end, moved);
    args
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectls_flags_may_come_before_the_subcommand() {
        for (given, read) in [
            ("k -n shop status -A", "k status -n shop -A"),
            ("k --context=hub rollout -n rollout undo a/b", "k rollout undo --context=hub -n rollout a/b"),
            ("k plan -- --kubeconfig x", "k plan -- --kubeconfig x"),
            ("k -n", "k -n"),
        ] {
            assert_eq!(
                with_command_first(given.split(' ').map(Into::into).collect()),
                read.split(' ').collect::<Vec<_>>()
            );
        }
    }
}
