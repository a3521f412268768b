//! Who may use the view, and with which credentials it then asks the hub.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use cookie::{Cookie, SameSite};
use http::{HeaderMap, header};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use ring::{digest, hmac, rand};

use crate::error::PageError;

const TOKEN_COOKIE: &str = "keelson-token";
/// A browser drops a cookie of more than 4,096 bytes without a word.
const MAX_TOKEN_BYTES: usize = 3900;
/// How long a local session outlasts its last request.
const SESSION_LIFE: SignedDuration = SignedDuration::from_hours(12);

pub(crate) enum Access {
    /// One user, with the credentials of the process.
    Local(Box<LocalSessions>),
    /// Many users, each with a token for the hub. The server keeps no session, so any replica can answer.
    Team,
}

/// What a request has shown of its user.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Credential {
    LocalUser,
    Token(String),
}

impl Access {
    pub(crate) fn credential(&self, headers: &HeaderMap) -> Result<Credential, PageError> {
        let credential = match self {
            Self::Local(sessions) => sessions.accepts(headers, Timestamp::now()).then_some(Credential::LocalUser),
            Self::Team => {
                let authorization = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
                let bearer = authorization.and_then(|value| value.strip_prefix("Bearer ")).map(String::from);
                bearer.or_else(|| cookie(headers, TOKEN_COOKIE)).filter(|it| is_token(it)).map(Credential::Token)
            }
        };
        credential.ok_or(PageError::SignedOut)
    }
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\",;\\".contains(&byte))
}

/// Checks the form of a token that somebody has pasted.
pub(crate) fn pasted_token(text: &str) -> Result<&str, PageError> {
    let token = text.trim().trim_start_matches("Bearer ");
    if token.len() > MAX_TOKEN_BYTES {
        let advice = "Put a proxy in front that sends it as the Authorization header.";
        return Err(PageError::TooLarge(format!(
            "A token of over {MAX_TOKEN_BYTES} bytes fits in no cookie. {advice}"
        )));
    }
    if is_token(token) { Ok(token) } else { Err(PageError::BadRequest("A token is one word, with no quotes.".into())) }
}

/// The `Set-Cookie` header that keeps a token in the browser, or with `None` removes it.
pub(crate) fn token_cookie(token: Option<&str>, is_https: bool) -> String {
    let mut cookie = private_cookie(TOKEN_COOKIE, token.unwrap_or_default());
    cookie.set_secure(is_https);
    if token.is_none() {
        cookie.make_removal();
    }
    cookie.to_string()
}

fn private_cookie<'a>(name: &'a str, value: &'a str) -> Cookie<'a> {
    Cookie::build((name, value)).path("/").http_only(true).same_site(SameSite::Strict).build()
}

fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|value| value.to_str().ok());
    lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name).map(|it| it.value().into())
}

/// Keeps the machine's other users out of a local view. A ticket in the address is traded for a signed cookie.
pub(crate) struct LocalSessions {
    /// It is kept in a file, so that an open page is still signed in after a restart.
    key: hmac::Key,
    /// Cookies don't tell ports apart, so each port has a name of its own.
    cookie_name: String,
    /// It is signed too, so that a page doesn't go over to another hub unnoticed.
    hub: String,
    /// For the address that is printed. It works for as long as the process runs.
    pub(crate) lasting_ticket: String,
    /// For the address that a browser is started with, which other users can read in the list of processes.
    single_use_ticket: Mutex<Option<String>>,
}

impl LocalSessions {
    pub(crate) fn new(key_file: Option<&Path>, port: u16, hub: String) -> io::Result<Self> {
        let secret = match key_file {
            Some(file) => stored_secret(file)?,
            None => random_text()?,
        };
        Ok(Self {
            key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
            cookie_name: format!("keelson-{port}"),
            hub,
            lasting_ticket: random_text()?,
            single_use_ticket: Mutex::default(),
        })
    }

    pub(crate) fn issue_single_use_ticket(&self) -> io::Result<String> {
        Ok(self.single_use_ticket.lock().insert(random_text()?).clone())
    }

    pub(crate) fn redeem(&self, ticket: &str) -> bool {
        // Digests are compared, so that the time taken says nothing about the ticket.
        let hash = |text: &str| digest::digest(&digest::SHA256, text.as_bytes());
        let matches = |known: &str| hash(known).as_ref() == hash(ticket).as_ref();
        matches(&self.lasting_ticket) || self.single_use_ticket.lock().take_if(|known| matches(known)).is_some()
    }

    /// The `Set-Cookie` header that starts a session, or prolongs one.
    pub(crate) fn cookie(&self, now: Timestamp) -> String {
        let expiry = (now + SESSION_LIFE).as_second().to_string();
        let signature = URL_SAFE_NO_PAD.encode(hmac::sign(&self.key, self.signed_text(&expiry).as_bytes()));
        private_cookie(&self.cookie_name, &format!("{expiry}.{signature}")).to_string()
    }

    fn accepts(&self, headers: &HeaderMap, now: Timestamp) -> bool {
        let value = cookie(headers, &self.cookie_name).unwrap_or_default();
        let Some((expiry, signature)) = value.split_once('.') else { return false };
        let signature = URL_SAFE_NO_PAD.decode(signature).unwrap_or_default();
        hmac::verify(&self.key, self.signed_text(expiry).as_bytes(), &signature).is_ok()
            && expiry.parse().is_ok_and(|expiry: i64| expiry > now.as_second())
    }

    fn signed_text(&self, expiry: &str) -> String {
        format!("{expiry} {} {}", self.cookie_name, self.hub)
    }
}

fn random_text() -> io::Result<String> {
    let bytes = rand::generate::<[u8; 32]>(&rand::SystemRandom::new());
    Ok(URL_SAFE_NO_PAD.encode(bytes.map_err(|_| io::Error::other("the system has no random numbers"))?.expose()))
}

/// Reads the file, or writes it if it is missing or has been cut short.
fn stored_secret(file: &Path) -> io::Result<String> {
    let fresh = random_text()?;
    if let Some(stored) = fs::read_to_string(file).ok().filter(|stored| stored.len() == fresh.len()) {
        return Ok(stored);
    }
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(file)?.write_all(fresh.as_bytes())?;
    Ok(fresh)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent_back(set_cookie: &str) -> HeaderMap {
        let pair = set_cookie.split(';').next().unwrap();
        HeaderMap::from_iter([(header::COOKIE, format!("other=1; {pair}").parse().unwrap())])
    }

    #[test]
    fn a_session_outlasts_a_restart_but_not_its_life_or_a_change_of_hub() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("state/ui.key");
        let start = |hub: &str| LocalSessions::new(Some(&file), 8765, hub.into()).unwrap();
        let now = Timestamp::now();
        let headers = sent_back(&start("a").cookie(now));
        assert!(start("a").accepts(&headers, now));
        assert!(!start("a").accepts(&headers, now + SESSION_LIFE));
        assert!(!start("b").accepts(&headers, now));
        let prolonged = start("a").cookie(now).replacen('=', "=9", 1);
        assert!(!start("a").accepts(&sent_back(&prolonged), now));
        fs::write(&file, "").unwrap();
        assert!(!start("a").accepts(&headers, now));
    }

    #[test]
    fn the_browsers_ticket_works_once() {
        let sessions = LocalSessions::new(None, 1, String::new()).unwrap();
        let ticket = sessions.issue_single_use_ticket().unwrap();
        assert_eq!(["", &ticket, &ticket].map(|ticket| sessions.redeem(ticket)), [false, true, false]);
        assert!(sessions.redeem(&sessions.lasting_ticket) && sessions.redeem(&sessions.lasting_ticket));
    }
}
