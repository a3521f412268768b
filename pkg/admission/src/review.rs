//! Answers an AdmissionReview.
//!
//! kube's admission types would parse the objects, which must stay as they came for a JSON patch to fit them.

use base64::{Engine, engine::general_purpose::STANDARD};
use keelson_api::config::{Operation, ResourceInterpreterCustomization as Customization};
use keelson_core::admission::{
    Denial, EnabledAdmission, Hook, Phase, Subject, ValidationOptions, Write, mutated, validation,
};
use keelson_runtime::{api, client::Connection};
use kube::Resource;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    sync::Semaphore,
    task::{JoinError, spawn_blocking},
};
use uuid::Uuid;

use crate::{Settings, metrics::RequestCounter, warnings::PolicyWarnings};

/// Limits concurrent checks, since a script may run for a second on a thread that the controllers' scripts need too.
static SCRIPT_CHECKS: Semaphore = Semaphore::const_new(4);

#[derive(Deserialize)]
struct Review {
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    #[serde(default)]
    object: Value,
    #[serde(default)]
    old_object: Value,
}

#[derive(Debug, thiserror::Error)]
enum ValidationError {
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error("spec.customizations: the script for {0}: {1}")]
    Script(Operation, String),
    #[error("spec.customizations: the script for {0}: {1}")]
    ScriptCheckAborted(Operation, #[source] JoinError),
    #[error("it can't be compared with the other customizations: {0}")]
    ListCustomizations(#[from] api::Error),
}

pub(crate) struct Reviewer {
    hub: Connection,
    enabled: EnabledAdmission,
    validation_options: ValidationOptions,
    policy_warnings: PolicyWarnings,
    requests: RequestCounter,
}

impl Reviewer {
    pub(crate) fn new(
        hub: &Connection,
        settings: &Settings,
        policy_warnings: PolicyWarnings,
        requests: RequestCounter,
    ) -> Self {
        let validation_options = ValidationOptions { no_execute_taints: settings.allows_no_execute_taints };
        Self { hub: hub.clone(), enabled: settings.enabled.clone(), validation_options, policy_warnings, requests }
    }

    pub(crate) async fn review(&self, hook: Hook, body: &[u8]) -> serde_json::Result<String> {
        let Review { request } = serde_json::from_slice(body)?;
        let write = Write { subject: hook.subject, old: &request.old_object, new: &request.object };
        let (result, mut response) = match hook.phase {
            // Refusing would stop every write of the kind, for a check that the administrator has turned off.
            _ if !self.enabled.contains(hook) => {
                ("disabled", json!({"warnings": [format!("{hook} is left out of the manager's --enabled-admission")]}))
            }
            Phase::Mutate => ("allowed", patch(write)?),
            Phase::Validate => match self.validate(write).await {
                Ok(()) => ("allowed", json!({"warnings": self.policy_warnings.for_write(write).await})),
                Err(error) => {
                    ("denied", json!({"status": {"code": 403, "reason": "Forbidden", "message": error.to_string()}}))
                }
            },
        };
        self.requests.count(hook, result);
        response["uid"] = json!(request.uid);
        response["allowed"] = json!(result != "denied");
        Ok(json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string())
    }

    async fn validate(&self, write: Write<'_>) -> Result<(), ValidationError> {
        write.validate(self.validation_options)?;
        if write.subject == Subject::Customization && write.changes_content() {
            let new: Customization = write.read().map_err(Denial::from)?;
            validation::no_duplicate_script(&new, &self.customizations().await?).map_err(Denial::from)?;
            check_scripts(new).await?;
        }
        Ok(())
    }

    /// Lists from the server, since a conflicting customization most often comes from the same file, and is too new for
    /// a cache.
    async fn customizations(&self) -> Result<Vec<Customization>, api::Error> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Customization>,
        }
        let body = api::get(&self.hub, &Customization::url_path(&(), None), "application/json").await?;
        Ok(serde_json::from_slice::<List>(&body)?.items)
    }
}

fn patch(write: Write) -> serde_json::Result<Value> {
    let patch = json_patch::diff(write.new, &mutated(write, &Uuid::new_v4().to_string()));
    if patch.is_empty() {
        return Ok(json!({}));
    }
    Ok(json!({"patchType": "JSONPatch", "patch": STANDARD.encode(serde_json::to_vec(&patch)?)}))
}

async fn check_scripts(customization: Customization) -> Result<(), ValidationError> {
    for operation in Operation::ALL {
        let script = customization.spec.customizations.script(operation).map(|script| script.lua_script.clone());
        let Some(source) = script.filter(|source| !source.is_empty()) else { continue };
        let permit = SCRIPT_CHECKS.acquire().await;
        let checked = spawn_blocking(move || {
            let _permit = permit;
            keelson_interpreter::check_script(operation, &source)
        });
        let outcome = checked.await.map_err(|error| ValidationError::ScriptCheckAborted(operation, error))?;
        outcome.map_err(|problem| ValidationError::Script(operation, problem))?;
    }
    Ok(())
}
