//! Kubernetes quantities, such as `100m`, `4Gi` and `12e6`, with exact arithmetic.

use std::{cmp::Ordering, fmt, str::FromStr};

/// The longest text that is read.
const MAX_LENGTH: usize = 128;
/// The largest exponent that is read, of either sign.
const MAX_EXPONENT: u32 = 100;
const NANOS_PER_UNIT: i128 = 1_000_000_000;
/// Powers of 1000, from 10^-9.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Powers of 1024, from 1.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An amount of up to 1.7e29, in steps of 1e-9. Comparison ignores the notation: `1Ki` equals `1024`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

/// How a quantity prefers to be printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// `12M`
    #[default]
    Decimal,
    /// `12Mi`
    Binary,
    /// `12e6`
    Exponent,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("a quantity is a number and an optional suffix, such as 100m, 4Gi or 12e6")]
    Malformed,
    #[error("a quantity has at most {MAX_LENGTH} characters")]
    TooLong,
    #[error("a quantity is at most 1.7e29, and its exponent is within ±{MAX_EXPONENT}")]
    OutOfRange,
}

impl Quantity {
    pub fn from_units(units: i64, notation: Notation) -> Self {
        Self { nanos: i128::from(units) * NANOS_PER_UNIT, notation }
    }

    pub fn from_millis(millis: i64) -> Self {
        Self { nanos: i128::from(millis) * (NANOS_PER_UNIT / 1000), notation: Notation::Decimal }
    }

    /// Rounds away from zero, and saturates.
    pub fn to_units(self) -> i64 {
        self.in_steps_of(NANOS_PER_UNIT)
    }

    /// Rounds away from zero, and saturates.
    pub fn to_millis(self) -> i64 {
        self.in_steps_of(NANOS_PER_UNIT / 1000)
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        // Converting and then dividing would round twice.
        format!("{}e-9", self.nanos).parse().expect("an integer with an exponent is a float")
    }

    /// The sum has the notation of its first term that is not zero.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let notation = if self.nanos == 0 { other.notation } else { self.notation };
        Some(Self { nanos: self.nanos.checked_add(other.nanos)?, notation })
    }

    fn in_steps_of(self, step: i128) -> i64 {
        let steps = self.nanos / step + (self.nanos % step).signum();
        i64::try_from(steps).unwrap_or(if steps < 0 { i64::MIN } else { i64::MAX })
    }
}

impl FromStr for Quantity {
    type Err = Error;

    /// As in Kubernetes, what is finer than `1n` rounds away from zero, and a binary quantity stops at 2^63 - 1.
    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            return Err(Error::TooLong);
        }
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return Err(Error::Malformed);
        }
        let (notation, power) = read_suffix(suffix)?;
        let digits = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0').collect();
        let shift = 9 - fraction.len() as i32;
        let size = if notation == Notation::Binary {
            let limit = i128::from(i64::MAX) * NANOS_PER_UNIT;
            shifted(&times(digits, 1 << (10 * power)), shift).map_or(limit, |size| size.min(limit))
        } else {
            shifted(&digits, shift + power).ok_or(Error::OutOfRange)?
        };
        Ok(Self { nanos: if text.starts_with('-') { -size } else { size }, notation })
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The notation, and the power of 1024 (if it is binary) or of 10.
fn read_suffix(suffix: &str) -> Result<(Notation, i32), Error> {
    let index_in = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|index| index as i32);
    if let Some(index) = index_in(&DECIMAL_SUFFIXES) {
        return Ok((Notation::Decimal, 3 * index - 9));
    }
    if let Some(index) = index_in(&BINARY_SUFFIXES) {
        return Ok((Notation::Binary, index));
    }
    let exponent = suffix.strip_prefix(['e', 'E']).ok_or(Error::Malformed)?;
    let (digits, rest) = split_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent));
    if digits.is_empty() || !rest.is_empty() {
        return Err(Error::Malformed);
    }
    let power = exponent.parse::<i32>().ok().filter(|power| power.unsigned_abs() <= MAX_EXPONENT);
    Ok((Notation::Exponent, power.ok_or(Error::OutOfRange)?))
}

/// Long multiplication, since a fraction may have more digits than any integer type.
fn times(mut digits: Vec<u8>, factor: u128) -> Vec<u8> {
    let mut carry = 0;
    for digit in digits.iter_mut().rev() {
        carry += u128::from(*digit) * factor;
        *digit = (carry % 10) as u8;
        carry /= 10;
    }
    carry.to_string().bytes().map(|digit| digit - b'0').chain(digits).collect()
}

/// `digits` × 10^`shift`, rounded up. `None` on overflow.
fn shifted(digits: &[u8], shift: i32) -> Option<i128> {
    let (kept, dropped) = digits.split_at(digits.len().saturating_sub(shift.min(0).unsigned_abs() as usize));
    let mut padded = kept.iter().copied().chain((0..shift).map(|_| 0));
    let size = padded.try_fold(0i128, |size, digit| size.checked_mul(10)?.checked_add(digit.into()))?;
    size.checked_add(dropped.iter().any(|digit| *digit != 0).into())
}

/// The canonical form: a whole number, with the largest suffix that loses nothing.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        let units = self.nanos / NANOS_PER_UNIT;
        match self.notation {
            Notation::Binary if self.nanos % NANOS_PER_UNIT == 0 && units.abs() >= 1024 => {
                let (number, index) = factor_out(units, 1024, BINARY_SUFFIXES.len() - 1);
                write!(f, "{number}{}", BINARY_SUFFIXES[index])
            }
            Notation::Binary | Notation::Decimal => {
                let (number, index) = factor_out(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
                write!(f, "{number}{}", DECIMAL_SUFFIXES[index])
            }
            Notation::Exponent => match factor_out(self.nanos, 1000, usize::MAX) {
                (number, 3) => write!(f, "{number}"),
                (number, index) => write!(f, "{number}e{}", 3 * index as i32 - 9),
            },
        }
    }
}

/// Divides by `base` for as long as that is exact, up to `limit` times, and says how many times.
fn factor_out(mut number: i128, base: i128, limit: usize) -> (i128, usize) {
    let mut times = 0;
    while times < limit && number % base == 0 {
        number /= base;
        times += 1;
    }
    (number, times)
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn printing_is_canonical() {
        for (text, canonical) in [
            ("-0.0Gi", "0"),
            ("0.1", "100m"),
            ("+1.", "1"),
            (".5", "500m"),
            ("1000m", "1"),
            ("1500", "1500"),
            ("12000", "12k"),
            ("1.5Gi", "1536Mi"),
            ("1024Mi", "1Gi"),
            ("0.5Ki", "512"),
            ("0.9765625Ki", "1k"),
            ("1.1Ki", "1126400m"),
            ("8Ei", "9223372036854775807"),
            ("1E", "1E"),
            ("1E3", "1e3"),
            ("1.5e4", "15e3"),
            ("1e-2", "10e-3"),
            ("10e-1", "1"),
            ("0.1n", "1n"),
            ("-1e-100", "-1e-9"),
            ("9007199254740993", "9007199254740993"),
            ("1.0000000000000000000000000000000000000000000001Ki", "1024000000001n"),
        ] {
            assert_eq!(quantity(text).to_string(), canonical, "{text}");
        }
    }

    #[test]
    fn bad_text_is_refused() {
        for text in ["", ".", "Mi", " 1", "1 ", "1.1.M", "--1", "1mi", "1K", "1e", "1e-", "1e1.5", "1e3Ki", "１"] {
            assert_eq!(text.parse::<Quantity>(), Err(Error::Malformed), "{text}");
        }
        for text in ["1e30", "1e2147483647", "1e-2147483648", "0e99999999999999999999"] {
            assert_eq!(text.parse::<Quantity>(), Err(Error::OutOfRange), "{text}");
        }
        assert_eq!("1".repeat(129).parse::<Quantity>(), Err(Error::TooLong));
    }

    #[test]
    fn sums_are_exact_and_keep_the_first_notation() {
        for (left, right, sum) in
            [("0.1", "0.2", "300m"), ("1Gi", "512Mi", "1536Mi"), ("0", "1Ki", "1Ki"), ("1", "1Ki", "1025")]
        {
            assert_eq!(quantity(left).checked_add(quantity(right)).unwrap().to_string(), sum);
        }
        assert_eq!(quantity("1e29").checked_add(quantity("1e29")), None);
    }

    #[test]
    fn conversions_round_away_from_zero_and_saturate() {
        assert_eq!(
            ["1m", "-1001m", "1e29", "-1e29"].map(|text| quantity(text).to_units()),
            [1, -2, i64::MAX, i64::MIN]
        );
        assert_eq!(quantity("1500u").to_millis(), 2);
        assert_eq!(["100m", "1.5Gi"].map(|text| quantity(text).to_f64()), [0.1, 1_610_612_736.0]);
    }

    proptest! {
        #[test]
        fn printing_loses_nothing(text in "[+-]?[0-9]{1,10}(\\.[0-9]{0,30})?([numkMGTPE]|[KMGTPE]i|e-?1?[0-9])?") {
            prop_assert_eq!(quantity(&quantity(&text).to_string()), quantity(&text));
        }

        #[test]
        fn order_is_that_of_the_amounts(kibis: i32, millis: i64) {
            let order = quantity(&format!("{kibis}Ki")).cmp(&Quantity::from_millis(millis));
            prop_assert_eq!(order, (i64::from(kibis) * 1_024_000).cmp(&millis));
        }
    }
}
