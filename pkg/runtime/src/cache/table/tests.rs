use super::*;

type Log = Arc<Mutex<Vec<(Option<&'static str>, Option<&'static str>)>>>;

fn key() -> Key {
    Key::new("ns", "a")
}

/// A table whose list showed "v1" at version 10.
fn synced() -> (Table<&'static str>, Log) {
    let table = Table::new(|value: &&str| vec![IndexKey::new(value)], Recent::new(1, false));
    let log = Log::default();
    table.begin_list();
    table.observe(&key(), Some(10), || Some("v1".into()));
    table.end_list();
    let sink = log.clone();
    table.subscribe(Box::new(move |change| sink.lock().push((change.old.copied(), change.new.copied()))), true);
    assert_eq!(log.lock().drain(..).collect::<Vec<_>>(), [(None, Some("v1"))]);
    (table, log)
}

#[test]
fn a_response_is_visible_at_once_and_its_watch_event_is_skipped() {
    let (table, log) = synced();
    table.record(table.epoch(), &key(), Some(12), "v3".into());
    table.observe(&key(), Some(11), || Some("v2".into()));
    table.observe(&key(), Some(12), || Some("v3".into()));
    assert_eq!(*log.lock(), [(Some("v1"), Some("v3"))]);
    assert_eq!(["v1", "v3"].map(|text| table.keys(&IndexKey::new(text), 9)), [vec![], vec![key()]]);
}

#[test]
fn keys_that_share_a_recent_slot_stay_apart() {
    let (table, _) = synced();
    let other = Key::new("ns", "b");
    table.observe(&other, Some(10), || Some("other".into()));
    assert_eq!([&key(), &other, &key()].map(|key| *table.get(key).unwrap()), ["v1", "other", "v1"]);
}

#[test]
fn a_late_response_does_not_revive_a_deleted_object() {
    let (table, _) = synced();
    let sent_in = table.epoch();
    table.observe_deletion(&key(), Some(13), || None);
    table.record(sent_in, &key(), Some(12), "v2".into());
    assert!(table.get(&key()).is_none());

    table.begin_list();
    table.end_list();
    table.record(sent_in, &key(), Some(12), "v2".into());
    assert!(table.get(&key()).is_none());
}

#[test]
fn a_late_deletion_does_not_remove_a_recreated_object() {
    let (table, _) = synced();
    table.record(table.epoch(), &key(), Some(12), "again".into());
    table.observe_deletion(&key(), Some(11), || Some("v1".into()));
    assert_eq!(table.get(&key()).as_deref(), Some(&"again"));
}

#[test]
fn only_a_finished_list_drops_what_it_did_not_show() {
    let (table, log) = synced();
    table.begin_list();
    table.begin_list();
    assert!(table.get(&key()).is_some());
    table.end_list();
    assert_eq!(*log.lock(), [(Some("v1"), None)]);
}

#[test]
fn a_list_wins_even_when_it_is_older_and_an_unreadable_version_changes_nothing() {
    let (table, log) = synced();
    table.begin_list();
    table.observe(&key(), Some(4), || Some("restored".into()));
    table.end_list();
    table.begin_list();
    table.observe(&key(), Some(5), || None);
    table.end_list();
    assert_eq!(*log.lock(), [(Some("v1"), Some("restored"))]);
}

/// An object's new value, and whether the change is this process's own.
type Announcement = (Option<&'static str>, bool);

/// What a subscriber is told from now on.
fn announcements(table: &Table<&'static str>) -> Arc<Mutex<Vec<Announcement>>> {
    let log = Arc::<Mutex<Vec<_>>>::default();
    let sink = log.clone();
    table.subscribe(Box::new(move |change| sink.lock().push((change.new.copied(), change.is_own))), false);
    log
}

#[test]
fn an_echo_that_overtakes_its_response_is_announced_once_as_our_own() {
    let (table, _) = synced();
    let log = announcements(&table);
    let key = key();
    let echo = table.expect_echo(&key);
    table.observe(&key, Some(11), || Some("v2".into()));
    table.observe(&Key::new("ns", "b"), Some(12), || Some("other".into()));
    assert_eq!(table.get(&key).as_deref(), Some(&"v1"));
    assert_eq!(table.claim_echo(&key, Some(11)).as_deref(), Some(&"v2"));
    drop(echo);
    assert_eq!(*log.lock(), [(Some("other"), false), (Some("v2"), true)]);
}

#[test]
fn a_held_event_that_is_not_ours_is_never_lost_nor_reordered() {
    type Step = fn(&Table<&'static str>);
    let theirs = (Some("theirs"), false);
    let cases: [(&str, Step, &[_]); 5] = [
        ("the write fails", |_| {}, &[theirs]),
        (
            "the response is newer",
            |table| table.record(table.epoch(), &key(), Some(12), "ours".into()),
            &[theirs, (Some("ours"), true)],
        ),
        (
            "another event follows",
            |table| table.observe(&key(), Some(12), || Some("next".into())),
            &[theirs, (Some("next"), false)],
        ),
        ("the object is deleted", |table| table.observe_deletion(&key(), Some(12), || None), &[theirs, (None, false)]),
        (
            "a list shows an older version",
            |table| {
                table.begin_list();
                table.observe(&key(), Some(4), || Some("restored".into()));
                table.end_list();
            },
            &[theirs, (Some("restored"), false)],
        ),
    ];
    for (case, step, expected) in cases {
        let (table, _) = synced();
        let log = announcements(&table);
        let key = key();
        let echo = table.expect_echo(&key);
        table.observe(&key, Some(11), || Some("theirs".into()));
        step(&table);
        drop(echo);
        assert_eq!(*log.lock(), expected, "{case}");
        assert_eq!(table.get(&key).as_deref().copied(), expected.last().unwrap().0, "{case}");
    }
}

#[test]
fn a_second_writer_reads_its_own_write_while_the_first_holds_events() {
    let (table, _) = synced();
    let key = key();
    let _first = table.expect_echo(&key).unwrap();
    assert!(table.expect_echo(&key).is_none());
    table.observe(&key, Some(11), || Some("second".into()));
    table.record(table.epoch(), &key, Some(11), "second".into());
    assert_eq!(table.get(&key).as_deref(), Some(&"second"));
}

#[test]
fn a_subscriber_that_panics_on_a_held_event_while_its_writer_unwinds_does_not_abort() {
    let (table, _) = synced();
    table.subscribe(Box::new(|_| panic!("a subscriber's bug")), false);
    let key = key();
    let reconcile = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let _holding = table.expect_echo(&key);
        table.observe(&key, Some(11), || Some("v2".into()));
        panic!("a reconcile's bug");
    }));
    assert!(reconcile.is_err());
    assert_eq!(table.get(&key).as_deref(), Some(&"v2"));
    assert!(table.expect_echo(&key).is_some());
}
