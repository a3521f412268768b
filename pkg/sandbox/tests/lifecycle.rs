//! Starts, uses and restarts a sandbox, on real servers. This is a single test because starting them takes most of the
//! time.
#![cfg(test)]

use std::{net::TcpStream, os::unix::fs::PermissionsExt, time::Duration};

use k8s_openapi::api::{apps::v1::Deployment, batch::v1::Job, core::v1::Pod};
use keelson_sandbox::{Cluster, Error, Options, Sandbox};
use kube::{Api, api::ListParams, config::Kubeconfig};
use serde_json::{Value, from_value, json};

async fn eventually(what: &str, holds: impl AsyncFn() -> Option<bool>) {
    let poll = async {
        while holds().await != Some(true) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(180), poll).await.unwrap_or_else(|_| panic!("never happened: {what}"));
}

fn template(restart_policy: &str) -> Value {
    let main = json!({"name": "main", "image": "none"});
    let init = json!({"name": "init", "image": "none"});
    let spec = json!({"restartPolicy": restart_policy, "containers": [main], "initContainers": [init]});
    json!({"metadata": {"labels": {"app": restart_policy}}, "spec": spec})
}

fn deployments(cluster: &Cluster) -> Api<Deployment> {
    Api::default_namespaced(cluster.client().unwrap())
}

async fn workloads_run_in(member: &Cluster) {
    let spec = json!({"replicas": 3, "selector": {"matchLabels": {"app": "Always"}}, "template": template("Always")});
    let web = from_value(json!({"metadata": {"name": "web"}, "spec": spec})).unwrap();
    let deployments = deployments(member);
    deployments.create(&Default::default(), &web).await.unwrap();
    eventually("the Deployment is available", async || {
        Some(deployments.get("web").await.ok()?.status?.available_replicas? == 3)
    })
    .await;

    let jobs = Api::<Job>::default_namespaced(member.client().unwrap());
    let job = from_value(json!({"metadata": {"name": "once"}, "spec": {"template": template("Never")}})).unwrap();
    jobs.create(&Default::default(), &job).await.unwrap();
    eventually("the Job completes", async || Some(jobs.get("once").await.ok()?.status?.completion_time.is_some()))
        .await;
}

async fn data_outlasts_an_outage_of(member: &Cluster) {
    member.freeze_api_server();
    assert!(tokio::time::timeout(Duration::from_millis(300), deployments(member).get("web")).await.is_err());
    member.thaw_api_server();
    deployments(member).get("web").await.unwrap();

    member.stop_api_server();
    deployments(member).get("web").await.unwrap_err();
    member.start_api_server().await.unwrap();
    deployments(member).get("web").await.unwrap();
}

#[tokio::test]
async fn a_sandbox_runs_workloads_and_keeps_them_for_its_next_start() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = Options::new(folder.path());
    options.members = 1;
    options.disposable = true;

    let sandbox = Sandbox::start(options.clone()).await.unwrap();
    assert!(matches!(Sandbox::start(options.clone()).await, Err(Error::InUse(_))));
    workloads_run_in(&sandbox.members()[0]).await;
    assert!(deployments(sandbox.hub()).get_opt("web").await.unwrap().is_none());
    data_outlasts_an_outage_of(&sandbox.members()[0]).await;
    sandbox.check().unwrap();

    let old_access = sandbox.members()[0].config().clone();
    sandbox.shutdown().await;
    TcpStream::connect(old_access.cluster_url.authority().unwrap().as_str()).unwrap_err();

    options.members = 2;
    let sandbox = Sandbox::start(options).await.unwrap();
    let kubeconfig = Kubeconfig::read_from(sandbox.kubeconfig()).unwrap();
    let contexts: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    assert_eq!((contexts, kubeconfig.current_context.as_deref()), (vec!["hub", "member1", "member2"], Some("hub")));
    assert_eq!(sandbox.kubeconfig().metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let client = kube::Client::try_from(old_access).unwrap();
    Api::<Deployment>::default_namespaced(client.clone()).delete("web", &Default::default()).await.unwrap();
    let pods = Api::<Pod>::default_namespaced(client);
    let of_web = ListParams::default().labels("app=Always");
    eventually("its pods are gone", async || Some(pods.list(&of_web).await.ok()?.items.is_empty())).await;
}
