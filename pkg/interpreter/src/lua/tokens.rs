//! Cuts Lua source into tokens as Karmada's Lua does. It checks nothing, and loses no byte.

pub(super) fn tokens(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = source;
    std::iter::from_fn(move || {
        let (token, after) = rest.split_at(token_length(rest).min(rest.len()));
        rest = after;
        (!token.is_empty()).then_some(token)
    })
}

/// Whether the token is white space or a comment.
pub(super) fn is_blank(token: &[u8]) -> bool {
    token.trim_ascii().is_empty() || token.starts_with(b"--")
}

pub(super) fn is_name(token: &[u8]) -> bool {
    const KEYWORDS: &str =
        "and break do else elseif end false for function if in local nil not or repeat return then true until while";
    is_word(token) && !KEYWORDS.split(' ').any(|keyword| keyword.as_bytes() == token)
}

fn is_word(token: &[u8]) -> bool {
    token.first().is_some_and(|byte| byte.is_ascii_alphabetic() || *byte == b'_')
}

pub(super) fn is_number(token: &[u8]) -> bool {
    matches!(token, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
}

/// The length of a string, a comment, a word, a number, `::` or a run of dots. Anything else is taken byte by byte.
fn token_length(text: &[u8]) -> usize {
    match text {
        [b'.', b'.', b'.', ..] => 3,
        [b'.', b'.', ..] | [b':', b':', ..] => 2,
        [b'-', b'-', comment @ ..] => {
            2 + long_bracket_length(comment).unwrap_or_else(|| run(comment, |byte| !b"\r\n".contains(byte)))
        }
        _ if is_number(text) => number_length(text),
        _ if is_word(text) => run(text, |byte| byte.is_ascii_alphanumeric() || *byte == b'_'),
        [quote @ (b'"' | b'\''), ..] => {
            let mut length = 1;
            while let Some(byte) = text.get(length).filter(|byte| *byte != quote) {
                length += if *byte == b'\\' { 2 } else { 1 };
            }
            length + 1
        }
        _ => long_bracket_length(text).unwrap_or(1),
    }
}

fn run(text: &[u8], belongs: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| belongs(byte)).count()
}

fn number_length(text: &[u8]) -> usize {
    if let [b'0', b'x' | b'X', digits @ ..] = text {
        return 2 + run(digits, u8::is_ascii_hexdigit);
    }
    let end_of_digits = |start: usize| start + run(&text[start..], u8::is_ascii_digit);
    let mut length = end_of_digits(0);
    if text.get(length) == Some(&b'.') {
        length = end_of_digits(length + 1);
    }
    match &text[length..] {
        [b'e' | b'E', b'+' | b'-', ..] => end_of_digits(length + 2),
        [b'e' | b'E', b'0'..=b'9', ..] => end_of_digits(length + 1),
        _ => length,
    }
}

/// The length of `[==[ ... ]==]`, if the text starts with one. One that is never closed takes all the rest.
fn long_bracket_length(text: &[u8]) -> Option<usize> {
    let level = run(text.strip_prefix(b"[")?, |byte| *byte == b'=');
    let inside = text.get(1 + level..)?.strip_prefix(b"[")?;
    let closing = format!("]{}]", "=".repeat(level));
    Some(memchr::memmem::find(inside, closing.as_bytes()).map_or(text.len(), |end| end + 2 * closing.len()))
}
