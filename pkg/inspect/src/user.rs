//! Who the hub takes the user for, and what it lets them do.

use k8s_openapi::api::{
    authentication::v1::SelfSubjectReview,
    authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec},
};
use keelson_core::object::ObjectExt;
use keelson_runtime::api::{self, Api, Resource};
use serde_json::Value;

use crate::{Error, Reader, error::ErrorContext};

impl Reader {
    /// The user's name, as the hub knows it. Empty if the hub is too old to tell.
    pub async fn user_name(&self) -> String {
        let review = Api::of::<SelfSubjectReview>(self.connection()).create("", &SelfSubjectReview::default()).await;
        let review = review.ok().and_then(|review| review.parse::<Value>().ok()).unwrap_or_default();
        review.str_at(&["status", "userInfo", "username"]).into()
    }

    /// Whether the user may use `verb` on every object of a kind, in every namespace.
    pub async fn may_everywhere(&self, verb: &str, resource: &Resource) -> Result<bool, Error> {
        self.may(verb, resource, "", "").await
    }

    /// An empty namespace or name stands for all.
    pub(crate) async fn may(
        &self,
        verb: &str,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> Result<bool, Error> {
        let attributes = ResourceAttributes {
            namespace: Some(namespace.into()),
            name: Some(name.into()),
            verb: Some(verb.into()),
            group: Some(resource.group_version().0.into()),
            resource: Some(resource.plural.clone()),
            ..Default::default()
        };
        let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
        let review = SelfSubjectAccessReview { spec, ..Default::default() };
        let answer = async {
            let answer = Api::of::<SelfSubjectAccessReview>(self.connection()).create("", &review).await?;
            Ok::<Value, api::Error>(answer.parse()?)
        };
        Ok(answer.await.cannot(|| format!("ask {} for your rights", self.name))?["status"]["allowed"] == true)
    }
}
