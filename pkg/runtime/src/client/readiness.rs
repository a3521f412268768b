use std::{convert::Infallible, time::Duration};

use tokio::time::{sleep, timeout};

use super::{Connection, DEADLINE, SendError};
use crate::{api, endpoints::Readiness};

impl Connection {
    /// Keeps the process unready while it can't authenticate to `server`. It has to ask, because an open watch outlives
    /// the credential that it began with. An outage proves nothing either way, and changes nothing.
    pub async fn report_authentication(self, server: &str, period: Duration, readiness: Readiness) -> Infallible {
        let what = format!("authentication to {server}");
        let mut unready = None;
        loop {
            sleep(period).await;
            let cause = match timeout(DEADLINE, self.authenticate()).await {
                Err(_) => format!("no credential within {} s", DEADLINE.as_secs()),
                Ok(_) => match api::get(&self, "/api", api::JSON).await {
                    Err(api::Error::Send(SendError::Authentication(error))) => error.to_string(),
                    Err(api::Error::Refused(status)) if status.code == 401 => status.message,
                    Err(error) if !error.is_forbidden() => continue,
                    _ => {
                        unready = None;
                        continue;
                    }
                },
            };
            let pending = unready.get_or_insert_with(|| {
                tracing::warn!("cannot authenticate to {server}: {cause}");
                readiness.wait_for(&what)
            });
            pending.set_error(cause);
        }
    }
}
