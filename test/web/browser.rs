//! Headless Chromium, driven through ChromeDriver.

use std::{
    env,
    net::{Ipv4Addr, TcpStream},
    process::{Command, Stdio},
};

use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use tempfile::TempDir;

use crate::harness::*;

/// With these, the browser looks up no name and calls nobody. Its sandbox can't start as root or in most containers.
const FLAGS: [&str; 9] = [
    "--headless=new",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1400,1000",
];

pub(super) struct Browser {
    client: Client,
    _driver: Background,
    _home: TempDir,
}

impl Browser {
    pub(super) fn open(url: &str) -> Self {
        let search_path = env::var_os("PATH").unwrap();
        let is_installed = env::split_paths(&search_path).any(|folder| folder.join("chromedriver").is_file());
        assert!(is_installed, "these tests need Chromium and chromedriver; on Debian, install chromium-driver");
        let home = tempfile::tempdir().unwrap();
        let port = free_port();
        let mut driver = Command::new("chromedriver");
        driver.env_clear().env("PATH", search_path).env("HOME", home.path()).env("TMPDIR", home.path());
        let driver = Background::spawn(driver.arg(format!("--port={port}")).stdin(Stdio::null()));
        eventually("chromedriver listens", || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
        let capabilities = json!({"goog:chromeOptions": {"args": FLAGS}});
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(capabilities.as_object().unwrap().clone());
        let client = block_on(builder.connect(&format!("http://127.0.0.1:{port}"))).unwrap();
        let browser = Self { client, _driver: driver, _home: home };
        browser.go(url);
        browser
    }

    pub(super) fn go(&self, url: &str) {
        block_on(self.client.goto(url)).unwrap();
    }

    pub(super) fn url(&self) -> String {
        block_on(self.client.current_url()).unwrap().into()
    }

    /// The value of a JavaScript expression.
    pub(super) fn evaluate(&self, expression: &str) -> Value {
        block_on(self.client.execute(&format!("return {expression}"), Vec::new())).unwrap()
    }

    /// The visible text of an element, or nothing if there is none.
    pub(super) fn text(&self, selector: &str) -> String {
        let script = "return document.querySelector(arguments[0])?.innerText";
        block_on(self.client.execute(script, vec![selector.into()])).unwrap_or_default().text().into()
    }

    #[track_caller]
    pub(super) fn until(&self, selector: &str, words: &[&str]) {
        retry(|| match self.text(selector) {
            text if words.iter().all(|word| text.contains(word)) => Ok(()),
            _ => Err(format!("{selector} has {words:?}. The page is:\n{}", self.text("body"))),
        });
    }

    /// It is tried again, because a live update can replace the element in between.
    #[track_caller]
    pub(super) fn click(&self, selector: &str) {
        let click = async || self.client.find(Locator::Css(selector)).await?.click().await;
        retry(|| block_on(click()).map_err(|error| format!("{selector} is clicked: {error}")));
    }

    /// Types into whatever has the focus.
    pub(super) fn press(&self, keys: &str) {
        block_on(async { self.client.active_element().await?.send_keys(keys).await }).unwrap();
    }

    /// Marks the document, so that [`Self::assert_not_reloaded`] can tell it from a new one.
    pub(super) fn mark(&self) {
        self.evaluate("window.isMarked = true");
    }

    #[track_caller]
    pub(super) fn assert_not_reloaded(&self) {
        assert_eq!(self.evaluate("window.isMarked"), true);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = block_on(self.client.clone().close());
    }
}
