//! The web view's fleet page, for few objects and for many.

use std::time::{Duration, Instant};

use crate::{
    Args,
    fake_agents::{FakeAgents, PATIENT},
    harness::*,
    load::{count_works, create_each, create_many, kind_of, numbered},
    report::{Figures, Table, median, until_count},
    testbed::Testbed,
};

const NOTE: &str = "\
The Clusters are records in pull mode. Thirty Deployments, a full first page, go to every cluster, and each other one to a
single cluster. Both sizes are the same hub, before and after it is filled. The page is fetched from keelson ui over HTTP,
without compression. The first time includes the start of the command and its lists. The other is the median of 200, each
after an edit of a Cluster.";

const NS: &str = "shown";
const FEW: usize = 100;
const ON_EVERY_CLUSTER: usize = 30;
const REQUESTS: usize = 200;

pub(crate) fn run(args: &Args) -> Table {
    let testbed = Testbed::start(args, 0, PATIENT);
    let hub = &testbed.hub;
    let names = FakeAgents::register(hub, args.clusters).names;
    testbed.create_namespace(NS);
    let labelled = |place: &str, placement| {
        let selector = json!({"labelSelector": {"matchLabels": {"place": place}}});
        policy(NS, place, kind_of(&deployment(NS, "any", 1)).with(selector), placement)
    };
    hub.create(&labelled("everywhere", json!({})));
    create_each(hub, names.len(), |number| labelled(&names[number], on(&[&names[number]])));
    create_many(hub, ON_EVERY_CLUSTER, |name| deployment(NS, name, 1).with_labels(json!({"place": "everywhere"})));

    let mut stored = ON_EVERY_CLUSTER;
    let sizes = [FEW, args.shown].map(|objects| {
        create_each(hub, objects - stored, |number| {
            let place = json!({"place": names[number % names.len()]});
            deployment(NS, &format!("single-{}", numbered(stored + number)), 1).with_labels(place)
        });
        stored = objects;
        // Each cluster has a Work for the namespace too.
        let works = (ON_EVERY_CLUSTER + 1) * names.len() + objects - ON_EVERY_CLUSTER;
        until_count("Works stored", works, Duration::from_secs(3), || count_works(hub));
        testbed.manager.settle();
        measure(args, hub, &names[0], objects)
    });
    Table::of_sizes(format!("page: the fleet page, with {} Clusters", names.len()), &sizes, NOTE)
}

fn measure(args: &Args, hub: &Server, edited: &str, objects: usize) -> Figures {
    let mut figures = Figures::new(format!("{objects} objects"));
    let start = Instant::now();
    let view = LocalView::of_program(&args.keelson, hub.kubeconfig());
    let client = WebClient::local(&view.url);
    let page = client.until("/", &[&numbered(0), &format!("of {objects}")]);
    figures.add("The first time, s", start.elapsed().as_secs_f64());
    let fetch = |turn: usize| {
        hub.patch(&cluster(edited), json!({"metadata": {"annotations": {"turn": turn.to_string()}}}));
        let start = Instant::now();
        client.get("/").has(200, &[]);
        start.elapsed()
    };
    figures.add("The page, ms", median(&Vec::from_iter((0..REQUESTS).map(fetch))).as_secs_f64() * 1000.0);
    figures.add("The page, KB", (page.body.len() / 1000) as f64);
    figures
}
