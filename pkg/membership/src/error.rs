use std::time::Duration;

use keelson_runtime::server::{ConnectError, RequestError};

use crate::pull::{DiscoveryError, IssueError};

/// Each variant displays as one whole line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Precondition(#[from] PreconditionError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(
        "the member issued no token for {account} within {waited:?}; check that its kube-controller-manager runs the \
         serviceaccount-token controller, then join again"
    )]
    NoToken { account: String, waited: Duration },
    #[error("{object} in {server} is still being deleted after {waited:?}; try again once it is gone")]
    StillTerminating { server: String, object: String, waited: Duration },
    #[error(
        "Cluster {name} is still being deleted after {waited:?}; check that the manager runs and try again, or pass \
         --force to abandon what is left in the member"
    )]
    ClusterStillTerminating { name: String, waited: Duration },
    #[error("Cluster {name} is held by finalizers of other programs: {finalizers:?}")]
    HeldByFinalizers { name: String, finalizers: Vec<String> },
    #[error("{name} has left the hub, but its credentials may remain in the member, so unjoin again later: {source}")]
    MemberNotCleaned { name: String, source: Box<Error> },
    #[error("cannot use the hub at {url}: {source}")]
    Discovery { url: String, source: DiscoveryError },
    #[error(transparent)]
    Issue(#[from] IssueError),
    #[error("the hub issued a certificate but gave it no rights, as Karmada's manager does; use `karmadactl register`")]
    NoRights,
}

/// Why a command stopped before it wrote anything.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PreconditionError {
    #[error("the hub at {url} has no Cluster API; check the kubeconfig and context, or start `keelson manager` first")]
    NoClusterApi { url: String },
    #[error("this cluster has already joined as {name}; unjoin it first to give it another name")]
    AlreadyJoined { name: String },
    #[error("the name {name} belongs to a different cluster; choose another name, or unjoin that cluster first")]
    NameTaken { name: String },
    #[error("the name {name} is reserved for the account that impersonates users; choose another")]
    ReservedName { name: String },
    #[error("Cluster {name} is being deleted; let `keelson unjoin {name}` finish, then join again")]
    ClusterTerminating { name: String },
    #[error("Cluster {name} is in Pull mode, which takes register and unregister, not join and unjoin")]
    PullMode { name: String },
    #[error("Cluster {name} is in Push mode; remove it with `keelson unjoin`")]
    PushMode { name: String },
    #[error("Cluster {name} keeps its credentials in another namespace; pass --cluster-namespace={namespace}")]
    OtherNamespace { name: String, namespace: String },
    #[error("the hub's Secret {secret} is used for something else; choose another cluster name or --cluster-namespace")]
    SecretTaken { secret: String },
    #[error("the cluster at {url} is not {name}; check --cluster-kubeconfig and --cluster-context")]
    WrongMember { name: String, url: String },
    #[error("the agent in the member's namespace {namespace} serves another hub or name; check --namespace")]
    OtherAgent { namespace: String },
    #[error("the hub's kubeconfig names no certificate authority, so there is none to publish for members to trust")]
    NoAuthority,
    #[error("the hub already has a token with the ID {id}")]
    TokenExists { id: String },
}
