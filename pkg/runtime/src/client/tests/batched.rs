use super::*;

impl Connection {
    /// A connection whose reads are batched for as long as the task runs.
    pub(crate) async fn under_load(config: &Config) -> (Self, AbortOnDropHandle<()>) {
        let (batching, load) = batching::tests::under_load().await;
        (Self::open(config, HeaderMap::new(), None, Some(batching), Fence::open()).unwrap(), load)
    }
}

#[tokio::test]
async fn a_batched_connection_shakes_hands_answers_and_is_replaced_after_a_goaway() {
    let key = KeyPair::generate().unwrap();
    let certificate = for_loopback().self_signed(&key).unwrap();
    let reactions = &[Reaction::Answer, Reaction::Answer, Reaction::GoAwayBefore, Reaction::Answer];
    let peer = Peer::start(certificate.der(), &key, reactions).await;
    let (connection, _load) = Connection::under_load(&peer.config).await;
    for _ in 0..10 {
        let answer = connection.send(Request::post("/").body(Bytes::new()).unwrap()).await.unwrap();
        assert_eq!(answer.status(), StatusCode::OK);
    }
    assert_eq!(peer.requests.load(Ordering::Relaxed), 11);
}
