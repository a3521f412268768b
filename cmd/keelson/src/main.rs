//! The `keelson` command: flags, output and signals. The work is done by the crates under `pkg/`.

mod cli;
mod documents;
mod handback;
mod hub;
mod init;
mod interpret;
mod manager;
mod manifests;
mod membership;
mod operator;
mod register;
mod retire;
mod taint;
mod token;
mod up;

use keelson_cli::{logging, output};

fn main() -> std::process::ExitCode {
    keelson_cli::program::main(cli::run)
}
