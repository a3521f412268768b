//! Exec credential plugins, which print an `ExecCredential` of `client.authentication.k8s.io`.

use std::{
    cmp::Reverse,
    future::pending,
    io::{self, IsTerminal, Write},
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::{Duration, SystemTime},
};

use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, Command},
    time::timeout,
};

use super::{AuthError, Credential, CredentialError, credential::bearer, source::text};
use crate::client::tls::ClientIdentity;

/// Long enough for a login in a browser. A plugin that has the terminal has no limit.
const TIME_LIMIT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const MAX_MESSAGE_CHARS: usize = 400;
/// A plugin that prints something and then stays silent for this long is taken to be waiting for its user.
const PROMPT_DELAY: Duration = Duration::from_secs(2);
/// A browser that a plugin has started may keep its standard error open.
const LAST_MESSAGE_DELAY: Duration = Duration::from_millis(100);
/// Masking a shorter argument would garble every message.
const SHORTEST_SECRET: usize = 4;

/// Each variant continues a sentence that starts with the plugin's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PluginError {
    #[error("has no command")]
    NoCommand,
    #[error("was not found{}", after_colon(.install_hint))]
    NotFound { install_hint: String },
    #[error("can't be run: {0}")]
    Io(Arc<io::Error>),
    #[error("has interactiveMode Always, but the standard input is not a terminal")]
    NeedsTerminal,
    #[error("did not end within {} s", TIME_LIMIT.as_secs())]
    Timeout,
    #[error("failed ({status}){}", after_colon(.message))]
    Failed { status: ExitStatus, message: String },
    /// Holds nothing of the output, which may have a token in it.
    #[error("did not print an ExecCredential in JSON")]
    Malformed,
    #[error("returned neither a token nor a client certificate")]
    NoCredential,
    #[error("returned an expirationTimestamp that is no RFC 3339 time")]
    BadExpiry,
    #[error("returned a credential that can't be used: {0}")]
    Unusable(CredentialError),
}

fn after_colon(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(": {text}") }
}

impl From<io::Error> for PluginError {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Option<ExecStatus>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecStatus {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

pub(super) struct Plugin {
    command: String,
    config: ExecConfig,
}

impl Plugin {
    pub(super) fn new(config: &ExecConfig) -> Result<Self, AuthError> {
        let plugin = Self { command: config.command.clone().unwrap_or_default(), config: config.clone() };
        if plugin.command.is_empty() { Err(plugin.error(PluginError::NoCommand)) } else { Ok(plugin) }
    }

    pub(super) async fn run(&self) -> Result<Credential, AuthError> {
        let output = self.output().await.map_err(|problem| self.error(problem))?;
        read_credential(&output).map_err(|problem| self.error(problem))
    }

    fn error(&self, problem: PluginError) -> AuthError {
        AuthError::Plugin { command: self.command.clone(), problem: Box::new(problem) }
    }

    async fn output(&self) -> Result<Vec<u8>, PluginError> {
        let is_interactive = match (&self.config.interactive_mode, io::stdin().is_terminal()) {
            (Some(ExecInteractiveMode::Never), _) => false,
            (Some(ExecInteractiveMode::Always), false) => return Err(PluginError::NeedsTerminal),
            (_, has_terminal) => has_terminal,
        };
        let child = self.command(is_interactive).spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                PluginError::NotFound { install_hint: one_line(text(&self.config.install_hint).unwrap_or_default()) }
            }
            _ => error.into(),
        })?;
        if is_interactive {
            return self.wait_for(child).await;
        }
        timeout(TIME_LIMIT, self.wait_for(child)).await.map_err(|_| PluginError::Timeout)?
    }

    fn command(&self, is_interactive: bool) -> Command {
        let mut info = json!({
            "apiVersion": self.config.api_version,
            "kind": "ExecCredential",
            "spec": {"interactive": is_interactive},
        });
        if self.config.provide_cluster_info {
            info["spec"]["cluster"] = json!(self.config.cluster);
        }
        let mut command = Command::new(&self.command);
        command.args(self.config.args.iter().flatten());
        command.envs(self.variables());
        command.env("KUBERNETES_EXEC_INFO", info.to_string());
        for name in self.config.drop_env.iter().flatten() {
            command.env_remove(name);
        }
        let has_user = is_interactive && io::stderr().is_terminal();
        command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() });
        command.stderr(if has_user { Stdio::inherit() } else { Stdio::piped() });
        command.stdout(Stdio::piped()).kill_on_drop(true);
        command
    }

    fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.config.env.iter().flatten();
        entries.filter_map(|entry| Some((entry.get("name")?.as_str(), entry.get("value").map_or("", String::as_str))))
    }

    async fn wait_for(&self, mut child: Child) -> Result<Vec<u8>, PluginError> {
        let stdout = child.stdout.take();
        let mut stderr = child.stderr.take();
        let mut output = Vec::new();
        let mut messages = Vec::new();
        let ended = async {
            if let Some(stdout) = stdout {
                stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await?;
            }
            child.wait().await
        };
        let listening = async {
            self.read_messages(&mut stderr, &mut messages).await;
            pending().await
        };
        let status = tokio::select! { status = ended => status?, never = listening => return never };
        if status.success() {
            return Ok(output);
        }
        let _ = timeout(LAST_MESSAGE_DELAY, self.read_messages(&mut stderr, &mut messages)).await;
        Err(PluginError::Failed { status, message: one_line(&self.masked(&messages)) })
    }

    /// Collects the standard error to its end. A prompt, such as a device code, is shown while the plugin waits.
    async fn read_messages(&self, stderr: &mut Option<ChildStderr>, messages: &mut Vec<u8>) {
        let Some(stderr) = stderr else { return };
        let mut chunk = vec![0; 4096];
        let mut shown = messages.len();
        loop {
            match timeout(PROMPT_DELAY, stderr.read(&mut chunk)).await {
                Ok(Ok(0) | Err(_)) => return,
                Ok(Ok(_)) if messages.len() as u64 > MAX_OUTPUT_BYTES => {}
                Ok(Ok(length)) => messages.extend_from_slice(&chunk[..length]),
                Err(_) => {
                    let _ = io::stderr().write_all(self.masked(&messages[shown..]).as_bytes());
                    shown = messages.len();
                }
            }
        }
    }

    /// Hides the plugin's arguments and variables, which it may print in a usage message or a trace. The names of flags
    /// stay.
    fn masked(&self, messages: &[u8]) -> String {
        let arguments = self.config.args.iter().flatten().flat_map(|argument| {
            let is_flag = argument.starts_with("--");
            let whole = if is_flag { "" } else { argument.as_str() };
            [whole, argument.split_once('=').map_or("", |(_, value)| value)]
        });
        let mut secrets: Vec<_> = arguments.chain(self.variables().map(|(_, value)| value)).collect();
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        let text = String::from_utf8_lossy(messages).into_owned();
        secrets.into_iter().fold(text, |text, secret| text.replace(secret, "***"))
    }
}

/// Keeps the end of a long text, which is where a program says why it failed.
fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    match line.char_indices().nth_back(MAX_MESSAGE_CHARS) {
        Some((start, _)) => format!("...{}", &line[start..]),
        None => line,
    }
}

fn read_credential(output: &[u8]) -> Result<Credential, PluginError> {
    let printed: ExecCredential = serde_json::from_slice(output).map_err(|_| PluginError::Malformed)?;
    let status = printed.status.unwrap_or_default();
    let authorization = text(&status.token).map(bearer).transpose().map_err(PluginError::Unusable)?;
    let identity = match (text(&status.client_certificate_data), text(&status.client_key_data)) {
        (Some(chain), Some(key)) => {
            let identity = ClientIdentity::from_pem(chain.as_bytes(), key.as_bytes());
            Some(identity.map_err(|error| PluginError::Unusable(error.into()))?)
        }
        (None, None) if authorization.is_some() => None,
        (None, None) => return Err(PluginError::NoCredential),
        _ => return Err(PluginError::Unusable(CredentialError::IncompleteIdentity)),
    };
    let expiry = text(&status.expiration_timestamp).map(str::parse::<Timestamp>).transpose();
    let expiry = expiry.map_err(|_| PluginError::BadExpiry)?;
    // Go prints a time that was never set as the year 1.
    let expiry = expiry.filter(|expiry| *expiry >= Timestamp::UNIX_EPOCH).map(SystemTime::from);
    Ok(Credential { authorization, identity, ..Credential::default() }.expiring_at(expiry))
}
