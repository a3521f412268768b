//! A bootstrap token.

use std::{fmt, str::FromStr};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::{
    hmac,
    rand::{SecureRandom, SystemRandom},
};

const ALPHABET: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";
const ID_LENGTH: usize = 6;
const SECRET_LENGTH: usize = 16;

/// A token is written as `<id>.<secret>`. Only [`Token::reveal`] shows the second part.
#[derive(Clone)]
pub struct Token {
    pub(super) id: String,
    pub(super) secret: String,
}

#[derive(Debug, thiserror::Error)]
#[error("a token is 6 lowercase letters or digits, which are its ID, then a dot and 16 more")]
pub struct InvalidToken;

impl Token {
    /// Returns `None` if the system has no source of randomness.
    pub fn generate() -> Option<Self> {
        Some(Self { id: random_word(ID_LENGTH)?, secret: random_word(SECRET_LENGTH)? })
    }

    /// The ID in a whole token, or an ID alone.
    pub fn id_in(text: &str) -> Result<String, InvalidToken> {
        if is_word(text, ID_LENGTH) { Ok(text.into()) } else { text.parse().map(|token: Self| token.id) }
    }

    pub fn reveal(&self) -> String {
        format!("{}.{}", self.id, self.secret)
    }

    /// Checks a detached JWS. The algorithm is always HS256, whatever the header claims.
    pub(super) fn has_signed(&self, content: &str, jws: &str) -> bool {
        let Some((header, tag)) = jws.split_once("..") else { return false };
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.secret.as_bytes());
        let message = format!("{header}.{}", BASE64_URL_SAFE_NO_PAD.encode(content));
        BASE64_URL_SAFE_NO_PAD.decode(tag).is_ok_and(|tag| hmac::verify(&key, message.as_bytes(), &tag).is_ok())
    }
}

impl FromStr for Token {
    type Err = InvalidToken;

    fn from_str(text: &str) -> Result<Self, InvalidToken> {
        let parts = text.split_once('.').filter(|(id, rest)| is_word(id, ID_LENGTH) && is_word(rest, SECRET_LENGTH));
        parts.map(|(id, secret)| Self { id: id.into(), secret: secret.into() }).ok_or(InvalidToken)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("id", &self.id).finish_non_exhaustive()
    }
}

fn is_word(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| ALPHABET.contains(&byte))
}

pub(super) fn random_word(length: usize) -> Option<String> {
    let source = SystemRandom::new();
    let mut word = String::new();
    let mut byte = [0];
    while word.len() < length {
        source.fill(&mut byte).ok()?;
        // Values past the alphabet are drawn again, which keeps every letter as likely as the next.
        word.extend(ALPHABET.get(usize::from(byte[0] % 64)).copied().map(char::from));
    }
    Some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_has_one_form_and_keeps_its_secret_out_of_logs() {
        let token = Token::generate().unwrap();
        assert_eq!(Token::id_in(&token.reveal()).unwrap(), token.id);
        assert!(!format!("{token:?}").contains(&token.secret));
        for bad in ["", "abcdef.", "ABCDEF.0123456789abcdef", "abcdef.0123456789abcde", "abcde.f0123456789abcdef"] {
            assert!(Token::id_in(bad).is_err(), "{bad}");
        }
    }
}
