//! `keelson get`.

use anyhow::{bail, ensure};
use keelson_api::keys::annotation;
use keelson_cli::output;
use keelson_core::object::ObjectExt;
use keelson_inspect::members::objects::{Listing, Query};
use serde_json::{Value, json};

use super::{MemberArgs, answered};
use crate::{
    screen::{Cell, Output, Page},
    target,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  keelson get pods -n shop\n  keelson get deploy/web -o wide")]
pub(crate) struct Args {
    /// Such as pods, pods,services or deployment/web
    #[arg(value_name = "KIND[/NAME]", num_args = 1..=2, required = true)]
    words: Vec<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// A label selector, such as app=web
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// A field selector, such as status.phase!=Running
    #[arg(long, value_name = "SELECTOR")]
    field_selector: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    members: MemberArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let (kinds, name) = match &args.words[..] {
        [kinds] if !kinds.contains('/') => (kinds.as_str(), ""),
        words => target::kind_and_name(words)?,
    };
    let has_selector = args.selector.is_some() || args.field_selector.is_some();
    ensure!(name.is_empty() || !(args.all_namespaces || has_selector), "a name goes with neither -A nor a selector");
    let (members, namespace) = args.members.open().await?;
    let namespace = if args.all_namespaces { "" } else { &namespace };
    let template = if name.is_empty() { None } else { members.template(kinds, namespace, name) };
    let chosen = members.choose(namespace, template.as_ref()).await?;

    let mut tables = Vec::new();
    for kind in if kinds == "all" {
        "pods,services,daemonsets,deployments,replicasets,statefulsets,jobs,cronjobs"
    } else {
        kinds
    }
    .split(',')
    {
        let query = Query {
            kind,
            namespace,
            name,
            label_selector: args.selector.as_deref().unwrap_or_default(),
            field_selector: args.field_selector.as_deref().unwrap_or_default(),
            as_table: args.output.is_text(),
        };
        tables.push(answered(members.list(&chosen, query).await)?);
    }
    let count = |listing: &Listing| listing.rows.iter().flatten().count() + listing.items.iter().flatten().count();
    if tables.iter().flatten().all(|(_, listing)| count(listing) == 0) {
        if !name.is_empty() {
            bail!("found no {kinds}/{name} in any member that answered");
        }
        let place = if namespace.is_empty() { String::new() } else { format!(" in the namespace {namespace}") };
        output::note(&format!("found no {kinds}{place}"));
    }
    let items: Vec<_> = tables.iter().flatten().flat_map(|(cluster, listing)| marked_items(cluster, listing)).collect();
    args.output.print(&json!({"apiVersion": "v1", "kind": "List", "items": items}), |page| {
        tables.iter().for_each(|listings| draw(page, listings, &args));
    })
}

/// Each object names its cluster as it would in an answer of the search API.
fn marked_items(cluster: &str, listing: &Listing) -> Vec<Value> {
    let mut items = listing.items.clone().unwrap_or_default();
    for metadata in items.iter_mut().filter_map(|item| item.get_mut("metadata")?.as_object_mut()) {
        metadata.remove("managedFields");
        if let Value::Object(annotations) = metadata.entry("annotations").or_insert(json!({})) {
            annotations.insert(annotation::CACHED_FROM.into(), cluster.into());
        }
    }
    items
}

/// Members of different versions have different columns, so cells are matched by their columns' names.
fn draw(page: &mut Page, listings: &[(String, Listing)], args: &Args) {
    let mut names = Vec::new();
    for column in listings.iter().flat_map(|(_, listing)| listing.column_definitions.iter().flatten()) {
        if (column.priority == 0 || args.output.is_wide()) && !names.contains(&&column.name) {
            names.push(&column.name);
        }
    }
    let mut rows = Vec::new();
    for (cluster, listing) in listings {
        let position =
            |name: &String| listing.column_definitions.iter().flatten().position(|column| column.name == *name);
        for row in listing.rows.iter().flatten() {
            let namespace = if args.all_namespaces { row.object.namespace() } else { "" };
            let cells = names.iter().map(|name| match position(name).and_then(|index| row.cells.get(index)) {
                Some(Value::String(text)) => Cell::from(text),
                Some(Value::Null) | None => Cell::from("<none>"),
                Some(other) => Cell::from(other),
            });
            rows.push([cluster.into(), namespace.into()].into_iter().chain(cells).collect());
        }
    }
    let names: Vec<_> = names.iter().map(|name| name.to_uppercase()).collect();
    let headings: Vec<_> = ["CLUSTER", "NAMESPACE"].into_iter().chain(names.iter().map(String::as_str)).collect();
    page.table(&headings, rows);
}
