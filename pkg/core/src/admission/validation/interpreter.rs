use std::collections::BTreeSet;

use keelson_api::config::{
    CONTEXT_VERSION, ClientConfig, Operation, ResourceInterpreterCustomization,
    ResourceInterpreterWebhookConfiguration, WILDCARD, Webhook, WebhookRule,
};

use super::{Field, Invalid, SPEC, ValidationResult};
use crate::object::syntax;

/// Refuses a second script for the same operation on a kind. InterpretDependency may have several, since their results
/// are added together.
pub fn no_duplicate_script(
    new: &ResourceInterpreterCustomization,
    stored: &[ResourceInterpreterCustomization],
) -> Result<(), Invalid> {
    let has_script = |customization: &ResourceInterpreterCustomization, operation| {
        customization.spec.customizations.script(operation).is_some_and(|script| !script.lua_script.is_empty())
    };
    for other in
        stored.iter().filter(|other| other.spec.target == new.spec.target && other.metadata.name != new.metadata.name)
    {
        let mut exclusive = Operation::ALL.into_iter().filter(|operation| *operation != Operation::InterpretDependency);
        if let Some(operation) = exclusive.find(|&operation| has_script(new, operation) && has_script(other, operation))
        {
            let name = other.metadata.name.as_deref().unwrap_or_default();
            let cause = format!("the customization {name} already has a script for {operation} of this kind");
            return SPEC.child("customizations").reject(cause);
        }
    }
    Ok(())
}

pub fn interpreter_webhooks(configuration: &ResourceInterpreterWebhookConfiguration) -> Result<(), Invalid> {
    let mut names = BTreeSet::new();
    for (index, hook) in configuration.webhooks.iter().enumerate() {
        let field = Field { parent: None, name: "webhooks", index: Some(index) };
        field.child("name").require(names.insert(&hook.name), "is already the name of another webhook")?;
        webhook(field, hook)?;
    }
    Ok(())
}

fn webhook(field: Field, hook: &Webhook) -> ValidationResult {
    let name = hook.name.strip_suffix('.').unwrap_or(&hook.name);
    let is_qualified = name.contains('.') && name.len() <= 253 && name.split('.').all(syntax::is_dns_label);
    field.child("name").require(is_qualified, "must be a qualified name, such as widgets.example.com")?;
    field.each("rules", &hook.rules).try_for_each(|(field, entry)| rule(field, entry))?;
    let is_valid_timeout = hook.timeout_seconds.is_none_or(|seconds| (1..=30).contains(&seconds));
    field.child("timeoutSeconds").require(is_valid_timeout, "must be from 1 to 30")?;
    client(field.child("clientConfig"), &hook.client_config)?;

    let mut versions = BTreeSet::new();
    for (field, version) in field.each("interpreterContextVersions", &hook.interpreter_context_versions) {
        field.require(syntax::is_dns_label(version), "must be a version, such as v1alpha1")?;
        field.require(versions.insert(version.as_str()), "is listed twice")?;
    }
    field.child("interpreterContextVersions").require(versions.contains(CONTEXT_VERSION), "must list v1alpha1")
}

fn rule(field: Field, rule: &WebhookRule) -> ValidationResult {
    let WebhookRule { operations, api_groups, api_versions, kinds } = rule;
    for (name, list) in
        [("operations", operations), ("apiGroups", api_groups), ("apiVersions", api_versions), ("kinds", kinds)]
    {
        let field = field.child(name);
        field.forbid(list.is_empty(), "needs at least one entry")?;
        field.forbid(list.len() > 1 && list.iter().any(|entry| entry == WILDCARD), "can't list more beside *")?;
        field.forbid(name != "apiGroups" && list.iter().any(String::is_empty), "can't have an empty entry")?;
    }
    for (field, operation) in field.each("operations", operations).filter(|(_, operation)| *operation != WILDCARD) {
        operation.parse::<Operation>().map(drop).or_else(|unknown| field.reject(unknown.to_string()))?;
    }
    Ok(())
}

/// A URL may hold a password, so no error quotes it.
fn client(field: Field, config: &ClientConfig) -> ValidationResult {
    match (&config.url, &config.service) {
        (Some(url), None) => {
            let authority = url.strip_prefix("https://").and_then(|rest| rest.split('/').next()).unwrap_or_default();
            let is_plain = !authority.is_empty() && !authority.contains(['@', ' ']) && !url.contains(['?', '#']);
            field.child("url").require(is_plain, "must be an https URL with no user, query or fragment")
        }
        (None, Some(service)) => {
            let field = field.child("service");
            field.child("namespace").require(syntax::is_dns_label(&service.namespace), "must name a namespace")?;
            field.child("name").require(syntax::is_dns_label(&service.name), "must name a Service")?;
            let is_port = service.port.is_none_or(|port| (1..=65_535).contains(&port));
            field.child("port").require(is_port, "must be from 1 to 65535")?;
            let path = service.path.as_deref().unwrap_or_default();
            let is_path = path.is_empty()
                || path.starts_with('/') && path[1..].split_terminator('/').all(syntax::is_dns_subdomain);
            field
                .child("path")
                .require(is_path, "must start with /, and have only a-z, 0-9, '-' and '.' between slashes")
        }
        _ => field.reject("needs exactly one of url and service"),
    }
}
