//! Durations in Go's syntax, such as `1m30s`.

use std::{fmt, str::FromStr, time::Duration};

/// Each unit's length in nanoseconds. Unicode has two characters for micro, and Go accepts both.
const UNITS: [(&str, u64); 8] = [
    ("h", 3_600_000_000_000),
    ("m", 60_000_000_000),
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("\u{b5}s", 1_000),
    ("\u{3bc}s", 1_000),
    ("ns", 1),
];
const SYNTAX: &str = "expected a duration such as 500ms, 1m30s or 1.5h";
const TOO_LONG: &str = "a duration can't exceed 292 years";

/// A duration as Go writes it, but never negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GoDuration(pub Duration);

impl GoDuration {
    /// Parses a duration, and refuses zero.
    pub fn positive(text: &str) -> Result<Self, &'static str> {
        let duration: Self = text.parse()?;
        if duration.0.is_zero() { Err("it must be longer than zero") } else { Ok(duration) }
    }
}

impl FromStr for GoDuration {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
        let mut rest = match text.strip_prefix('+').unwrap_or(text) {
            "" => return Err(SYNTAX),
            "0" => "",
            negative if negative.starts_with('-') => return Err("a duration can't be negative"),
            terms => terms,
        };
        let mut total = 0;
        while !rest.is_empty() {
            let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c)).ok_or(SYNTAX)?);
            let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
            let (_, unit) = UNITS.iter().find(|(name, _)| *name == unit).ok_or(SYNTAX)?;
            total = nanoseconds(number, *unit)?.saturating_add(total);
            rest = tail;
        }
        i64::try_from(total).map(|_| Self(Duration::from_nanos(total))).map_err(|_| TOO_LONG)
    }
}

/// `number` holds only digits and points.
fn nanoseconds(number: &str, unit: u64) -> Result<u64, &'static str> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
        return Err(SYNTAX);
    }
    let whole: u64 = format!("0{whole}").parse().map_err(|_| TOO_LONG)?;
    let fraction = fraction.bytes().rev().fold(0, |smaller, digit| (u64::from(digit - b'0') * unit + smaller) / 10);
    Ok(whole.saturating_mul(unit).saturating_add(fraction))
}

/// Prints the duration in the largest unit that is exact.
impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.0.as_nanos();
        let (name, unit) =
            UNITS.into_iter().find(|(_, unit)| total.is_multiple_of((*unit).into())).unwrap_or(("ns", 1));
        write!(f, "{}{name}", total / u128::from(unit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gos_spellings_are_read_exactly_and_survive_printing() {
        let cases = [
            ("0", 0),
            ("+5s", 5_000_000_000),
            ("1m30s", 90_000_000_000),
            ("1.5h", 5_400_000_000_000),
            (".25ms", 250_000),
            ("5.s", 5_000_000_000),
            ("1µs1us1ns", 2_001),
            ("0.3333333333333333333333333s", 333_333_333),
            ("2562047h47m16.854775807s", i64::MAX.unsigned_abs()),
        ];
        for (text, nanoseconds) in cases {
            let expected = GoDuration(Duration::from_nanos(nanoseconds));
            assert_eq!(text.parse(), Ok(expected), "{text}");
            assert_eq!(expected.to_string().parse(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in
            ["", "5", "s", ".s", "1.2.3s", "1d", "1 s", "-1s", "1m30", "1e3s", "2562048h", "99999999999999999999h"]
        {
            assert!(text.parse::<GoDuration>().is_err(), "{text}");
        }
    }
}
