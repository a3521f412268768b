//! Writes the objects of a recording to YAML files, without credentials or the addresses of its servers.

use std::{collections::BTreeSet, fs, path::Path};

use http::Method;

use crate::{
    harness::*,
    scenario::{FIRST_REVISION, placeholder_url, url_of},
};

/// Kubernetes deletes these after an hour, so no hub can rely on them.
const EXPIRING_KINDS: [&str; 2] = ["Event", "CertificateSigningRequest"];
/// These are long and machine-written, so each takes one line.
const ONE_LINE_FIELDS: [&str; 3] = ["/metadata/managedFields", "/status/apiEnablements", "/spec/versions"];

/// Writes `<cluster>.yaml` and `<cluster>-crds.yaml` for each server.
pub(crate) fn write(servers: &[&Server], folder: &Path) {
    for server in servers {
        let mut crds = String::new();
        let mut others = String::new();
        for mut object in every_object(server).into_iter().filter(belongs_in_fixture) {
            if object["kind"] == "Secret" {
                blank_values(&mut object);
            }
            let mut document = format!("---\n{}", to_yaml(&object));
            for addressed in servers {
                document = document.replace(&url_of(addressed), &placeholder_url(addressed));
            }
            if object["kind"] == "CustomResourceDefinition" {
                crds += &document;
            } else {
                others += &document;
            }
        }
        fs::write(folder.join(format!("{}-crds.yaml", server.name())), crds).unwrap();
        fs::write(folder.join(format!("{}.yaml", server.name())), others).unwrap();
    }
}

/// Goes by discovery, so that a kind which a later release starts to store is recorded too.
fn every_object(server: &Server) -> Vec<Value> {
    let groups = server.call(Method::GET, "/apis", None);
    let mut paths = vec!["/api/v1".to_owned()];
    for group in groups["groups"].items() {
        // The preferred version comes first, but need not have every kind: it lacks Work, for one.
        for version in group["versions"].items() {
            paths.push(format!("/apis/{}", version["groupVersion"].text()));
        }
    }
    let mut objects = Vec::new();
    for path in paths {
        let api = server.call(Method::GET, &path, None);
        let stored = api["resources"].items().iter().filter(|resource| resource["storageVersionHash"].is_string());
        for resource in stored {
            let list = server.call(Method::GET, &format!("{path}/{}", resource["name"].text()), None);
            let type_fields = json!({"apiVersion": api["groupVersion"], "kind": resource["kind"]});
            objects.extend(list["items"].items().iter().map(|item| item.with(type_fields.clone())));
        }
    }
    let mut uids = BTreeSet::new();
    objects.retain(|object| uids.insert(object.uid()));
    objects.sort_by_key(path_of);
    objects
}

fn belongs_in_fixture(object: &Value) -> bool {
    // This namespace's UID is the cluster's ID.
    if object["kind"] == "Namespace" && object.name() == "kube-system" {
        return true;
    }
    let is_from_start_up = object.version().parse::<u64>().unwrap() <= FIRST_REVISION;
    // The server's own Leases and certificates, the bootstrap token and `cluster-info` are in these two.
    let is_tied_to_server = matches!(object.namespace(), "kube-system" | "kube-public");
    !is_from_start_up && !is_tied_to_server && !EXPIRING_KINDS.contains(&object["kind"].text())
}

fn blank_values(secret: &mut Value) {
    for value in secret["data"].as_object_mut().into_iter().flat_map(|data| data.values_mut()) {
        *value = json!("");
    }
}

fn to_yaml(object: &Value) -> String {
    let mut shortened = object.clone();
    let mut lines = Vec::new();
    for (index, pointer) in ONE_LINE_FIELDS.into_iter().enumerate() {
        if let Some(field) = shortened.pointer_mut(pointer) {
            let marker = format!("ONE_LINE_FIELD_{index}");
            let line = std::mem::replace(field, json!(marker)).to_string();
            lines.push((marker, line));
        }
    }
    let mut text = serde_saphyr::to_string(&shortened).unwrap();
    for (marker, line) in lines {
        text = text.replace(&marker, &line);
    }
    assert_eq!(&serde_saphyr::from_str::<Value>(&text).unwrap(), object, "YAML changes the object");
    text
}
