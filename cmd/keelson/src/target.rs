//! Which objects a command is about, in kubectl's terms.

use anyhow::{Context, bail};
use keelson_cli::{flags, output};
use keelson_core::object::ObjectId;
use keelson_inspect::{Reader, Settings};
use keelson_runtime::client::{Connection, Fence};

use crate::hub;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) hub: hub::Args,
    /// The namespace [default: the context's, else default]
    #[arg(short, long, value_name = "NAME", value_parser = flags::namespace)]
    pub(crate) namespace: Option<String>,
}

/// A hub that has answered, and the namespace that the flags or the kubeconfig's context name.
pub(crate) struct Session {
    pub(crate) hub: Reader,
    pub(crate) namespace: String,
    pub(crate) config: kube::Config,
}

impl Args {
    pub(crate) async fn open(&self) -> anyhow::Result<Session> {
        let session = Session::open(&self.hub).await?;
        Ok(Session { namespace: self.namespace.clone().unwrap_or(session.namespace), ..session })
    }
}

impl Session {
    pub(crate) async fn open(hub: &hub::Args) -> anyhow::Result<Self> {
        let config = hub.config().await?;
        let connection = Connection::new(&config, None, Fence::open()).context("cannot make a client for the hub")?;
        Ok(Self { hub: Reader::new("the hub", connection).await?, namespace: config.default_namespace.clone(), config })
    }

    pub(crate) fn identify(&self, words: &[String]) -> anyhow::Result<ObjectId> {
        let (kind, name) = kind_and_name(words)?;
        Ok(self.hub.identify(kind, &self.namespace, name)?)
    }

    /// Warns of the objects that the command has had to do without.
    pub(crate) fn warn_of_unreadable(&self) {
        self.hub.take_unreadable().iter().for_each(|unreadable| output::warning(unreadable));
    }

    /// The manager's settings, or the defaults if the hub doesn't show them.
    pub(crate) async fn settings(&self) -> anyhow::Result<Settings> {
        Ok(self.hub.settings().await?.unwrap_or_else(|| {
            output::note("no Keelson manager's settings can be read on this hub, so the defaults are assumed");
            Settings::default()
        }))
    }
}

/// Parses `KIND/NAME` or `KIND NAME`.
pub(crate) fn kind_and_name(words: &[String]) -> anyhow::Result<(&str, &str)> {
    let parts: Vec<_> = words.iter().flat_map(|word| word.split('/')).collect();
    match parts[..] {
        [kind, name] if !kind.is_empty() && !["", ".", ".."].contains(&name) => Ok((kind, name)),
        _ => bail!("expected KIND/NAME, such as deployment/web, and not {:?}", words.join(" ")),
    }
}

/// The object's name as kubectl prints it, such as `deployment/web`.
pub(crate) fn short_name(id: &ObjectId) -> String {
    format!("{}/{}", id.gvk.kind.to_lowercase(), id.name)
}
