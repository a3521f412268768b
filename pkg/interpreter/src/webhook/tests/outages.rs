use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::time::{advance, pause, resume};

use super::{super::breaker::PROBE_INTERVAL, *};

/// Sockets need a running clock, so it is stopped only to be moved.
async fn skip_the_probe_interval() {
    pause();
    advance(PROBE_INTERVAL).await;
    resume();
}

#[tokio::test]
async fn a_server_that_comes_back_is_announced() {
    let hub = Hub::new();
    let mut server = Server::start("127.96.0.12:0", hub.authority.issue(SERVICE_NAME), as_widget).await;
    hub.point_at(&server);
    assert_eq!((hub.size().await, hub.take_changes()), (Ok(Some(6)), vec![true]));
    server.stop().await;
    let error = hub.size().await.unwrap_err();
    assert!(error.starts_with(&failure(&server, "cannot connect: Connection refused")), "{error}");
    skip_the_probe_interval().await;
    assert_eq!((hub.size().await, hub.take_changes()), (Err(error), vec![]));

    let _back = Server::start(&server.address.to_string(), hub.authority.issue(SERVICE_NAME), as_widget).await;
    skip_the_probe_interval().await;
    assert_eq!((hub.size().await, hub.size().await), (Ok(Some(6)), Ok(Some(6))));
    assert_eq!(hub.take_changes(), [true]);
}

#[tokio::test]
async fn a_thousand_objects_make_one_call_to_a_hanging_server() {
    let (hub, server) = Hub::served_by(|_| Reply::Hang).await;
    hub.configure("widgets", [hub.hook(server.address.port(), json!({"timeoutSeconds": 1}))]);
    let late = Err(failure(&server, "no answer within its timeout of 1 s"));
    let widgets: Vec<_> = (0..1000).map(|index| widget(&index.to_string())).collect();
    for (asked, connections) in [(&widgets[..2], 2), (&widgets[..], 3)] {
        let outcomes = futures::future::join_all(asked.iter().map(|widget| hub.size_of(widget))).await;
        assert!(outcomes.iter().all(|outcome| *outcome == late), "{outcomes:?}");
        assert_eq!(server.seen.lock().connections, connections);
        skip_the_probe_interval().await;
    }
}

#[tokio::test]
async fn an_object_that_crashes_the_server_holds_up_no_other() {
    let reply =
        |request: &Value| if request["name"] == "poison" { Reply::Raw(String::new()) } else { as_widget(request) };
    let (hub, _server) = Hub::served_by(reply).await;
    for _ in 0..3 {
        assert!(hub.size_of(&widget("poison")).await.is_err());
    }
    assert_eq!(hub.size().await, Ok(Some(6)));
}

#[tokio::test]
async fn a_connection_that_closes_as_it_is_reused_is_no_error() {
    let closes = AtomicBool::new(false);
    let reply =
        move |request: &Value| if closes.fetch_not(Relaxed) { Reply::Raw(String::new()) } else { as_widget(request) };
    let (hub, server) = Hub::served_by(reply).await;
    assert_eq!((hub.size().await, hub.size().await, server.calls()), (Ok(Some(6)), Ok(Some(6)), 3));
}
