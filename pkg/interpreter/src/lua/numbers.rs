//! Numbers as text. Karmada's Lua prints every digit, while the C implementation rounds to 14, so that
//! `"" .. 1e15` would be `1e+15`.

/// 2^63, the first whole number that is not printed as one.
const INTEGER_LIMIT: f64 = -(i64::MIN as f64);

pub(super) fn as_integer(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && (-INTEGER_LIMIT..INTEGER_LIMIT).contains(&number)).then_some(number as i64)
}

/// A whole number in full, and any other as Go's `%v` prints it.
pub(super) fn text(number: f64) -> String {
    if let Some(integer) = as_integer(number) {
        return integer.to_string();
    }
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((_, -4..21)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if number.is_nan() => "NaN".into(),
        None => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
    }
}
