use super::{Reaction::*, *};

#[tokio::test]
async fn a_write_is_sent_again_only_if_the_server_has_not_taken_it() {
    let key = KeyPair::generate().unwrap();
    let certificate = for_loopback().self_signed(&key).unwrap();
    let cases: [(&[Reaction], bool, usize); 4] = [
        (&[GoAwayBefore, GoAwayBefore, Answer], true, 3),
        (&[RefuseStream, Answer], true, 2),
        (&[GoAwayAfter, Answer], false, 1),
        (&[GoAwayBefore], false, 1 + RESENDS as usize),
    ];
    for (reactions, succeeds, requests) in cases {
        let peer = Peer::start(certificate.der(), &key, reactions).await;
        let outcome = peer.post().await;
        let sent = peer.requests.load(Ordering::Relaxed);
        assert_eq!((outcome.is_ok(), sent), (succeeds, requests), "{reactions:?}: {outcome:?}");
    }
}
