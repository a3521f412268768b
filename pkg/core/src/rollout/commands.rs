//! The commands of `keelson rollout`: approve, pause, resume, defer and undo.

use jiff::Timestamp;

use super::{Phase, Rollout, State, Step, record::Approval};

/// Who gives a command.
#[derive(Clone, Debug)]
pub struct Requester {
    pub name: String,
    pub is_verified: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RolloutCommand {
    /// Approves the named stage, or else the one that waits for approval.
    Approve(Option<String>),
    Pause,
    /// Ends a pause. If there is no pause, tries the target again after a failure or an undo.
    Resume,
    /// Goes on without this cluster for as long as it is cordoned or not Ready.
    Defer(String),
    Undo,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommandRefused {
    #[error("no stage waits for approval")]
    NothingAwaited,
    #[error("no cluster waits in a stage named {0:?}")]
    NoSuchStage(String),
    #[error("it has stopped; resume it first")]
    Stopped,
    #[error("no earlier revision is known")]
    NoEarlierRevision,
    #[error("it is not placed on {0}")]
    NotPlacedOn(String),
}

impl Rollout {
    pub fn apply_command(&mut self, command: &RolloutCommand) -> Result<(), CommandRefused> {
        match command {
            RolloutCommand::Approve(_) if matches!(self.phase, Phase::Halted | Phase::RolledBack) => {
                return Err(CommandRefused::Stopped);
            }
            RolloutCommand::Approve(stage) => {
                let stage = stage.as_ref().or(self.awaiting.as_ref()).ok_or(CommandRefused::NothingAwaited)?.clone();
                let is_ahead = self.steps.iter().any(|step| step.stage == stage && step.state == State::Waiting);
                if !is_ahead && !self.approved.contains(&stage) {
                    return Err(CommandRefused::NoSuchStage(stage));
                }
                self.awaiting.take_if(|awaiting| *awaiting == stage);
                self.approved.insert(stage);
            }
            RolloutCommand::Pause => self.paused = true,
            RolloutCommand::Resume => self.resume(),
            RolloutCommand::Defer(cluster) => match self.record.clusters.get_mut(cluster) {
                Some(record) => record.is_deferred = true,
                None => return Err(CommandRefused::NotPlacedOn(cluster.clone())),
            },
            RolloutCommand::Undo if self.stable.is_none() => return Err(CommandRefused::NoEarlierRevision),
            RolloutCommand::Undo if self.phase == Phase::RolledBack => {}
            RolloutCommand::Undo => self.roll_back("It was undone."),
        }
        Ok(())
    }

    /// As [`Self::apply_command`], and an approval that is new is recorded in the name of `user`.
    pub fn apply_command_of(
        &mut self,
        command: &RolloutCommand,
        user: &Requester,
        time: Timestamp,
    ) -> Result<(), CommandRefused> {
        let before = self.approved.clone();
        self.apply_command(command)?;
        for stage in self.approved.difference(&before) {
            let approval = Approval {
                revision: self.target.clone(),
                user: user.name.clone(),
                is_unverified: !user.is_verified,
                time,
            };
            self.record.approvals.insert(stage.clone(), approval);
        }
        Ok(())
    }

    /// The recorded approvals that are in force, by stage.
    pub fn approvals(&self) -> impl Iterator<Item = (&String, &Approval)> {
        let all = self.record.approvals.iter();
        all.filter(|(stage, approval)| approval.revision == self.target && self.approved.contains(*stage))
    }

    fn resume(&mut self) {
        if self.paused {
            self.paused = false;
            return;
        }
        match self.phase {
            Phase::Progressing | Phase::Complete => return,
            Phase::RolledBack => {
                self.steps.clear();
                self.approved.clear();
            }
            Phase::Halted => {
                let unfinished = |step: &&mut Step| !matches!(step.state, State::Waiting | State::Passed);
                self.steps.iter_mut().filter(unfinished).for_each(Step::retry);
            }
        }
        self.record.refused_since = None;
        self.phase = Phase::Progressing;
        self.message = "It is being tried again.".into();
    }
}
