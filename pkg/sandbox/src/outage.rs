//! Stops and starts a member of a running sandbox, from another process.
//!
//! That process leaves its wish in the sandbox's folder, and the sandbox answers there once it has acted.

use std::{
    convert::Infallible,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::{Cluster, Error, Sandbox, error::IoContext, files, process::POLL_PERIOD, state};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);
const RUNNING: &str = "running";
const STOPPED: &str = "stopped";

/// The files with what is wanted of a member, and with what it is.
fn paths(folder: &Path, member: &str) -> [PathBuf; 2] {
    ["wanted", "actual"].map(|suffix| folder.join(state::MEMBER_STATES).join(format!("{member}.{suffix}")))
}

/// Returns once the member's API server has stopped, or is ready again.
pub async fn set_running(folder: &Path, member: &str, is_running: bool) -> Result<(), Error> {
    let [wanted, actual] = paths(folder, member);
    if !state::is_in_use(folder)? {
        return Err(Error::NotRunning(folder.into()));
    }
    if !actual.exists() {
        return Err(Error::NoSuchMember(member.into()));
    }
    let word = if is_running { RUNNING } else { STOPPED };
    files::write_private(&wanted, word)?;
    let started = Instant::now();
    while fs::read_to_string(&actual).cannot("read", &actual)? != word {
        if started.elapsed() > ANSWER_TIMEOUT || !state::is_in_use(folder)? {
            return Err(Error::NotRunning(folder.into()));
        }
        tokio::time::sleep(POLL_PERIOD).await;
    }
    Ok(())
}

impl Sandbox {
    /// Carries out what [`set_running`] asks for. It returns only if that fails.
    pub async fn serve_outages(&self) -> Error {
        let members = self.members().iter().map(|member| Box::pin(self.serve_member(member)));
        let (Err(error), ..) = futures::future::select_all(members).await;
        error
    }

    async fn serve_member(&self, member: &Cluster) -> Result<Infallible, Error> {
        let [wanted, actual] = paths(self.folder(), member.name());
        let mut is_running = true;
        loop {
            files::write_private(&actual, if is_running { RUNNING } else { STOPPED })?;
            while fs::read_to_string(&wanted).map_or(true, |word| word != STOPPED) == is_running {
                tokio::time::sleep(POLL_PERIOD).await;
            }
            is_running = !is_running;
            if is_running {
                member.start_api_server().await?;
            } else {
                member.stop_api_server();
            }
        }
    }
}
