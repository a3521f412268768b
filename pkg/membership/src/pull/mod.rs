//! Adds a member in pull mode, in which an agent in the member connects to the hub, and removes it.
//!
//! ```text
//! token create  hub: cluster-info ▶ the bootstrappers' rights ▶ the token's Secret
//! register      hub: signed cluster-info ▶ pinned CA ▶ signing request    member: Secret ▶ account ▶ RBAC ▶ Deployment
//! unregister    hub: Cluster (and wait)                                   member: Deployment ▶ RBAC ▶ account ▶ Secret
//! ```

mod credential;
mod discovery;
mod installation;
mod register;
mod token;
mod token_secrets;
mod unregister;

pub use credential::{AgentKubeconfig, Credential, IssueError, KUBECONFIG_SECRET};
pub use discovery::{DiscoveryError, TokenDiscovery};
pub use register::{RegisterRequest, Registered, register};
pub use token::{InvalidToken, Token};
pub use token_secrets::{CreatedToken, TokenRequest, TokenSummary, create_token, delete_token, list_tokens};
pub use unregister::{UnregisterRequest, unregister};
