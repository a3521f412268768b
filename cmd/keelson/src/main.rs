//! The `keelson` command: flags, output and signals. The work is done by the crates under `pkg/`.

mod cli;
mod flags;
mod logging;
mod manager;
mod membership;
mod output;
mod signals;
mod up;

fn main() -> std::process::ExitCode {
    cli::main()
}
