//! The entry point for controllers: one method for each operation, answered by the first source that has a rule.

use std::{iter, sync::Arc};

use keelson_api::{
    config::Operation,
    work::{Component, Health},
};
use keelson_core::object::ObjectExt;
use serde_json::Value;

use crate::{
    Answer, Dependency, Error, Replicas, Reports, Rules,
    built_in::{BuiltIn, health::is_healthy_by_convention, retain::keeps_replicas},
    verify::{self, Validity},
};

/// A copy's health, and what may follow from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assessment {
    pub health: Health,
    /// Whether the copy is unhealthy in a way that application failover acts on.
    pub allows_failover: bool,
}

/// Asks its sources of rules in order, separately for each operation. The first answer wins. An error is never passed
/// over for the next source, because a later rule could read the object quite differently. An invalid answer is an
/// error too.
///
/// Clones share their sources.
#[derive(Clone)]
pub struct Interpreter {
    sources: Arc<[Arc<dyn Rules>]>,
    /// The informers and subscriptions that keep the sources current. They are held here so that no clone can outlive
    /// them and go stale.
    _watches: Option<Arc<dyn Send + Sync>>,
}

impl Interpreter {
    /// An interpreter with only the rules for Kubernetes' own kinds.
    pub fn built_in() -> Self {
        Self { sources: Arc::new([Arc::new(BuiltIn)]), _watches: None }
    }

    /// Adds `rules` as the source that is asked first.
    #[must_use]
    pub fn preceded_by(self, rules: Arc<dyn Rules>) -> Self {
        Self { sources: iter::once(rules).chain(self.sources.iter().cloned()).collect(), ..self }
    }

    pub(crate) fn kept_current_by(self, watches: Arc<dyn Send + Sync>) -> Self {
        Self { _watches: Some(watches), ..self }
    }

    /// How many replicas the object asks for, and what each needs. `None` when the object is not a workload.
    pub async fn replicas(&self, object: &Value) -> Result<Option<Replicas>, Error> {
        self.first_answer(Operation::InterpretReplica, object, |rules| rules.replicas(object), verify::replicas).await
    }

    /// The replicas and requirements of each pod template. `None` unless the object is a workload that has several.
    pub async fn components(&self, object: &Value) -> Result<Option<Vec<Component>>, Error> {
        let verify = |components: &Vec<_>| verify::components(components);
        self.first_answer(Operation::InterpretComponent, object, |rules| rules.components(object), verify).await
    }

    /// The object with its replica count set to `replicas`. `None` when there is no rule.
    pub async fn revise_replicas(&self, object: &Value, replicas: i32) -> Result<Option<Value>, Error> {
        let verify = |revised: &Value| verify::same_object(object, revised);
        self.first_answer(Operation::ReviseReplica, object, |rules| rules.revise_replicas(object, replicas), verify)
            .await
    }

    /// Keeps the fields that belong to the member. The caller has already merged labels, annotations, finalizers,
    /// owner references and the resource version into `desired`.
    pub async fn retain(&self, desired: Value, observed: &Value) -> Result<Value, Error> {
        let verify = |retained: &Value| verify::same_object(&desired, retained);
        let retained =
            self.first_answer(Operation::Retain, &desired, |rules| rules.retain(&desired, observed), verify).await?;
        let is_autoscaled = keeps_replicas(&desired);
        let mut retained = retained.unwrap_or(desired);
        crate::kueue::retain(&mut retained, observed);
        if is_autoscaled { self.with_replicas_of(retained, observed).await } else { Ok(retained) }
    }

    /// Gives `desired` the replica count of `observed`. Uses the kind's own rules for reading and revising a count, and
    /// falls back to `spec.replicas`.
    async fn with_replicas_of(&self, mut desired: Value, observed: &Value) -> Result<Value, Error> {
        if let Some(Replicas { count: member_count, .. }) = self.replicas(observed).await? {
            if self.replicas(&desired).await?.is_some_and(|desired_replicas| desired_replicas.count == member_count) {
                return Ok(desired);
            }
            if let Some(revised) = self.revise_replicas(&desired, member_count).await? {
                return Ok(revised);
            }
        }
        if let Some(member_count) = observed["spec"].get("replicas") {
            desired.set_at(&["spec", "replicas"], member_count.clone());
        }
        Ok(desired)
    }

    /// Whether a replica count that was set in a member survives an update of the copy. True for an object that has no
    /// replicas.
    pub async fn leaves_replicas_alone(&self, template: &Value) -> Result<bool, Error> {
        let Some(other) = self.replicas(template).await?.map(|replicas| if replicas.count == 1 { 2 } else { 1 }) else {
            return Ok(true);
        };
        let Some(scaled) = self.revise_replicas(template, other).await? else {
            return Ok(keeps_replicas(template));
        };
        let kept = self.retain(template.clone(), &scaled).await?;
        Ok(self.replicas(&kept).await?.map(|replicas| replicas.count)
            == self.replicas(&scaled).await?.map(|replicas| replicas.count))
    }

    /// The part of a copy's status that is reported to the hub, or `None` if there is none. With no rule, all of the
    /// status is reported.
    pub async fn reflect_status(&self, copy: &Value) -> Result<Option<Value>, Error> {
        let reflected = self
            .first_answer(Operation::InterpretStatus, copy, |rules| rules.reflect_status(copy), verify::status)
            .await?;
        Ok(reflected.unwrap_or_else(|| copy.get("status").filter(|status| status.is_object()).cloned()))
    }

    /// The health of a copy.
    pub async fn health(&self, copy: &Value) -> Result<Health, Error> {
        Ok(self.assess(copy).await?.health)
    }

    /// The health of a copy. For a kind with no rule that is a guess from its conditions, and never allows failover.
    pub async fn assess(&self, copy: &Value) -> Result<Assessment, Error> {
        for source in self.sources.iter() {
            if let Some(health) = source.health(copy).await? {
                let allows_failover = health == Health::Unhealthy && source.allows_failover(copy);
                return Ok(Assessment { health, allows_failover });
            }
        }
        let health = if is_healthy_by_convention(copy) { Health::Healthy } else { Health::Unhealthy };
        Ok(Assessment { health, allows_failover: false })
    }

    /// The template's whole new `status`. `None` when there is no rule, or the rule leaves it as it is.
    pub async fn aggregate_status(&self, template: &Value, reports: &Reports<'_>) -> Result<Option<Value>, Error> {
        let status = self.first_answer(
            Operation::AggregateStatus,
            template,
            |rules| rules.aggregate_status(template, reports),
            verify::status,
        );
        Ok(status.await?.flatten())
    }

    /// The objects that must be in every cluster that has this one. Empty when there is no rule.
    pub async fn dependencies(&self, object: &Value) -> Result<Vec<Dependency>, Error> {
        let verify = |dependencies: &Vec<_>| verify::dependencies(dependencies);
        let dependencies =
            self.first_answer(Operation::InterpretDependency, object, |rules| rules.dependencies(object), verify);
        Ok(dependencies.await?.unwrap_or_default())
    }

    async fn first_answer<'a, T, F>(
        &'a self,
        operation: Operation,
        object: &Value,
        call: impl Fn(&'a dyn Rules) -> F,
        verify: impl FnOnce(&T) -> Validity,
    ) -> Answer<T>
    where
        F: Future<Output = Answer<T>>,
    {
        for source in self.sources.iter() {
            if let Some(answer) = call(source.as_ref()).await? {
                return match verify(&answer) {
                    Ok(()) => Ok(Some(answer)),
                    Err(problem) => Err(Error::Rule {
                        rule: source.name(operation, object),
                        problem: format!("{operation}: {problem}"),
                    }),
                };
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;
    use serde_json::json;

    use super::*;

    struct Counts(fn() -> Answer<i32>);

    #[async_trait]
    impl Rules for Counts {
        async fn replicas(&self, _: &Value) -> Answer<Replicas> {
            Ok(self.0()?.map(|count| Replicas { count, requirements: None }))
        }
    }

    fn deployment() -> Value {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 3}})
    }

    /// Runs as a task, which also proves that the futures are `Send`.
    async fn count_with(first: fn() -> Answer<i32>) -> Answer<i32> {
        let interpreter = Interpreter::built_in().preceded_by(Arc::new(Counts(first)));
        let task = tokio::spawn(async move { interpreter.replicas(&deployment()).await });
        Ok(task.await.unwrap()?.map(|replicas| replicas.count))
    }

    #[tokio::test]
    async fn the_first_answer_wins() {
        assert_eq!(count_with(|| Ok(Some(7))).await.unwrap(), Some(7));
        assert_eq!(count_with(|| Ok(None)).await.unwrap(), Some(3));
    }

    #[tokio::test]
    async fn an_error_never_falls_through() {
        let error = count_with(|| Err(Error::Rule { rule: "hook".into(), problem: "down".into() })).await.unwrap_err();
        assert_eq!(error.to_string(), "hook failed: down");
    }

    #[tokio::test]
    async fn a_senseless_answer_is_an_error_that_names_its_source() {
        let error = count_with(|| Ok(Some(-1))).await.unwrap_err().to_string();
        assert!(error.ends_with("Counts failed: InterpretReplica: the replica count is negative: -1"), "{error}");
    }

    #[tokio::test]
    async fn precedence_is_per_operation() {
        let interpreter = Interpreter::built_in().preceded_by(Arc::new(Counts(|| Ok(Some(7)))));
        assert_eq!(interpreter.revise_replicas(&deployment(), 1).await.unwrap().unwrap()["spec"]["replicas"], 1);
    }

    #[tokio::test]
    async fn a_kind_with_no_rule_is_judged_by_convention_and_never_failed_over() {
        let condition = |name: &str, status: &str| json!({"conditions": [{"type": name, "status": status}]});
        let ready_at = |generation: i64| json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": generation}]});
        for (status, health) in [
            (Value::Null, Health::Healthy),
            (condition("Ready", "True"), Health::Healthy),
            (condition("Stalled", "False"), Health::Healthy),
            (json!({"observedGeneration": 2}), Health::Healthy),
            (json!({"observedGeneration": "5d8f"}), Health::Healthy),
            (ready_at(2), Health::Healthy),
            (ready_at(0), Health::Healthy),
            (ready_at(1), Health::Unhealthy),
            (json!({"observedGeneration": 1}), Health::Unhealthy),
            (condition("Ready", "False"), Health::Unhealthy),
            (condition("Ready", "Unknown"), Health::Unhealthy),
            (condition("Stalled", "True"), Health::Unhealthy),
            (condition("Reconciling", "True"), Health::Unhealthy),
        ] {
            let widget = json!({"kind": "Widget", "metadata": {"generation": 2}, "status": status});
            let assessment = Interpreter::built_in().assess(&widget).await.unwrap();
            assert_eq!(assessment, Assessment { health, allows_failover: false }, "{status}");
        }
    }

    #[tokio::test]
    async fn a_kind_with_no_rule_is_healthy_and_reflects_all_of_its_status() {
        let interpreter = Interpreter::built_in();
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Deployment", "status": {"phase": "Odd"}});
        let reports = Reports { items: &[], settled: true, counting: Default::default() };
        assert_eq!(interpreter.replicas(&widget).await.unwrap(), None);
        assert_eq!(interpreter.components(&widget).await.unwrap(), None);
        assert_eq!(interpreter.revise_replicas(&widget, 1).await.unwrap(), None);
        assert_eq!(interpreter.retain(widget.clone(), &deployment()).await.unwrap(), widget);
        assert_eq!(interpreter.reflect_status(&widget).await.unwrap(), Some(json!({"phase": "Odd"})));
        assert_eq!(interpreter.reflect_status(&json!({"kind": "Widget"})).await.unwrap(), None);
        assert_eq!(interpreter.health(&widget).await.unwrap(), Health::Healthy);
        assert_eq!(interpreter.aggregate_status(&widget, &reports).await.unwrap(), None);
        assert_eq!(interpreter.dependencies(&widget).await.unwrap(), []);
    }
}
