//! One compiled script, and its calls: each on a blocking thread, with a VM of the script's own.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use keelson_api::config::Operation;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    sync::{Semaphore, oneshot},
    task,
    time::timeout,
};

use super::{
    fault::{Fault, Line},
    meter::MAX_TIME,
    probation::ScriptThrottle,
    vm::{self, Arguments, Results, Vm},
};
use crate::Error;

/// Bounds the threads and the memory that one script can hold.
const MAX_CONCURRENT_CALLS: usize = 2;
/// How long a call waits for its turn.
const MAX_WAIT: Duration = Duration::from_secs(5);

/// Makes an answer of the object that a script was given and the values that it returned.
pub(super) type Read<T> = fn(&Value, Results) -> Result<T, Fault>;

pub(super) struct Script {
    customization: String,
    operation: Operation,
    source: String,
    code: Result<Vec<u8>, Fault>,
    turns: Arc<Semaphore>,
    idle: Mutex<Vec<Vm>>,
    probation: Mutex<ScriptThrottle>,
}

impl Script {
    pub(super) fn compile(customization: &str, operation: Operation, source: &str) -> Self {
        Self {
            customization: customization.into(),
            operation,
            source: source.into(),
            code: vm::compile(source),
            turns: Arc::new(Semaphore::new(MAX_CONCURRENT_CALLS)),
            idle: Mutex::default(),
            probation: Mutex::default(),
        }
    }

    pub(super) fn name(&self) -> String {
        format!("the {} script of customization {}", self.operation, self.customization)
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }

    pub(super) fn compile_error(&self) -> Option<String> {
        self.code.as_ref().err().map(|fault| format!("the {} script does not compile: {fault}", self.operation))
    }

    pub(super) async fn call<T: Send + 'static>(
        self: Arc<Self>,
        arguments: Arguments,
        read: Read<T>,
    ) -> Result<T, Error> {
        let is_secret = vm::is_secret(&arguments);
        self.clone().take_turn(arguments, read).await.map_err(|fault| Error::Rule {
            rule: self.name(),
            problem: if is_secret { fault.for_a_secret() } else { fault }.to_string(),
        })
    }

    async fn take_turn<T: Send + 'static>(self: Arc<Self>, arguments: Arguments, read: Read<T>) -> Result<T, Fault> {
        self.probation.lock().admit(&arguments, Instant::now())?;
        let Ok(Ok(turn)) = timeout(MAX_WAIT, self.turns.clone().acquire_owned()).await else { return Err(Fault::Busy) };
        // The calls that went first may have overrun.
        self.probation.lock().admit(&arguments, Instant::now())?;

        // The thread keeps the turn and the record, since this future may be dropped.
        let (answer, running) = oneshot::channel();
        task::spawn_blocking(move || {
            let results = self.run(&arguments).inspect_err(|fault| {
                if fault.is_exhaustion() {
                    self.probation.lock().record(&arguments, fault.clone(), Instant::now());
                }
            });
            let outcome = results.and_then(|results| read(&arguments[0], results));
            drop(turn);
            // Before the arguments are freed, which for a large object takes as long as a small script.
            drop(answer.send(outcome));
        });
        // A script stops itself, but only between instructions, and those on huge strings are slow.
        let finished = timeout(2 * MAX_TIME, running).await.map_err(|_| Fault::Time(Line(None)))?;
        finished.map_err(|_| Fault::Internal("its thread ended".into()))?
    }

    fn run(&self, arguments: &Arguments) -> Result<Results, Fault> {
        let code = self.code.as_ref().map_err(Fault::clone)?;
        let idle = self.idle.lock().pop();
        let vm = idle.map_or_else(|| Vm::new(code), Ok)?;
        let results = vm.call(self.operation, arguments);
        if vm.is_worth_keeping() && !results.as_ref().is_err_and(Fault::is_exhaustion) {
            self.idle.lock().push(vm);
        }
        results
    }
}
