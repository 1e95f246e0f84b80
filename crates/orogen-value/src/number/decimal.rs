//! Numbers to and from decimal text.

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::NumberError;
use super::float::{Float, check_magnitude};

/// How a number is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `1234.5`; the digits asked for are those after the point.
    Plain,
    /// `1.2345e+03`; the digits asked for are those after the point.
    Scientific,
    /// Scientific for very large and very small numbers; the digits asked for are the significant ones.
    General,
}

/// Reads `Inf`, or digits with an optional point and an exponent of ten (`e`) or of two (`p`).
pub(super) fn parse(text: &str, precision: u32) -> Result<Float, NumberError> {
    let negative = text.starts_with('-');
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(text, "Inf" | "inf") {
        return Ok(Float::infinity(negative, precision));
    }
    let (number, suffix) = text.split_at(text.find(['e', 'E', 'p', 'P']).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(NumberError::Syntax);
    }
    let exponent: i64 = suffix.get(1..).map_or(Ok(0), str::parse).map_err(|_| NumberError::Syntax)?;
    let mantissa: UBig = digits.parse().map_err(|_| NumberError::Syntax)?;
    if mantissa.is_zero() {
        return Ok(Float::zero(negative, precision));
    }
    let exponent = i64::from(i32::try_from(exponent).map_err(|_| NumberError::OutOfRange)?);
    let twos = exponent - fraction.len() as i64;
    let fives = if suffix.starts_with(['p', 'P']) { twos - exponent } else { twos };
    check_magnitude(mantissa.bit_len() as i64 + twos + (fives as f64 * 5f64.log2()) as i64)?;
    let power = power_of_five(fives.unsigned_abs());
    Ok(match fives {
        0.. => Float::rounded(negative, mantissa * power, twos, precision),
        _ => Float::quotient(negative, &mantissa, &power, twos, precision),
    })
}

fn power_of_five(exponent: u64) -> UBig {
    UBig::from(5u8).pow(exponent as usize)
}

pub(super) fn to_f64(float: &Float) -> f64 {
    let magnitude = if float.infinite {
        f64::INFINITY
    } else {
        let exact = Decimal::exact(&float.mantissa, float.exponent);
        exact.scientific(exact.digits.len()).parse().unwrap_or(f64::INFINITY)
    };
    if float.negative { -magnitude } else { magnitude }
}

pub(super) fn format(float: &Float, notation: Notation, digits: Option<usize>) -> String {
    if float.infinite {
        return if float.negative { "-Inf" } else { "+Inf" }.to_owned();
    }
    let decimal = match digits.map(|digits| digits as i64) {
        None => Decimal::shortest(float),
        Some(digits) => {
            let exact = Decimal::exact(&float.mantissa, float.exponent);
            let keep = match notation {
                Notation::Plain => exact.point + digits,
                Notation::Scientific => digits + 1,
                Notation::General => digits.max(1),
            };
            exact.rounded(keep)
        }
    };
    let scientific = || decimal.scientific(decimal.digits.len().saturating_sub(1));
    let plain = || decimal.plain((decimal.digits.len() as i64 - decimal.point).max(0) as usize);
    let magnitude = match (notation, digits) {
        (Notation::Plain, Some(digits)) => decimal.plain(digits),
        (Notation::Plain, None) => plain(),
        (Notation::Scientific, Some(digits)) => decimal.scientific(digits),
        (Notation::Scientific, None) => scientific(),
        (Notation::General, _) => {
            let plain_below = digits.map_or(6, |digits| digits.max(1) as i64);
            if (-4..plain_below).contains(&decimal.exponent()) { plain() } else { scientific() }
        }
    };
    if float.negative { format!("-{magnitude}") } else { magnitude }
}

/// `0.digits * 10^point`, with ASCII digits and no trailing zeros.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    fn new(mut digits: Vec<u8>, point: i64) -> Decimal {
        while digits.pop_if(|digit| *digit == b'0').is_some() {}
        Decimal { point: if digits.is_empty() { 0 } else { point }, digits }
    }

    fn exact(mantissa: &UBig, exponent: i64) -> Decimal {
        let whole = match exponent {
            0.. => mantissa << exponent as usize,
            _ => mantissa * power_of_five(exponent.unsigned_abs()),
        };
        let digits = whole.to_string().into_bytes();
        let point = digits.len() as i64 + exponent.min(0);
        Decimal::new(digits, point)
    }

    /// The fewest digits that stay within half a unit in the last place.
    fn shortest(float: &Float) -> Decimal {
        let exact = Decimal::exact(&float.mantissa, float.exponent);
        if exact.digits.is_empty() {
            return exact;
        }
        let shift = float.precision as usize + 1 - float.mantissa.bit_len();
        let (halves, exponent) = (&float.mantissa << shift, float.exponent - shift as i64);
        let lower = Decimal::exact(&(&halves - 1u8), exponent);
        let upper = Decimal::exact(&(&halves + 1u8), exponent);
        // A boundary itself reads back as this number only if ties round toward it.
        let inclusive = !halves.bit(1);
        for kept in 1..=exact.digits.len() {
            let index = kept as i64 - 1;
            let (low, digit, high) = (lower.digit(index), exact.digit(index), upper.digit(index));
            let may_cut = low != digit || inclusive && kept == lower.digits.len();
            let may_raise = high != digit && (inclusive || digit + 1 < high || kept < upper.digits.len());
            match (may_cut, may_raise) {
                (true, true) => return exact.rounded(kept as i64),
                (true, false) | (false, true) => return exact.cut(kept, may_raise),
                (false, false) => {}
            }
        }
        exact
    }

    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.digits.get(index)).copied().unwrap_or(b'0')
    }

    /// The power of ten of the first digit.
    fn exponent(&self) -> i64 {
        if self.digits.is_empty() { 0 } else { self.point - 1 }
    }

    /// Rounds half to even, to this many digits.
    fn rounded(self, keep: i64) -> Decimal {
        let next = self.digit(keep);
        let is_tie = next == b'5' && keep + 1 == self.digits.len() as i64;
        let up = if is_tie { self.digit(keep - 1) % 2 == 1 } else { next >= b'5' };
        self.cut(keep.max(0) as usize, up)
    }

    fn cut(mut self, keep: usize, up: bool) -> Decimal {
        self.digits.truncate(keep);
        if up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => return Decimal { digits: vec![b'1'], point: self.point + 1 },
            }
        }
        Decimal::new(self.digits, self.point)
    }

    /// The digits with the point before index `point`, and this many after it.
    fn layout(&self, point: i64, fraction: usize) -> String {
        let digit = |index| char::from(self.digit(index));
        let mut text: String = ((point - 1).min(0)..point).map(digit).collect();
        if fraction > 0 {
            text.push('.');
            text.extend((point..point + fraction as i64).map(digit));
        }
        text
    }

    fn plain(&self, fraction: usize) -> String {
        self.layout(self.point, fraction)
    }

    fn scientific(&self, fraction: usize) -> String {
        format!("{}e{:+03}", self.layout(1, fraction), self.exponent())
    }
}
