//! What a fixture holds. The recorder creates these objects, and the test finds them again by the same names.

use crate::harness::*;

pub(crate) const NS: &str = "shop";

/// The recorder advances etcd to this revision before it starts Keelson. New servers are still below it, so a restore
/// can give every object the resourceVersion that it had.
pub(crate) const FIRST_REVISION: u64 = 2000;

/// Divided 2:3, with an override for `member1`. It depends on a ConfigMap and a ServiceAccount.
pub(crate) fn divided() -> Value {
    let account = json!({"template": {"spec": {"serviceAccountName": "web"}}});
    deployment(NS, "web", 5).with(mounting("settings")).with_spec(account)
}

pub(crate) fn dependencies() -> [Value; 2] {
    let account = object("v1", "ServiceAccount", NS, "web").with(json!({"secrets": [{"name": "web-key"}]}));
    [config_map(NS, "settings"), account]
}

/// A custom object that Lua scripts divide 1:2 by its size.
pub(crate) fn widget() -> Value {
    object("example.com/v1", "Widget", NS, "gear").with(size(6))
}

/// A Widget's size, as a patch or a pattern.
pub(crate) fn size(count: i32) -> Value {
    json!({"spec": {"size": count}})
}

/// In both members. Its policy has since misspelt `member2`, so the withdrawal from there is held.
pub(crate) fn held() -> Value {
    config_map(NS, "held")
}

/// In `member1`. Its Lazy policy has since named `member2` instead, which waits for the template's next edit.
pub(crate) fn lazy() -> Value {
    config_map(NS, "lazy")
}

/// In an open rollout from image 1.0 to 2.0. `member1` has passed, and `member2` waits for approval.
pub(crate) fn staged() -> Value {
    deployment(NS, "staged", 2)
}

/// The arguments of the agent's Deployment, which `keelson register` stored in the pull member.
pub(crate) fn agent_args(member: &Server) -> Vec<String> {
    let deployment = member.get(&object("apps/v1", "Deployment", "karmada-system", "karmada-agent"));
    let args = deployment["spec"]["template"]["spec"]["containers"][0]["args"].items();
    args.iter().map(|arg| arg.text().to_owned()).collect()
}

/// A server's URL, which differs from run to run.
pub(crate) fn url_of(server: &Server) -> String {
    server.cluster.config().cluster_url.to_string().trim_end_matches('/').into()
}

/// What a fixture has in place of [`url_of`].
pub(crate) fn placeholder_url(server: &Server) -> String {
    format!("https://{}.invalid", server.name())
}
