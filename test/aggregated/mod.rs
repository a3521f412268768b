//! The aggregated APIs, as users with few rights meet them.

mod proxy;
mod search;
mod tunnel;

use http::Request;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncReadExt;

use crate::harness::*;

/// A manager that serves the APIs, and a hub that leads to it until this is dropped.
struct Served<'a> {
    fleet: &'a Exclusive,
    port: u16,
    manifests: tempfile::NamedTempFile,
}

impl<'a> Served<'a> {
    fn start(fleet: &'a Exclusive) -> Self {
        let port = free_port();
        fleet.restart_manager(&[
            &format!("--api-bind-address=127.0.0.1:{port}"),
            "--enable-scheduler-estimator",
            "--scheduler-estimator-timeout=1m",
        ]);
        let printed = keelson(&["manifests", "api", "--host=127.0.0.1", &format!("--port={port}")]);
        let manifests = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&manifests, &printed.stdout).unwrap();
        let served = Self { fleet, port, manifests };
        served.kubectl("apply").succeeds();
        // A hub uses an APIService's CA a moment after it has stored it. No CRD has these resources.
        for (group, resource) in [
            ("cluster.karmada.io", "clusters/proxy"),
            ("search.karmada.io", "search"),
            ("tunnel.keelson.dev", "tunnels"),
        ] {
            eventually(&format!("the manager answers for {group}"), || {
                let discovery = fleet.hub.send(http::Method::GET, &format!("/apis/{group}/v1alpha1"), None);
                discovery.is_ok_and(|listed| listed.contains(&format!("\"{resource}\"")))
            });
        }
        served
    }

    fn kubectl(&self, verb: &str) -> Outcome {
        let mut kubectl = std::process::Command::new(self.fleet.kubectl_path());
        kubectl.env("KUBECACHEDIR", tempfile::tempdir().unwrap().path());
        Background::spawn(
            kubectl.args([verb, "--kubeconfig", self.fleet.hub.kubeconfig(), "-f"]).arg(self.manifests.path()),
        )
        .finish()
    }
}

impl Drop for Served<'_> {
    fn drop(&mut self) {
        self.kubectl("delete");
        // The hub goes back to its CRD by itself.
        let hub = &self.fleet.hub;
        eventually("the hub serves Clusters", || {
            hub.try_call(http::Method::GET, &path_of(&cluster("member1"))).is_ok()
        });
        self.fleet.stop_manager();
        for name in ["karmada-impersonator", "keelson-impersonator"] {
            for kind in ["ClusterRole", "ClusterRoleBinding"] {
                let role = object("rbac.authorization.k8s.io/v1", kind, "", name);
                BOTH.iter().for_each(|member| hub.delete(&work_of(&role, member)));
            }
        }
    }
}

fn through(cluster: &str, path: &str) -> String {
    format!("/apis/cluster.karmada.io/v1alpha1/clusters/{cluster}/proxy{path}")
}

fn proxy_right(clusters: &[&str]) -> Value {
    json!([rule("cluster.karmada.io", &["clusters/proxy"], &["*"]).with(json!({"resourceNames": clusters}))])
}

/// Reads a streamed answer until it has shown `text`. Returns false if it ends first.
fn shows(body: &mut hyper::body::Incoming, text: &str) -> bool {
    let mut seen = Vec::new();
    block_on(async {
        while let Some(Ok(frame)) =
            tokio::time::timeout(std::time::Duration::from_secs(90), body.frame()).await.unwrap()
        {
            seen.extend_from_slice(&frame.into_data().unwrap_or_default());
            if String::from_utf8_lossy(&seen).contains(text) {
                return true;
            }
        }
        false
    })
}

/// Watches over WebSocket, which is an upgrade as exec's is, until the stream has shown `text`.
fn watch_over_websocket(account: &Account, collection: &str, text: &str) {
    let request = Request::get(format!("{collection}?watch=true&resourceVersion=0"))
        .header("connection", "Upgrade")
        .header("upgrade", "websocket")
        .header("origin", "http://localhost")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==");
    let answer = account.open(request, &Value::Null);
    assert_eq!(answer.status(), 101);
    block_on(async {
        let mut socket = TokioIo::new(hyper::upgrade::on(answer).await.unwrap());
        let mut seen = Vec::new();
        while !String::from_utf8_lossy(&seen).contains(text) {
            assert_ne!(socket.read_buf(&mut seen).await.unwrap(), 0);
        }
    });
}

#[test]
fn the_guide_to_debugging_works_as_written() {
    let up = Up::shared();
    up.follow("debugging.md");
    up.sh("kubectl -n debug create deployment web --image=nginx --replicas=2").succeeds();
    // It follows pods that come later, and stops when its reader does.
    for member in BOTH {
        up.sh(&format!("keelson logs deploy/web -n debug -f | grep -m1 {member}")).shows(&[&["/web-", "(simulated)"]]);
    }
    up.sh("keelson top pods -n debug").shows(&[&["member1", "web-", "simulated"]]);
    up.fails("keelson exec deploy/web -n debug -- true", "runs no container");
    up.fails("keelson logs deploy/absent -n debug", "found no pod for deploy/absent");
    up.fails("keelson get pods -C absent", "not found");
    up.fails("echo mine > ~/mine; keelson kubeconfig ~/mine", "holds something else");
    up.sh("kubectl -n debug delete deployment web").succeeds();
}
