//! One compiled script. Each call runs on a blocking thread, in a VM that no other script uses.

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
    error::{ScriptError, ScriptLine},
    limits::MAX_TIME,
    throttle::ScriptThrottle,
    vm::{self, Arguments, Results, Vm},
};
use crate::Error;

/// Bounds the threads and the memory that one script can hold.
const MAX_CONCURRENT_CALLS: usize = 2;
/// How long a call waits for a permit.
const MAX_WAIT: Duration = Duration::from_secs(5);

/// Builds an answer from the object that a script was given and the values that it returned.
pub(super) type ResultParser<T> = fn(&Value, Results) -> Result<T, ScriptError>;

pub(super) struct Script {
    customization: String,
    operation: Operation,
    source: String,
    code: Result<Vec<u8>, ScriptError>,
    permits: Arc<Semaphore>,
    idle_vms: Mutex<Vec<Vm>>,
    throttle: Mutex<ScriptThrottle>,
}

impl Script {
    pub(super) fn compile(customization: &str, operation: Operation, source: &str) -> Self {
        Self {
            customization: customization.into(),
            operation,
            source: source.into(),
            code: vm::compile(source),
            permits: Arc::new(Semaphore::new(MAX_CONCURRENT_CALLS)),
            idle_vms: Mutex::default(),
            throttle: Mutex::default(),
        }
    }

    pub(super) fn name(&self) -> String {
        format!("the {} script of customization {}", self.operation, self.customization)
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }

    pub(super) fn compile_error(&self) -> Option<String> {
        self.code.as_ref().err().map(|error| format!("the {} script does not compile: {error}", self.operation))
    }

    pub(super) async fn call<T: Send + 'static>(
        self: Arc<Self>,
        arguments: Arguments,
        parse: ResultParser<T>,
    ) -> Result<T, Error> {
        let is_secret = vm::is_secret(&arguments);
        self.clone().call_with_permit(arguments, parse).await.map_err(|error| Error::Rule {
            rule: self.name(),
            problem: if is_secret { error.redacted() } else { error }.to_string(),
        })
    }

    async fn call_with_permit<T: Send + 'static>(
        self: Arc<Self>,
        arguments: Arguments,
        parse: ResultParser<T>,
    ) -> Result<T, ScriptError> {
        self.throttle.lock().admit(&arguments, Instant::now())?;
        let Ok(Ok(permit)) = timeout(MAX_WAIT, self.permits.clone().acquire_owned()).await else {
            return Err(ScriptError::Busy);
        };
        // Check again: a call that ran while this one waited may have gone over a limit.
        self.throttle.lock().admit(&arguments, Instant::now())?;

        // The thread holds the permit and records violations itself, since this future may be dropped.
        let (sender, receiver) = oneshot::channel();
        task::spawn_blocking(move || {
            let results = self.run(&arguments).inspect_err(|error| {
                if error.is_over_limit() {
                    self.throttle.lock().record(&arguments, error.clone(), Instant::now());
                }
            });
            let outcome = results.and_then(|results| parse(&arguments[0], results));
            drop(permit);
            // Answer before the arguments are freed, which for a large object takes as long as a small script.
            drop(sender.send(outcome));
        });
        // A script stops itself, but only between instructions, and those on huge strings are slow.
        let finished = timeout(2 * MAX_TIME, receiver).await.map_err(|_| ScriptError::Timeout(ScriptLine(None)))?;
        finished.map_err(ScriptError::ThreadEnded)?
    }

    fn run(&self, arguments: &Arguments) -> Result<Results, ScriptError> {
        let code = self.code.as_ref().map_err(ScriptError::clone)?;
        let idle = self.idle_vms.lock().pop();
        let vm = idle.map_or_else(|| Vm::new(code), Ok)?;
        let results = vm.call(self.operation, arguments);
        if vm.is_reusable() && !results.as_ref().is_err_and(ScriptError::is_over_limit) {
            self.idle_vms.lock().push(vm);
        }
        results
    }
}
