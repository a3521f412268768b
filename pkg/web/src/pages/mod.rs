//! The pages. Each module turns what `keelson-inspect` finds into the values of one template.

mod cluster;
mod filter;
mod fleet;
mod grid;
mod object;
pub(crate) mod plan;
mod pods;
mod problems;
pub(crate) mod release;
mod releases;

use std::sync::Arc;

use askama::Template;
use axum::response::{Html, IntoResponse, Response};
use http::StatusCode;

use crate::{
    access::{Access, Credential},
    address::Address,
    components::sentence,
    error::PageError,
    site::Site,
    viewer::Viewer,
};

const SECTIONS: [(&str, &str); 4] =
    [("Fleet", "/"), ("Clusters", "/clusters"), ("Releases", "/releases"), ("Plan", "/plan")];

#[derive(Template)]
#[template(path = "layout.html")]
pub(crate) struct Page {
    pub(crate) status: StatusCode,
    pub(crate) title: String,
    /// The rendered `main` element. The script replaces those of its parts that have `data-live`.
    pub(crate) main: String,
    /// Which of [`SECTIONS`] it belongs to.
    section: &'static str,
    user: String,
    can_sign_out: bool,
}

impl Page {
    fn new(section: &'static str, title: impl Into<String>, main: &impl Template) -> Result<Self, PageError> {
        Ok(Self {
            status: StatusCode::OK,
            title: title.into(),
            main: main.render()?,
            section,
            user: String::new(),
            can_sign_out: false,
        })
    }

    fn for_viewer(self, site: &Site, viewer: &Viewer) -> Self {
        Self { user: viewer.name.clone(), can_sign_out: matches!(site.access, Access::Team), ..self }
    }

    fn of_error(error: &PageError, title: &str, main: &impl Template) -> Self {
        let main = main.render().unwrap_or_default();
        Self {
            status: error.status(),
            title: title.into(),
            main,
            section: "",
            user: String::new(),
            can_sign_out: false,
        }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        (self.status, self.render().map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)).into_response()
    }
}

/// The page at an address, or one that says why there is none.
pub(crate) async fn show(site: &Arc<Site>, credential: Option<Credential>, address: &Address) -> Page {
    let viewer = match &credential {
        Some(credential) => site.viewers.get(credential).await,
        None => Err(PageError::SignedOut),
    };
    let viewer = match viewer {
        Ok(viewer) => viewer,
        Err(error) => return failure(site, address, &error),
    };
    let work = {
        let viewer = viewer.clone();
        let address = address.clone();
        async move |site: &Site| match address.path.as_str() {
            "/" => fleet::show(site, &viewer, &address).await,
            "/clusters" => cluster::list(site, &viewer, &address).await,
            "/cluster" => cluster::show(site, &viewer, &address).await,
            "/object" => object::show(&viewer, &address).await,
            "/releases" => releases::list(site, &viewer, &address).await,
            "/release" => release::show(&viewer, &address, None).await,
            "/plan" => plan::form(&viewer),
            _ => Err(PageError::NoSuchPage),
        }
    };
    site.run(&viewer, work).await.unwrap_or_else(|error| failure(site, address, &error)).for_viewer(site, &viewer)
}

#[derive(Template)]
#[template(path = "failure.html")]
struct Failure<'a> {
    heading: &'a str,
    cause: String,
    /// The path of a page that may be open to the user for one namespace.
    namespace_form: Option<&'a str>,
}

pub(crate) fn failure(site: &Site, address: &Address, error: &PageError) -> Page {
    let heading = match error.status() {
        StatusCode::UNAUTHORIZED => return sign_in(site, address, error),
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::BAD_GATEWAY => "The hub did not answer",
        _ => "That did not work",
    };
    let namespace_form = ["/", "/clusters", "/releases"].into_iter().find(|path| *path == address.path);
    let namespace_form = namespace_form.filter(|_| error.status().is_client_error());
    Page::of_error(error, heading, &Failure { heading, cause: sentence(&error.to_string()), namespace_form })
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    /// Why an earlier attempt has failed.
    cause: Option<String>,
    /// Where the token is sent. `None` in a local view, which takes none.
    action: Option<Address>,
    destination: &'a Address,
}

pub(crate) fn sign_in(site: &Site, destination: &Address, error: &PageError) -> Page {
    let cause = match (error, &site.access) {
        (PageError::SignedOut, _) => None,
        (PageError::CredentialsRefused, Access::Team) => {
            Some("The hub does not accept this token. It may have expired, or been revoked.".into())
        }
        _ => Some(sentence(&error.to_string())),
    };
    let action = Address { path: "/sign-in".into(), ..destination.with("to", &destination.path) };
    let action = matches!(site.access, Access::Team).then_some(action);
    Page::of_error(error, "Sign in", &SignIn { cause, action, destination })
}
