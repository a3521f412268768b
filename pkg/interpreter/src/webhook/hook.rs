//! One entry of a configuration: what it matches, whether it is valid, and a call to it.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use http::Uri;
use keelson_api::config::{
    CONTEXT_VERSION, ClientConfig, InterpreterResponse, Operation, ServiceReference, WILDCARD, Webhook, WebhookRule,
};
use keelson_core::object::{ObjectExt, ObjectId, split_api_version};
use keelson_runtime::Key;
use parking_lot::Mutex;
use serde_json::Value;
use uuid::Uuid;

use super::{
    HookContext,
    breaker::CallOutcome,
    client::{HookClient, SendError},
    request::HookRequest,
    route::{Destination, Route},
    tls::TlsSettings,
};
use crate::{AffectedKinds, Error};

const TIMEOUT_SECONDS: RangeInclusive<i32> = 1..=30;
/// Karmada documents a default of 10 but never applies it, and webhooks may rely on the 30 that they really get.
const DEFAULT_TIMEOUT_SECONDS: i32 = 30;

pub(super) struct Hook {
    configuration: String,
    spec: Webhook,
    /// The error says why the hook is invalid. An invalid hook still matches objects and fails for them, because a
    /// later rule could read them quite differently.
    endpoint: Result<Endpoint, String>,
}

struct Endpoint {
    destination: Destination,
    tls: TlsSettings,
    timeout: Duration,
    /// Replaced when the route changes, so that no connection to an old address is used again.
    client: Mutex<Option<Arc<HookClient>>>,
}

impl Hook {
    /// One hook for each of `specs`. Hooks that share a name are all invalid and get each other's rules, so it doesn't
    /// matter which of them is kept.
    pub(super) fn all(configuration: &str, specs: &[Webhook]) -> impl Iterator<Item = Self> {
        specs.iter().map(|spec| {
            let same_name: Vec<_> = specs.iter().filter(|other| other.name == spec.name).collect();
            let rules = same_name.iter().flat_map(|other| other.rules.clone()).collect();
            let endpoint = match same_name.len() {
                1 => Endpoint::new(spec),
                _ => Err("another webhook in the configuration has the same name".into()),
            };
            Self { configuration: configuration.into(), spec: Webhook { rules, ..spec.clone() }, endpoint }
        })
    }

    pub(super) fn id(&self) -> String {
        format!("{}/{}", self.configuration, self.spec.name)
    }

    pub(super) fn configuration(&self) -> &str {
        &self.configuration
    }

    pub(super) fn rules(&self) -> &[WebhookRule] {
        &self.spec.rules
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.spec == other.spec && self.endpoint.as_ref().err() == other.endpoint.as_ref().err()
    }

    pub(super) fn uses(&self, service: &Key) -> bool {
        self.endpoint.as_ref().is_ok_and(|endpoint| endpoint.destination.service.as_ref() == Some(service))
    }

    pub(super) fn matches(&self, operation: Operation, object: &Value) -> bool {
        let matches = |rule: &WebhookRule| {
            includes(&rule.operations, operation.as_str()) && covers(rule, object.api_version(), object.kind())
        };
        self.spec.rules.iter().any(matches)
    }

    pub(super) fn configuration_error(&self, context: &HookContext) -> Option<Error> {
        self.route(context).err()
    }

    pub(super) fn name(&self, context: &HookContext) -> String {
        self.name_at(self.route(context).ok().map(|(_, route)| route).as_ref())
    }

    fn name_at(&self, route: Option<&Route>) -> String {
        route.map_or_else(|| format!("webhook {}", self.id()), |route| format!("webhook {} at {route}", self.id()))
    }

    fn route(&self, context: &HookContext) -> Result<(&Endpoint, Route), Error> {
        let failure = |problem| Error::Rule { rule: self.name_at(None), problem };
        let endpoint = self.endpoint.as_ref().map_err(|problem| failure(format!("it is invalid: {problem}")))?;
        Ok((endpoint, endpoint.destination.route(&context.services).map_err(failure)?))
    }

    pub(super) async fn call<T>(
        &self,
        request: &HookRequest<'_>,
        context: &HookContext,
        extract: impl FnOnce(InterpreterResponse) -> Result<T, String>,
    ) -> Result<T, Error> {
        let (endpoint, route) = self.route(context)?;
        let client = endpoint.client(route, context);
        let failure = |problem| Error::Rule { rule: self.name_at(Some(client.route())), problem };

        let permit = client.breaker().admit().map_err(failure)?;
        let uid = Uuid::new_v4().to_string();
        let request_body = request.encode(&uid).map_err(failure)?;
        let response = client.post(&endpoint.destination.url, request_body, endpoint.timeout).await;
        let outcome = response.as_ref().map_or_else(SendError::outcome, |_| CallOutcome::Responded);
        let has_recovered = permit.record(outcome, || ObjectId::of(request.object));
        if has_recovered {
            context.listeners.notify(&AffectedKinds::rules(self.rules()));
        }
        let body = response.map_err(|error| failure(error.to_string()))?;
        let answer = request.decode_response(&uid, &body).and_then(extract);
        answer.map_err(|problem| failure(format!("{}: {problem}", request.operation)))
    }
}

/// Whether a rule concerns a kind, for any operation.
pub(crate) fn covers(rule: &WebhookRule, api_version: &str, kind: &str) -> bool {
    let (group, version) = split_api_version(api_version);
    includes(&rule.kinds, kind) && includes(&rule.api_groups, group) && includes(&rule.api_versions, version)
}

fn includes(list: &[String], value: &str) -> bool {
    list.iter().any(|listed| listed == value || listed == WILDCARD)
}

impl Endpoint {
    fn new(spec: &Webhook) -> Result<Self, String> {
        if !spec.interpreter_context_versions.iter().any(|version| version == CONTEXT_VERSION) {
            return Err(format!("interpreterContextVersions must list {CONTEXT_VERSION}"));
        }
        for (index, rule) in spec.rules.iter().enumerate() {
            check_rule(rule).map_err(|problem| format!("rules[{index}].{problem}"))?;
        }
        let seconds = spec.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        if !TIMEOUT_SECONDS.contains(&seconds) {
            return Err(format!("timeoutSeconds must be from 1 to 30, not {seconds}"));
        }
        let destination = destination(&spec.client_config, seconds)?;
        let tls = TlsSettings::new(&spec.client_config.ca_bundle, destination.url.host().unwrap_or_default())?;
        let timeout = Duration::from_secs(seconds.unsigned_abs().into());
        Ok(Self { destination, tls, timeout, client: Mutex::default() })
    }

    fn client(&self, route: Route, context: &HookContext) -> Arc<HookClient> {
        let mut client = self.client.lock();
        client.take_if(|client| *client.route() != route);
        client.get_or_insert_with(|| Arc::new(HookClient::new(route, &self.tls, context.dns.clone()))).clone()
    }
}

fn check_rule(rule: &WebhookRule) -> Result<(), String> {
    let WebhookRule { operations, api_groups, api_versions, kinds } = rule;
    let lists =
        [("operations", operations), ("apiGroups", api_groups), ("apiVersions", api_versions), ("kinds", kinds)];
    if let Some((field, _)) = lists.into_iter().find(|(_, list)| list.is_empty()) {
        return Err(format!("{field} is empty"));
    }
    let mut named = operations.iter().filter(|operation| *operation != WILDCARD);
    named.try_for_each(|name| name.parse::<Operation>().map(drop)).map_err(|unknown| format!("operations: {unknown}"))
}

/// A URL may hold a password, so no error quotes it.
fn destination(config: &ClientConfig, timeout_seconds: i32) -> Result<Destination, String> {
    let (field, url, service) = match (&config.service, &config.url) {
        (Some(service), _) => ("service", service_url(service)?, Some(Key::new(&service.namespace, &service.name))),
        (None, Some(url)) => ("url", url.clone(), None),
        (None, None) => return Err("clientConfig has neither a url nor a service".into()),
    };
    // Karmada's client drops a final slash and adds the timeout as a query, and servers' routes expect that.
    let whole = format!("{}?timeout={timeout_seconds}s", url.trim_end_matches('/')).parse::<Uri>().ok();
    let is_plain = |whole: &Uri| {
        let authority = whole.authority().map_or("", |authority| authority.as_str());
        let has_host_and_port_only = whole.port().is_some() || whole.host() == Some(authority);
        whole.scheme_str() == Some("https") && has_host_and_port_only && !authority.contains('@')
    };
    match whole.filter(is_plain) {
        Some(whole) if !url.contains(['?', '#']) => Ok(Destination { url: whole, service }),
        _ => Err(format!("clientConfig.{field} must give an https URL with no user, query or fragment")),
    }
}

fn service_url(ServiceReference { namespace, name, path, port }: &ServiceReference) -> Result<String, String> {
    let is_label = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let path = path.as_deref().unwrap_or_default();
    let port = port.unwrap_or(443);
    if !is_label(namespace) || !is_label(name) {
        return Err("clientConfig.service must have the name and namespace of a Service".into());
    }
    if !(1..=u16::MAX.into()).contains(&port) {
        return Err(format!("clientConfig.service.port must be from 1 to 65535, not {port}"));
    }
    Ok(format!("https://{name}.{namespace}.svc:{port}/{}", path.trim_start_matches('/')))
}
