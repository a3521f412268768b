//! Loads a fixture into new API servers, as a restore of etcd would: with the same UIDs and resourceVersions.

use std::{fs, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::try_join_all;
use keelson_sandbox::Sandbox;

use super::{
    etcd::Etcd,
    scenario::{FIRST_REVISION, placeholder_url, url_of},
};
use crate::harness::*;

/// Replaces the servers' data with the fixture in `folder`, and restarts them.
pub(super) fn restore(sandbox: &Sandbox, servers: &[&Server], folder: &Path) {
    let mut objects = Vec::new();
    for &server in servers {
        for file in [format!("{}-crds.yaml", server.name()), format!("{}.yaml", server.name())] {
            let mut text = fs::read_to_string(folder.join(file)).unwrap();
            for addressed in servers {
                text = text.replace(&placeholder_url(addressed), &url_of(addressed));
            }
            for mut object in serde_saphyr::from_multiple::<Value>(&text).unwrap() {
                if object["kind"] == "Secret" {
                    fill_credentials(&mut object, server);
                }
                objects.push((server, object));
            }
        }
    }

    // The clusters share one etcd, so their resourceVersions form one sequence. Nothing else may write meanwhile.
    objects.sort_by_key(|(_, object)| revision_of(object));
    for server in servers {
        server.cluster.stop_api_server();
    }
    let mut etcd = Etcd::connect(sandbox);
    let mut current = 0;
    for (server, object) in &objects {
        let wanted = revision_of(object);
        if wanted > FIRST_REVISION && current < wanted - 1 {
            etcd.advance_to(wanted - 1);
        }
        // API servers write their built-in kinds as protobuf, but read JSON too.
        let stored = object.with(json!({"metadata": {"resourceVersion": null}}));
        current = etcd.put(&etcd_key(server, object), &stored.to_string());
        assert!(wanted <= FIRST_REVISION || current == wanted, "{} got revision {current}", path_of(object));
    }
    block_on(try_join_all(servers.iter().map(|server| server.cluster.start_api_server()))).unwrap();

    for (server, object) in &objects {
        assert_eq!(server.until_present(object).uid(), object.uid(), "{} was not restored", path_of(object));
    }
}

fn revision_of(object: &Value) -> u64 {
    object.version().parse().unwrap()
}

/// Where an API server keeps an object. The group is part of the key for custom kinds and for two built-in ones.
fn etcd_key(server: &Server, object: &Value) -> String {
    let collection = collection_of(object);
    let plural = collection.rsplit('/').next().unwrap();
    let group = object["apiVersion"].text().split_once('/').map_or("", |(group, _)| group);
    let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
    let resource = match plural {
        "services" => "services/specs".to_owned(),
        "customresourcedefinitions" | "apiservices" => format!("{group}/{plural}"),
        _ if is_custom => format!("{group}/{plural}"),
        _ => plural.to_owned(),
    };
    match object.namespace() {
        "" => format!("/{}/{resource}/{}", server.name(), object.name()),
        ns => format!("/{}/{resource}/{ns}/{}", server.name(), object.name()),
    }
}

/// A fixture's Secrets are blank. Every server of a sandbox has the same CA, and accepts the same token.
fn fill_credentials(secret: &mut Value, server: &Server) {
    let kubeconfig = kubeconfig_of(server);
    let token = json!(BASE64_STANDARD.encode(kubeconfig["users"][0]["user"]["token"].text()));
    let authority = &kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"];
    let namespace = json!(BASE64_STANDARD.encode(secret.namespace()));
    for (key, value) in [("token", &token), ("ca.crt", authority), ("caBundle", authority), ("namespace", &namespace)] {
        if let Some(blank) = secret["data"].get_mut(key) {
            *blank = value.clone();
        }
    }
}

pub(super) fn kubeconfig_of(server: &Server) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(server.kubeconfig()).unwrap()).unwrap()
}
