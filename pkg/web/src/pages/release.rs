//! One release: its stages, what it changes, and the commands that steer it.

use askama::Template;
use keelson_core::{
    object::ObjectId,
    rollout::{Phase, RolloutCommand, State, Step, record::Approval},
};
use keelson_inspect::{
    Reader,
    rollouts::{self, ObjectChange, Run, Scope},
};

use super::{
    Page,
    releases::{StageProgress, phase_badge, stages},
};
use crate::{
    address::{Address, Fields},
    components::{Badge, Diff, Notice, ObjectLink, Tone},
    error::PageError,
    site::Site,
    viewer::Viewer,
};

const MAX_STEPS_OF_STAGE: usize = 30;
const MAX_CHANGES: usize = 20;

#[derive(Template)]
#[template(path = "release.html")]
struct ReleasePage<'a> {
    run: &'a Run,
    address: Address,
    /// What came of the user's command.
    result: Option<Notice>,
    badge: Badge,
    /// The stage that the user can approve now.
    awaiting: Option<&'a str>,
    can_pause: bool,
    can_resume: bool,
    can_undo: bool,
    is_undone: bool,
    stages: Vec<Stage<'a>>,
    changes: Vec<ChangeCard>,
    further_changes: usize,
}

struct Stage<'a> {
    progress: StageProgress,
    approval: Option<&'a Approval>,
    /// The failed ones first.
    steps: Vec<&'a Step>,
}

struct ChangeCard {
    link: ObjectLink,
    withheld: Option<&'static str>,
    diff: Diff,
    /// Each override policy that has changed. One that may hold a Secret's values has no diff.
    overrides: Vec<(String, Option<Diff>)>,
}

/// Other objects lead to the release that they go out with.
async fn find(hub: &Reader, id: &ObjectId) -> Result<Run, PageError> {
    let mut runs = rollouts::find(hub, &Scope::Object(id.clone())).await?;
    runs.sort_by_key(|run| (!run.object.same_object(id), !run.rollout.is_open()));
    runs.into_iter().next().ok_or_else(|| PageError::Refused(format!("{id} has no staged rollout.")))
}

pub(super) async fn show(viewer: &Viewer, address: &Address, result: Option<Notice>) -> Result<Page, PageError> {
    let run = find(&viewer.hub, &address.object(&viewer.hub)?).await?;
    let rollout = &run.rollout;
    let stages = stages(rollout).map(|steps| {
        let progress = StageProgress::of(rollout, steps);
        let mut steps: Vec<_> = steps.iter().collect();
        steps.sort_by_key(|step| step.state != State::Failed);
        steps.truncate(MAX_STEPS_OF_STAGE);
        Stage { approval: run.approvals.get(&progress.name), progress, steps }
    });
    let (changes, further_changes) = run.changes(&viewer.hub, MAX_CHANGES).await?;
    let badge = match run.has_succeeded() {
        _ if !run.problem.is_empty() => Badge::new(Tone::Bad, "Stalled"),
        None if !run.is_current || !rollout.is_open() => Badge::new(Tone::Busy, "Progressing"),
        _ => phase_badge(rollout),
    };
    let rights = run.rights(&viewer.hub).await?;
    let is_offered = |command| rights.may_steer && run.is_changed_by(&command);
    let page = ReleasePage {
        address: Address::of_object("/release", &run.object),
        result,
        badge,
        awaiting: rollout
            .awaiting
            .as_deref()
            .filter(|_| rights.may_approve && run.is_changed_by(&RolloutCommand::Approve(None))),
        can_pause: is_offered(RolloutCommand::Pause),
        can_resume: is_offered(RolloutCommand::Resume),
        can_undo: is_offered(RolloutCommand::Undo),
        is_undone: rollout.phase == Phase::RolledBack,
        stages: stages.collect(),
        changes: changes.iter().map(ChangeCard::of).collect::<Result<_, _>>()?,
        further_changes,
        run: &run,
    };
    Page::new("Releases", format!("Release of {}", run.object), &page)
}

/// Carries out the command in a form, unless the release has gone on to another revision than its user was shown.
pub(crate) async fn steer(site: &Site, viewer: &Viewer, address: &Address, form: &Fields) -> Result<Page, PageError> {
    let stage = form.get("stage");
    let (command, outcome) = match form.get("command") {
        "approve" if !stage.is_empty() => {
            (RolloutCommand::Approve(Some(stage.into())), format!("Stage {stage} is approved."))
        }
        "pause" => (RolloutCommand::Pause, "It is paused.".into()),
        "resume" => (RolloutCommand::Resume, "It is resumed.".into()),
        "undo" => (RolloutCommand::Undo, "Every cluster returns to the revision before.".into()),
        _ => return Err(PageError::BadRequest("The form has no command that is known here.".into())),
    };
    let id = address.object(&viewer.hub)?;
    let run = find(&viewer.hub, &id).await?;
    let is_as_shown = run.object.same_object(&id) && run.rollout.target == form.get("revision");
    // A second click on Resume must not go on to send a failed change out again.
    let is_same_resume = command != RolloutCommand::Resume || run.rollout.paused == (form.get("paused") == "true");
    if !(is_as_shown && is_same_resume) && command != RolloutCommand::Pause {
        return Err(PageError::Refused("The release has changed since you saw it. Look at it, and try again.".into()));
    }
    run.require_current(&command)?;
    run.send(&viewer.hub, &command).await?.map_err(PageError::Refused)?;
    tracing::info!(user = ?viewer.name, release = ?id.to_string(), ?command, "a release was steered from the web view");
    Ok(show(viewer, address, Some(Notice::new(Tone::Good, "Done", &outcome))).await?.for_viewer(site, viewer))
}

impl ChangeCard {
    fn of(change: &ObjectChange) -> Result<Self, PageError> {
        let mut overrides = Vec::new();
        for edit in &change.overrides {
            let diff = edit.specs.as_ref().map(|[before, after]| Diff::new(before.as_ref(), after.as_ref()));
            overrides.push((edit.policy.clone(), diff.transpose()?));
        }
        let diff = Diff::new(change.before.as_ref(), change.after.as_ref())?;
        Ok(Self { link: ObjectLink::new(&change.object), withheld: change.withheld, diff, overrides })
    }
}

fn step_badge(step: &Step, is_undone: &bool) -> Badge {
    let tone = match step.state {
        State::Updating | State::Soaking | State::Passed if *is_undone => return Badge::new(Tone::Neutral, "Undone"),
        _ if step.is_deferred() => return Badge::new(Tone::Neutral, "Deferred"),
        State::Waiting => Tone::Neutral,
        State::Updating | State::Soaking => Tone::Busy,
        State::Passed => Tone::Good,
        State::Failed => Tone::Bad,
    };
    Badge::new(tone, format!("{:?}", step.state))
}
