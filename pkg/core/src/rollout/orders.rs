//! What a person can tell a rollout.

use super::{Phase, Rollout, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    /// This stage, or else the one that waits.
    Approve(Option<String>),
    Pause,
    /// Ends a pause. With none, after a failure or an undo, tries the target again.
    Resume,
    Undo,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("no stage waits for approval")]
    NothingAwaited,
    #[error("no cluster waits in a stage named {0:?}")]
    NoSuchStage(String),
    #[error("it has stopped; resume it first")]
    Stopped,
    #[error("no earlier revision is known")]
    NoEarlierRevision,
}

impl Rollout {
    pub fn obey(&mut self, order: &Order) -> Result<(), Refusal> {
        match order {
            Order::Approve(_) if matches!(self.phase, Phase::Halted | Phase::RolledBack) => {
                return Err(Refusal::Stopped);
            }
            Order::Approve(stage) => {
                let stage = stage.as_ref().or(self.awaiting.as_ref()).ok_or(Refusal::NothingAwaited)?.clone();
                let is_ahead = self.steps.iter().any(|step| step.stage == stage && step.state == State::Waiting);
                if !is_ahead && !self.approved.contains(&stage) {
                    return Err(Refusal::NoSuchStage(stage));
                }
                self.awaiting.take_if(|awaiting| *awaiting == stage);
                self.approved.insert(stage);
            }
            Order::Pause => self.paused = true,
            Order::Resume => self.resume(),
            Order::Undo if self.stable.is_none() => return Err(Refusal::NoEarlierRevision),
            Order::Undo if self.phase == Phase::RolledBack => {}
            Order::Undo => self.roll_back("It was undone."),
        }
        Ok(())
    }

    fn resume(&mut self) {
        match self.phase {
            _ if std::mem::take(&mut self.paused) => return,
            Phase::Progressing | Phase::Complete => return,
            Phase::RolledBack => (self.steps, self.approved) = Default::default(),
            Phase::Halted => {
                for step in self.steps.iter_mut().filter(|step| !matches!(step.state, State::Waiting | State::Passed)) {
                    (step.state, step.since, step.spent, step.cause) = (State::Updating, None, 0, String::new());
                }
            }
        }
        (self.phase, self.message) = (Phase::Progressing, "It is being tried again.".into());
    }
}
