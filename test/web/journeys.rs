//! What people do with the view, in a real browser.

use super::{browser::Browser, *};

const ENTER: &str = "\u{e007}";
const TAB: &str = "\u{e004}";

#[test]
fn a_failure_appears_as_text_without_a_reload_and_the_page_outlasts_its_server() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    hub.propagate(&web, on(BOTH));
    [m1, m2].into_iter().for_each(|member| member.report(&web, 1));
    let mut view = LocalView::start(hub.kubeconfig());
    let browser = Browser::open(&view.url);
    assert!(!browser.url().contains("token"), "{}", browser.url());

    browser.press("/");
    browser.press(&format!("web{TAB}{ns}{ENTER}"));
    browser.until("h1", &[ns]);
    assert!(browser.url().contains(&format!("q=web&namespace={ns}")), "{}", browser.url());
    browser.until("#workloads tbody", &["web", "Healthy", "2/2"]);
    browser.until("#connection", &["Live"]);
    browser.mark();
    browser.evaluate("document.querySelector('#workloads tbody a').focus()");

    fail(m2, &web, HOSTILE);
    browser.until("#trouble", &["Unhealthy", "web", "member2", HOSTILE]);
    assert!(!browser.text("#trouble").contains("member1"));
    assert_eq!(
        browser.evaluate("[window.hacked, document.querySelector('main img, main script')]"),
        json!([null, null])
    );
    assert_eq!(browser.evaluate("document.activeElement.matches('#workloads tbody a')"), true);

    view.kill();
    browser.until("#connection", &["Disconnected"]);
    fail(m2, &web, "the quota is used up");
    view.start_again();
    browser.until("#trouble", &["the quota is used up"]);
    browser.until("#connection", &["Live"]);
    browser.assert_not_reloaded();
    let elsewhere = "performance.getEntriesByType('resource').filter(it => !it.name.startsWith(location.origin))";
    assert_eq!(browser.evaluate(elsewhere), json!([]));

    browser.press(ENTER);
    browser.until("#picture", &["PropagationPolicy", "member1", "member2", "the quota is used up"]);

    browser.click("nav a[href='/plan']");
    browser.click("textarea");
    let paste = web.with(image("2.0")).to_string();
    browser.press(&format!("{paste}{TAB}{ENTER}"));
    browser.until("#result", &["2 to update", "member1", "member2", "app:2.0"]);
    assert_eq!(browser.evaluate("document.querySelector('textarea').value"), paste);
}

#[test]
fn an_approver_signs_in_sees_one_namespace_approves_and_is_told_when_the_token_lapses() {
    let fleet = Fleet::exclusive();
    let (hub, _, m2, ns) = fleet.parts();
    let (flag, url) = serve_to_team(&fleet);
    let foreign = config_map(&format!("{ns}-other"), "payroll");
    fleet.create_namespace(&format!("{ns}-other"));
    hub.propagate(&foreign, on(BOTH));
    let web = release_awaiting_approval(&fleet);
    let bob = account_with(&fleet, "keelson-approver");

    let browser = Browser::open(&format!("{url}/releases"));
    browser.click("input[name=token]");
    browser.press(&format!("not-a-token{ENTER}"));
    browser.until("#result", &["does not accept this token"]);
    browser.click("input[name=token]");
    browser.press(&format!("{}{ENTER}", bob.token));
    browser.until("#releases", &["web", "Needs approval"]);
    assert_eq!(browser.evaluate("document.cookie"), "");

    browser.click("nav a[href='/']");
    browser.until("#workloads", &["web", "member2"]);
    assert!(!browser.text("body").contains("payroll"));
    browser.go(&format!("{url}/?namespace={ns}-other"));
    browser.until("main", &["Not allowed"]);

    browser.go(&format!("{url}{}", page_of("/release", &web)));
    browser.mark();
    browser.until("#release", &["Approve member2"]);
    assert!(!browser.text("#release").contains("Pause"));
    fleet.restart_manager(&[&flag]);
    browser.click("button[value=approve]");
    browser.until("#result", &["Stage member2 is approved"]);
    m2.until_like(&web, image("2.0"));
    m2.report(&web, 1);
    browser.until("#stages", &["Every cluster has the latest revision", &format!("Approved by {}", bob.user)]);

    bob.revoke(hub);
    browser.until("main", &["Sign in", "expired"]);
    browser.assert_not_reloaded();
}

#[test]
fn the_sandboxs_view_shows_pods_and_follows_their_logs() {
    let up = Up::shared();
    let containers = json!([{"name": "main", "image": "nginx"}]);
    let web = deployment("viewed", "web", 1).with_spec(json!({"template": {"spec": {"containers": containers}}}));
    for object in [&namespace("viewed"), &policy_for(&web, on(BOTH)), &web] {
        up.apply(object);
    }
    let browser = Browser::open(&up.view_url);
    browser.go(&format!("{}{}", WebClient::signed_out(&up.view_url).origin, page_of("/object", &web)));
    browser.until(".branches li:last-child .pods", &["web-", "Ready"]);
    browser.click("#follow-logs button");
    browser.until("#logs", &["member1/web-", "member2/web-"]);
}
