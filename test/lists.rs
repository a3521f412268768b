//! Lists that have many pages, bad items, or a server that has gone back in time.

use k8s_openapi::api::core::v1::ConfigMap;
use keelson_runtime::{
    Key, Object,
    api::{Api, Detail, Resource},
    cache::{CacheOptions, Indexed, Informer, Selection, typed, unindexed},
    client::{Connection, Fence},
    kubeconfig, server,
};

use crate::harness::*;

fn connect(path: &str) -> Connection {
    block_on(async {
        Connection::new(&kubeconfig::read(Some(path.as_ref()), None).await.unwrap(), None, Fence::open()).unwrap()
    })
}

#[test]
fn a_command_sees_every_item_of_every_page_even_if_one_cannot_be_decoded() {
    let fleet = Fleet::shared();
    let ns = &*fleet.ns;
    let connection = connect(fleet.m1.kubeconfig());
    let resource = Resource::new("apps/v1".into(), "ControllerRevision".into(), "controllerrevisions".into());
    let api = Api::new(&connection, resource.clone());
    let deep = (0..200).fold(json!({}), |inner, _| json!({"a": inner}));
    for number in 0..260 {
        let data = if number == 7 { deep.clone() } else { json!({}) };
        let revision = object("apps/v1", "ControllerRevision", ns, &format!("r{number}"));
        block_on(api.create(ns, &revision.with(json!({"revision": 1, "data": data})))).unwrap();
    }

    let member = server::Server::new("member1", connection);
    let read = |item: &[u8]| Object::read(item, &resource).ok();
    let items = block_on(member.objects::<Value>(&resource, ns).list_raw(&Default::default(), Detail::Whole, read));
    let items = items.unwrap();
    let undecodable = items.iter().filter(|item| item.parse::<Value>().is_err());
    assert_eq!(undecodable.map(|item| item.key().name()).collect::<Vec<_>>(), ["r7"]);
    assert_eq!(items.len(), 260);
}

#[test]
fn a_cache_follows_a_server_that_has_gone_back_in_time() {
    let fleet = Fleet::shared();
    let member = &fleet.m1;
    let ns = &*fleet.ns;
    for (name, options) in [("streaming", CacheOptions::LARGE), ("watcher", CacheOptions::SMALL)] {
        let relay = Relay::to(member, &WriteInterceptor::default());
        let api = Api::of::<ConfigMap>(&connect(relay.kubeconfig()));
        let selection = Selection { namespace: Some(ns.into()), ..Selection::default() };
        let cache = block_on(async {
            Informer::<Value>::start(api, &selection, options, typed, unindexed).synced(|_| {}).await
        });
        let shows = |stored: &Value| cache.get(&Key::new(ns, name)).is_some_and(|it| it["data"] == stored["data"]);
        let before = member.create(&config_map(ns, name));
        let after = member.patch(&before, edition(2));
        eventually("the edit is cached", || shows(&after));

        relay.restore(&before.version());
        eventually("the edit is forgotten", || shows(&before));
    }
}
