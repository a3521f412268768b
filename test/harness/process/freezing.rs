//! A manager that hangs, as in a paused virtual machine.

use rustix::process::{Pid, Signal, kill_process};

use super::Manager;

impl Manager {
    pub(crate) fn freeze(&self) {
        kill_process(Pid::from_child(&self.process.child), Signal::STOP).unwrap();
    }

    pub(crate) fn thaw(&self) {
        kill_process(Pid::from_child(&self.process.child), Signal::CONT).unwrap();
    }
}
