//! The web view over plain HTTP, as a browser without scripts uses it.

use std::path::Path;

use bytes::Bytes;
use http::{Request, header};
use http_body_util::{BodyExt, Full};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use tempfile::TempDir;

use super::{Background, KEELSON, block_on, free_port, process::command, wait::retry};

/// A running `keelson ui`.
pub(crate) struct LocalView {
    /// The address that it printed.
    pub(crate) url: String,
    process: Option<Background>,
    start: Box<dyn Fn() -> Background>,
    _home: TempDir,
}

impl LocalView {
    pub(crate) fn start(kubeconfig: &str) -> Self {
        Self::of_program(Path::new(KEELSON), kubeconfig)
    }

    pub(crate) fn of_program(program: &Path, kubeconfig: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let args =
            ["ui", "--no-open", "--kubeconfig", kubeconfig, "--port", &free_port().to_string()].map(String::from);
        let folder = home.path().to_owned();
        let program = program.to_owned();
        let start = Box::new(move || Background::spawn(command(&program).env("HOME", &folder).args(&args)));
        let mut view = Self { url: String::new(), process: None, start, _home: home };
        view.start_again();
        view
    }

    pub(crate) fn kill(&mut self) {
        self.process = None;
    }

    pub(crate) fn start_again(&mut self) {
        let process = self.process.insert((self.start)());
        process.until_printed("\n");
        self.url = process.so_far().stdout.trim().into();
    }
}

pub(crate) struct WebClient {
    /// Such as `http://127.0.0.1:8765`.
    pub(crate) origin: String,
    cookie: String,
    http: Client<HttpConnector, Full<Bytes>>,
}

#[derive(Debug)]
pub(crate) struct WebAnswer {
    pub(crate) code: u16,
    pub(crate) headers: http::HeaderMap,
    pub(crate) body: String,
}

impl WebAnswer {
    #[track_caller]
    pub(crate) fn has(&self, code: u16, words: &[&str]) -> &Self {
        assert!(self.code == code && words.iter().all(|it| self.body.contains(it)), "expected {words:?} in {self:?}");
        self
    }

    #[track_caller]
    pub(crate) fn lacks(&self, words: &[&str]) -> &Self {
        assert!(!words.iter().any(|it| self.body.contains(it)), "expected none of {words:?} in {self:?}");
        self
    }
}

impl WebClient {
    pub(crate) fn signed_out(url: &str) -> Self {
        let origin = url.split('/').take(3).collect::<Vec<_>>().join("/");
        Self { origin, cookie: String::new(), http: Client::builder(TokioExecutor::new()).build_http() }
    }

    /// Opens the address that a local view printed.
    pub(crate) fn local(url: &str) -> Self {
        let client = Self::signed_out(url);
        let answer = client.get(url.strip_prefix(&client.origin).unwrap());
        client.with_cookie_of(&answer)
    }

    pub(crate) fn with_token(url: &str, token: &str) -> Self {
        let client = Self::signed_out(url);
        let answer = client.post("/sign-in", &[("token", token)]);
        client.with_cookie_of(&answer)
    }

    #[track_caller]
    fn with_cookie_of(self, answer: &WebAnswer) -> Self {
        let cookie = answer.has(303, &[]).headers[header::SET_COOKIE].to_str().unwrap();
        assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict"), "{cookie}");
        Self { cookie: cookie.split(';').next().unwrap().into(), ..self }
    }

    pub(crate) fn get(&self, path: &str) -> WebAnswer {
        self.send(Request::get(format!("{}{path}", self.origin)), String::new())
    }

    /// Sends a form from one of the view's own pages.
    pub(crate) fn post(&self, path: &str, fields: &[(&str, &str)]) -> WebAnswer {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.send(Request::post(format!("{}{path}", self.origin)).header(header::ORIGIN, &self.origin), form)
    }

    pub(crate) fn send(&self, request: http::request::Builder, body: String) -> WebAnswer {
        let request = request.header(header::COOKIE, &self.cookie).body(Full::from(body)).unwrap();
        block_on(async {
            let (head, body) = self.http.request(request).await.unwrap().into_parts();
            let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
            WebAnswer { code: head.status.as_u16(), headers: head.headers, body }
        })
    }

    /// Asks for a page until it has all of `words`.
    #[track_caller]
    pub(crate) fn until(&self, path: &str, words: &[&str]) -> WebAnswer {
        retry(|| match self.get(path) {
            answer if words.iter().all(|word| answer.body.contains(word)) => Ok(answer),
            answer => Err(format!("{path} has {words:?}: {answer:?}")),
        })
    }
}
