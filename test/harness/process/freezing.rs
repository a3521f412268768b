//! A manager that hangs, as in a paused virtual machine.

use rustix::process::{Signal, kill_process};

use super::Manager;

impl Manager {
    pub(crate) fn freeze(&self) {
        kill_process(self.pid(), Signal::STOP).unwrap();
    }

    pub(crate) fn thaw(&self) {
        kill_process(self.pid(), Signal::CONT).unwrap();
    }
}
