//! Search across members, of which some are not to be read, hang, or never stop.

use std::{
    io::{Read, Write},
    net::TcpListener,
    thread,
};

use super::*;

fn origins(answer: &Answer) -> Vec<String> {
    let items = answer.body["items"].items().iter().filter(|item| item.name() != "kube-root-ca.crt");
    items
        .map(|item| format!("{}/{}", item.annotation("resource.karmada.io/cached-from-cluster").text(), item.name()))
        .collect()
}

/// A member whose list of ConfigMaps has no end. Returns its address. It forbids reading its cluster ID, so it is taken
/// for whichever member the address is given to, and turns Ready.
fn endless_member() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            thread::spawn(move || {
                let mut request = [0; 8192];
                let length = socket.read(&mut request)?;
                let request = String::from_utf8_lossy(&request[..length]);
                let headers = "connection: close\r\ncontent-type: application/json\r\n\r\n";
                if request.contains("/readyz") {
                    return write!(socket, "HTTP/1.1 200 OK\r\n{headers}ok");
                }
                if !request.contains("/configmaps") {
                    return write!(socket, "HTTP/1.1 403 Forbidden\r\n{headers}");
                }
                write!(socket, "HTTP/1.1 200 OK\r\n{headers}")?;
                socket.write_all(br#"{"items":[{"data":""#)?;
                loop {
                    socket.write_all(&[b'x'; 1 << 16])?;
                }
            });
        }
    });
    url
}

#[test]
fn a_search_shows_what_its_caller_may_read_and_names_every_member_that_is_left_out() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let _served = Served::start(&fleet);
    let registry = object("search.karmada.io/v1alpha1", "ResourceRegistry", "", ns).with_spec(json!({
        "targetCluster": {},
        "resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap"}],
        "backendStore": {"openSearch": {"addresses": ["https://127.0.0.1:1"], "secretRef": {"namespace": ns, "name": "a"}}},
    }));
    hub.create(&registry);
    hub.until_condition_says(&registry, "Accepted", "False", &["OpenSearch"]);
    for (member, name) in [(m1, "a"), (m1, "b"), (m2, "a")] {
        member.create(&config_map(ns, name));
    }
    let maps = collection_of(&config_map(ns, ""));
    let cache = format!("/apis/search.karmada.io/v1alpha1/search/cache{maps}");
    let proxy = format!("/apis/search.karmada.io/v1alpha1/proxying/karmada/proxy{maps}");

    let ada = Account::new(&fleet, "ada");
    ada.get(&cache).is_refusal(403, "search.karmada.io");
    ada.grant(hub, "", json!([rule("search.karmada.io", &["*"], &["get"])]));
    let read = json!([rule("", &["configmaps"], &["get", "list", "watch"])]);
    ada.grant(m1, ns, read.clone());
    let partial = ada.until_answered(&cache, 200);
    assert_eq!(origins(&partial), ["member1/a", "member1/b"]);
    assert!(partial.warnings.contains("cluster member2 is left out"), "{partial:?}");
    ada.get("/apis/search.karmada.io/v1alpha1/search/cache/api/v1/configmaps").is_refusal(403, "left out");
    ada.grant(m2, ns, read);
    eventually("she may read both", || {
        let answer = ada.get(&proxy);
        origins(&answer).len() == 3 && answer.warnings.is_empty()
    });

    let mut pages = vec![ada.get(&format!("{proxy}?limit=2"))];
    while let Some(token) = pages.last().unwrap().body["metadata"]["continue"].as_str() {
        pages.push(ada.get(&format!("{proxy}?limit=2&continue={token}")));
    }
    assert!(pages.iter().all(|page| page.body["items"].items().len() <= 2));
    assert_eq!(pages.iter().flat_map(origins).collect::<Vec<_>>(), ["member1/a", "member1/b", "member2/a"]);
    ada.get(&format!("{proxy}?limit=2&continue=nonsense")).is_refusal(400, "continue");

    let version = pages[0].body["metadata"]["resourceVersion"].text();
    m2.create(&config_map(ns, "late"));
    let mut watch =
        ada.open(Request::get(format!("{proxy}?watch=true&resourceVersion={version}")), &Value::Null).into_body();
    assert!(shows(&mut watch, r#""name":"late""#));

    m2.cluster.freeze_api_server();
    let hung = ada.get(&cache);
    hub.until_condition(&cluster("member2"), "Ready", "False");
    assert_eq!(origins(&hung), ["member1/a", "member1/b"]);
    assert!(hung.warnings.contains("cluster member2 is left out"), "{hung:?}");
    eventually("the member is left out as not Ready", || ada.get(&cache).warnings.contains("it is not Ready"));

    hub.patch(&cluster("member2"), json!({"spec": {"apiEndpoint": endless_member()}}));
    eventually("the endless member is cut off", || {
        let answer = ada.get(&cache);
        answer.warnings.contains("member2")
            && answer.warnings.contains("more than 8 MiB")
            && origins(&answer).len() == 2
    });
    hub.delete(&registry);
}
