//! A hub whose watch cache is behind what the last manager did.

use super::*;

#[test]
fn a_manager_that_starts_from_a_stale_cache_undoes_nothing() {
    let fleet = Relayed::new(Fleet::exclusive(), UNELECTED);
    let (hub, m1, m2, ns) = fleet.parts();
    let [edited, moved] = ["edited", "moved"].map(|name| config_map(ns, name));
    hub.propagate(&edited, on(BOTH));
    let policy = hub.propagate(&moved, on(&["member1"]));
    let past = hub.create(&config_map(ns, "bookmark")).version();

    hub.patch(&edited, edition(2));
    hub.patch(&policy, move_to(&["member2"]));
    until_right(|| {
        [m1, m2].into_iter().try_for_each(|member| check_copy(hub, member, &edited, Some(edition(2))))?;
        check_copy(hub, m1, &moved, None)?;
        check_copy(hub, m2, &moved, Some(json!({})))
    });
    fleet.flush();
    fleet.kill_manager();
    fleet.relays[0].rewind_cache(&past);
    fleet.turnstile.reset();
    fleet.start_manager();

    // Works that can't be confirmed come up again and again. Without that, the members would have been written to.
    let metric = |name| fleet.manager().metrics().sum(name, &[("name", "execution/member1")]).unwrap_or_default();
    let runs = || metric("workqueue_work_duration_seconds_count");
    let works = hub.list(&work_of(&edited, "member1"), "").len() as f64;
    eventually("every Work has had a turn", || runs() >= works && metric("workqueue_depth") == 0.0);
    let first_round = runs();
    let in_members = || Vec::from_iter(fleet.turnstile.writes().into_iter().filter(|it| it.starts_with("member")));
    eventually("the stale Works come up again", || runs() >= first_round + 4.0 || !in_members().is_empty());
    assert_eq!(in_members(), Vec::<String>::new());
    assert!(!hub.has(&work_of(&moved, "member1")));

    fleet.relays[0].relent();
    hub.patch(&edited, edition(3));
    m1.until_like(&edited, edition(3));
}
