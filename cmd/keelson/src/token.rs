//! `keelson token`.

use anyhow::{Context, ensure};
use clap::Subcommand;
use keelson_cli::{
    flags::{GoDuration, List},
    output,
};
use keelson_core::cluster::registration::BOOTSTRAPPERS;
use keelson_membership::pull::{self, Token, TokenRequest};
use tokio_util::sync::CancellationToken;

use crate::hub;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a token, and prepare the hub for registrations
    Create(CreateArgs),
    /// List the hub's tokens, without their secrets
    List(hub::Args),
    /// Revoke tokens. The clusters that registered with them stay
    Delete(DeleteArgs),
}

// Tokens are taken as plain text and checked later, because clap would quote a mistyped one in its error.
#[derive(clap::Args)]
pub(crate) struct CreateArgs {
    /// The token to store [default: a random one]
    token: Option<String>,
    /// Print the whole `keelson register` command in place of the token
    #[arg(long)]
    print_register_command: bool,
    /// How long the token lasts; 0 is for ever
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(TokenRequest::DEFAULT_TTL))]
    ttl: GoDuration,
    /// What it may be used for; registering takes both
    #[arg(long, value_name = "LIST", default_value = TokenRequest::USAGES.join(","))]
    #[arg(value_parser = |text: &str| List::parse(text, usage))]
    usages: Vec<List<String>>,
    /// The groups that it belongs to
    #[arg(long, value_name = "LIST", default_value = BOOTSTRAPPERS)]
    #[arg(value_parser = |text: &str| List::parse(text, group))]
    groups: Vec<List<String>>,
    /// A note on what it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[command(flatten)]
    hub: hub::Args,
}

#[derive(clap::Args)]
pub(crate) struct DeleteArgs {
    /// Whole tokens, or their IDs
    #[arg(required = true, value_name = "TOKEN")]
    tokens: Vec<String>,
    #[command(flatten)]
    hub: hub::Args,
}

pub(crate) async fn run(command: Command, shutdown: CancellationToken) -> anyhow::Result<()> {
    let work = async {
        match command {
            Command::Create(args) => create(args).await,
            Command::List(hub) => list(&hub).await,
            Command::Delete(args) => delete(args).await,
        }
    };
    shutdown.run_until_cancelled(work).await.context("interrupted")?
}

async fn create(args: CreateArgs) -> anyhow::Result<()> {
    let mut request = TokenRequest::new(match args.token {
        Some(token) => token.parse()?,
        None => Token::generate().context("the system gives no random numbers")?,
    });
    request.ttl = args.ttl.0;
    request.usages = List::concat(&args.usages);
    request.groups = List::concat(&args.groups);
    request.description = args.description.unwrap_or_default();
    let created = pull::create_token(&args.hub.config().await?, &request).await?;
    created.warnings.iter().for_each(|warning| output::warning(warning));

    let token = request.token.reveal();
    if !args.print_register_command {
        return output::line(&token);
    }
    let endpoint = created.endpoint.trim_start_matches("https://");
    let pins = created.pins.join(",");
    output::line(&format!("keelson register {endpoint} --token {token} --discovery-token-ca-cert-hash {pins}"))
}

async fn list(hub: &hub::Args) -> anyhow::Result<()> {
    let mut rows = vec![["ID", "EXPIRES", "USAGES", "GROUPS", "DESCRIPTION"].map(String::from)];
    for token in pull::list_tokens(&hub.config().await?).await? {
        let expires = if token.expires.is_empty() { "never".into() } else { token.expires };
        let cells = [token.id, expires, token.usages.join(","), token.groups, token.description];
        rows.push(cells.map(|cell| cell.replace(char::is_control, " ")));
    }
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or_default();
    for row in &rows {
        let pad = |(column, cell): (usize, &String)| cell.clone() + &" ".repeat(width(column) + 3 - cell.len());
        output::line(row.iter().enumerate().map(pad).collect::<String>().trim_end())?;
    }
    Ok(())
}

async fn delete(args: DeleteArgs) -> anyhow::Result<()> {
    let ids: Vec<_> = args.tokens.iter().map(|token| Token::id_in(token)).collect::<Result<_, _>>()?;
    let hub = args.hub.config().await?;
    let mut unknown = Vec::new();
    for id in ids {
        if pull::delete_token(&hub, &id).await? {
            output::line(&format!("token {id} deleted"))?;
        } else {
            unknown.push(id);
        }
    }
    ensure!(unknown.is_empty(), "the hub has no token with the ID {}", unknown.join(" or "));
    Ok(())
}

fn usage(text: &str) -> Result<String, &'static str> {
    TokenRequest::USAGES.contains(&text).then(|| text.into()).ok_or("a usage is signing or authentication")
}

/// Accepts only the groups that an API server allows a bootstrap token to have.
fn group(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let rest = text.strip_prefix("system:bootstrappers:").filter(|rest| rest.len() <= 256 && rest.ends_with(is_plain));
    let is_valid = rest.is_some_and(|rest| rest.chars().all(|c| is_plain(c) || matches!(c, ':' | '-')));
    is_valid.then(|| text.into()).ok_or("a group is system:bootstrappers: and then lowercase letters, digits, : or -")
}
