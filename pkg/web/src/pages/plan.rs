//! What pasted YAML would change in each cluster.

use askama::Template;
use keelson_core::object::ObjectId;
use keelson_inspect::{
    documents,
    plan::{self, Action, Change, Input, Plan, Request, Verb},
};

use super::Page;
use crate::{
    address::Fields,
    components::{Badge, Diff, Notice, Tone, counted, sentence},
    error::PageError,
    site::Site,
    viewer::Viewer,
};

pub(crate) const MAX_PASTE_BYTES: usize = 1 << 20;
/// Each object takes a dry run on the hub.
const MAX_OBJECTS: usize = 500;
const MAX_CARDS: usize = 100;
const MAX_NOTICES: usize = 50;
const MAX_NAMED_CLUSTERS: usize = 50;

/// The paste is never sent back, since it may hold a Secret. The script leaves it in its field.
#[derive(Template)]
#[template(path = "plan.html")]
struct PlanPage<'a> {
    namespace: &'a str,
    outcome: Option<Outcome>,
}

struct Outcome {
    summary: String,
    notices: Vec<Notice>,
    /// Deletions come first.
    cards: Vec<Card>,
    further_changes: usize,
}

/// One change, with the clusters that would get exactly that.
struct Card {
    badge: Badge,
    object: ObjectId,
    qualifier: String,
    clusters: Vec<String>,
    further_clusters: usize,
    is_open: bool,
    diff: Diff,
}

pub(super) fn form(viewer: &Viewer) -> Result<Page, PageError> {
    Page::new("Plan", "Plan", &PlanPage { namespace: viewer.default_namespace(), outcome: None })
}

pub(crate) async fn submit(site: &Site, viewer: &Viewer, form: &Fields) -> Result<Page, PageError> {
    let _turn = site.turn_to_read_hub(viewer).await?;
    let inputs = inputs(form.get("yaml"))?;
    let namespace =
        Some(form.label("namespace")?).filter(|name| !name.is_empty()).unwrap_or(viewer.default_namespace());
    let request = Request {
        verb: if form.get("verb") == "delete" { Verb::Delete } else { Verb::Apply },
        inputs: Some(inputs),
        prune: None,
        namespace: namespace.into(),
        is_namespace_explicit: false,
    };
    let settings = viewer.hub.settings().await?.unwrap_or_default();
    let outcome = Outcome::of(&plan::plan(&viewer.hub, &settings, request).await?)?;
    Ok(Page::new("Plan", "Plan", &PlanPage { namespace, outcome: Some(outcome) })?.for_viewer(site, viewer))
}

fn inputs(paste: &str) -> Result<Vec<Input>, PageError> {
    if paste.len() > MAX_PASTE_BYTES {
        let line = 1 + paste.as_bytes()[..MAX_PASTE_BYTES].iter().filter(|byte| **byte == b'\n').count();
        return Err(PageError::TooLarge(format!("paste:{line}: here it passes the limit of 1 MiB; use keelson plan")));
    }
    let documents = documents::from_reader("paste", paste.as_bytes())?;
    if let Some(extra) = documents.get(MAX_OBJECTS) {
        return Err(PageError::TooLarge(format!(
            "{extra}: here it passes the limit of {MAX_OBJECTS} objects; use keelson plan"
        )));
    }
    if documents.is_empty() {
        return Err(PageError::BadRequest("The paste holds no object.".into()));
    }
    Ok(documents.into_iter().map(Input::try_from).collect::<Result<_, _>>()?)
}

impl Outcome {
    fn of(plan: &Plan) -> Result<Self, PageError> {
        let order = [Action::Delete, Action::Release, Action::Keep, Action::Update, Action::Create];
        let mut changes: Vec<&Change> = plan.changes.iter().collect();
        changes.sort_by_key(|change| (order.iter().position(|action| *action == change.action), &change.object));
        let mut groups: Vec<Vec<&Change>> = Vec::new();
        let mut further_changes = 0;
        for change in changes {
            let is_alike = |other: &Change| {
                (other.action, &other.object, &other.before, &other.after)
                    == (change.action, &change.object, &change.before, &change.after)
                    && other.qualifier() == change.qualifier()
            };
            match groups.iter().rposition(|group| is_alike(group[0])) {
                Some(alike) => groups[alike].push(change),
                None if groups.len() < MAX_CARDS => groups.push(vec![change]),
                None => further_changes += 1,
            }
        }
        let unknown = plan.unknown.iter().map(|text| Notice::new(Tone::Bad, "Not predicted", text));
        let notes = plan.notes.iter().map(|text| Notice::new(Tone::Neutral, "Note", text));
        let mut summary = sentence(&plan.summary());
        if !plan.unknown.is_empty() {
            summary = format!(
                "Incomplete: {} can't be predicted. Otherwise, {}",
                counted(plan.unknown.len(), "object", "objects"),
                plan.summary()
            );
        }
        Ok(Self {
            summary,
            notices: unknown.chain(notes).take(MAX_NOTICES).collect(),
            cards: groups.iter().map(|group| Card::of(group)).collect::<Result<_, _>>()?,
            further_changes,
        })
    }
}

impl Card {
    fn of(alike: &[&Change]) -> Result<Self, PageError> {
        let change = alike[0];
        let (tone, symbol) = match change.action {
            Action::Create => (Tone::Good, "+"),
            Action::Update => (Tone::Busy, "~"),
            Action::Delete => (Tone::Bad, "−"),
            Action::Release | Action::Keep => (Tone::Warning, "!"),
        };
        Ok(Self {
            badge: Badge { tone, symbol, label: format!("{:?}", change.action) },
            object: change.object.clone(),
            qualifier: change.qualifier(),
            clusters: alike.iter().take(MAX_NAMED_CLUSTERS).map(|change| change.cluster.clone()).collect(),
            further_clusters: alike.len().saturating_sub(MAX_NAMED_CLUSTERS),
            is_open: change.action == Action::Update,
            diff: Diff::new(change.before.as_ref(), change.after.as_ref())?,
        })
    }
}
