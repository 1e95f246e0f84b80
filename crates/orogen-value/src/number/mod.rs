//! Numbers: binary floating point in which each value has its own precision.
//!
//! Results end up in states, so every rounding is the one that the peers make.

mod decimal;
mod float;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use decimal::Notation;
use float::Float;

/// The precision in bits of a number that was read from text.
const TEXT_PRECISION: u32 = 512;
/// The precision of counts and indexes.
const COUNT_PRECISION: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("this is not a decimal number")]
    Syntax,
    #[error("the number's magnitude is outside the supported range of 1e-100000 to 1e100000")]
    OutOfRange,
    #[error("the result is not a number, as with 0 / 0 or infinity minus infinity")]
    Undefined,
}

/// A number, possibly infinite or negative zero, but never NaN.
///
/// `==` is the language's: fractions are equal when they print alike. [`Number::compare`] is exact.
#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    /// A whole number with no more bits than its precision.
    Small {
        value: i64,
        precision: u32,
    },
    Big(Arc<Float>),
}

impl Number {
    /// A whole number as precise as a literal. `From<i64>` gives the lesser precision of a count.
    pub fn literal(value: i64) -> Number {
        Number(Repr::Small { value, precision: TEXT_PRECISION })
    }

    /// Reads a decimal number at the precision of a literal.
    pub fn parse(text: &str) -> Result<Number, NumberError> {
        match text.parse::<i64>() {
            Ok(value) if value != 0 || !text.starts_with('-') => Ok(Number::literal(value)),
            _ => decimal::parse(text, TEXT_PRECISION).map(Number::from_float),
        }
    }

    /// A number of 53 bits' precision, or `None` for NaN.
    pub fn from_f64(value: f64) -> Option<Number> {
        (!value.is_nan()).then(|| Number::from_float(Float::from_f64(value)))
    }

    /// The whole number with these digits, most significant first, held exactly.
    pub fn from_digits(negative: bool, digits: &[u8], radix: u8) -> Result<Number, NumberError> {
        let mut magnitude = UBig::ZERO;
        for digit in digits {
            magnitude = magnitude * radix + digit;
            float::check_magnitude(magnitude.bit_len() as i64)?;
        }
        Ok(Number::whole(negative && !magnitude.is_zero(), magnitude, COUNT_PRECISION))
    }

    fn whole(negative: bool, magnitude: UBig, least_precision: u32) -> Number {
        let precision = least_precision.max(magnitude.bit_len() as u32);
        Number::from_float(Float::rounded(negative, magnitude, 0, precision))
    }

    fn from_float(float: Float) -> Number {
        match float.to_small() {
            Some(value) => Number(Repr::Small { value, precision: float.precision }),
            None => Number(Repr::Big(Arc::new(float))),
        }
    }

    fn float(&self) -> Cow<'_, Float> {
        match &self.0 {
            Repr::Small { value, precision } => {
                Cow::Owned(Float::rounded(*value < 0, value.unsigned_abs().into(), 0, *precision))
            }
            Repr::Big(float) => Cow::Borrowed(float),
        }
    }

    /// The precision in bits.
    pub fn precision(&self) -> u32 {
        match &self.0 {
            Repr::Small { precision, .. } => *precision,
            Repr::Big(float) => float.precision,
        }
    }

    /// The number, if it is whole and in range.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        match &self.0 {
            Repr::Small { value, .. } => Some(*value),
            Repr::Big(float) => float.to_integer()?.try_into().ok(),
        }
    }

    /// The number, if a machine integer and its precision say all there is to say about it.
    pub(crate) fn as_small(&self) -> Option<i64> {
        match self.0 {
            Repr::Small { value, .. } => Some(value),
            Repr::Big(_) => None,
        }
    }

    /// The number, if it is whole and in range.
    pub fn as_i128(&self) -> Option<i128> {
        self.to_integer()?.try_into().ok()
    }

    /// The number, if it is whole and in range.
    pub fn as_u128(&self) -> Option<u128> {
        self.to_integer()?.try_into().ok()
    }

    /// All the digits of a whole number in a radix from 2 to 36, after `-` if it is negative.
    pub fn to_radix(&self, radix: u8) -> Option<String> {
        Some(self.to_integer()?.in_radix(radix).to_string())
    }

    fn to_integer(&self) -> Option<IBig> {
        self.float().to_integer()
    }

    /// The nearest `f64`.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small { value, .. } => *value as f64,
            Repr::Big(float) => decimal::to_f64(float),
        }
    }

    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Small { .. } => true,
            Repr::Big(float) => float.is_integer(),
        }
    }

    pub fn is_infinite(&self) -> bool {
        matches!(&self.0, Repr::Big(float) if float.infinite)
    }

    /// How the number compares with zero.
    pub fn sign(&self) -> Ordering {
        match &self.0 {
            Repr::Small { value, .. } => value.cmp(&0),
            Repr::Big(float) => float.sign(),
        }
    }

    /// The exact order.
    #[inline]
    pub fn compare(&self, other: &Number) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Small { value: a, .. }, Repr::Small { value: b, .. }) => a.cmp(b),
            _ => self.float().compare(&other.float()),
        }
    }

    /// Tries an operation on machine integers, which is exact when both are small and the result has room.
    #[inline]
    fn small(&self, other: &Number, operation: impl FnOnce(i64, i64) -> Option<i64>) -> Option<Number> {
        match (&self.0, &other.0) {
            (&Repr::Small { value: a, precision: p }, &Repr::Small { value: b, precision: q })
                if p.max(q) >= COUNT_PRECISION =>
            {
                Some(Number(Repr::Small { value: operation(a, b)?, precision: p.max(q) }))
            }
            _ => None,
        }
    }

    fn big(
        &self,
        other: &Number,
        operation: impl FnOnce(&Float, &Float, u32) -> Result<Float, NumberError>,
    ) -> Result<Number, NumberError> {
        let precision = self.precision().max(other.precision());
        operation(&self.float(), &other.float(), precision)?.in_range().map(Number::from_float)
    }

    pub fn checked_add(&self, other: &Number) -> Result<Number, NumberError> {
        self.small(other, i64::checked_add).map_or_else(|| self.big(other, Float::add), Ok)
    }

    pub fn checked_sub(&self, other: &Number) -> Result<Number, NumberError> {
        self.small(other, i64::checked_sub).map_or_else(|| self.big(&other.negated(), Float::add), Ok)
    }

    /// The product, which takes as much precision as it needs, up to that of a literal.
    pub fn checked_mul(&self, other: &Number) -> Result<Number, NumberError> {
        let small = self.small(other, |a, b| a.checked_mul(b).filter(|product| *product != 0 || (a < 0) == (b < 0)));
        let big = |a: &Float, b: &Float, precision: u32| {
            let product = a.mul(b, TEXT_PRECISION)?;
            Ok(Float { precision: precision.max(product.mantissa.bit_len() as u32), ..product })
        };
        small.map_or_else(|| self.big(other, big), Ok)
    }

    /// The quotient. Dividing anything but zero by zero gives an infinity.
    pub fn checked_div(&self, other: &Number) -> Result<Number, NumberError> {
        let small = self.small(other, |a, b| (a.checked_rem(b)? == 0 && (a != 0 || b > 0)).then(|| a / b));
        small.map_or_else(|| self.big(other, Float::div), Ok)
    }

    /// The remainder, with the sign and precision of the dividend. A zero divisor leaves the dividend.
    pub fn checked_rem(&self, other: &Number) -> Result<Number, NumberError> {
        if let (&Repr::Small { value: a, precision }, &Repr::Small { value: b, .. }) = (&self.0, &other.0)
            && (precision >= TEXT_PRECISION || i32::try_from(a).is_ok())
            && let Some(value) = a.checked_rem(b)
        {
            return Ok(Number(Repr::Small { value, precision }));
        }
        if self.is_infinite() || other.is_infinite() {
            return self.checked_mul(other);
        }
        if other.sign().is_eq() {
            return Ok(self.clone());
        }
        self.big(other, |a, b, precision| {
            let whole = a.div(b, precision)?.truncated();
            let whole = Float::rounded(whole.negative, whole.mantissa, whole.exponent, a.precision);
            a.add(&b.mul(&whole, a.precision)?.negated(), a.precision)
        })
    }

    pub fn negated(&self) -> Number {
        match self.0 {
            Repr::Small { value, precision } if value != 0 && value != i64::MIN => {
                Number(Repr::Small { value: -value, precision })
            }
            _ => Number::from_float(self.float().negated()),
        }
    }

    pub fn abs(&self) -> Number {
        if self.float().negative { self.negated() } else { self.clone() }
    }

    pub fn floor(&self) -> Number {
        self.rounded_toward(Ordering::Less)
    }

    pub fn ceil(&self) -> Number {
        self.rounded_toward(Ordering::Greater)
    }

    fn rounded_toward(&self, direction: Ordering) -> Number {
        match &self.0 {
            Repr::Big(float) if !float.infinite && float.exponent <= 0 => {
                let away = !float.is_integer() && float.sign() == direction;
                let magnitude = (&float.mantissa >> float.exponent.unsigned_abs() as usize) + u8::from(away);
                Number::whole(float.negative && !magnitude.is_zero(), magnitude, float.precision)
            }
            _ => self.clone(),
        }
    }

    /// The number as Go's `%e`, `%f` or `%g` writes it. Without `digits`, it has as many as identify it.
    pub fn format(&self, notation: Notation, digits: Option<usize>) -> String {
        match (&self.0, notation, digits) {
            (Repr::Small { value, .. }, Notation::General, Some(digits))
                if value.unsigned_abs().checked_ilog10().is_none_or(|log| (log as usize) < digits) =>
            {
                value.to_string()
            }
            _ => decimal::format(&self.float(), notation, digits),
        }
    }
}

impl From<i64> for Number {
    #[inline]
    fn from(value: i64) -> Number {
        Number(Repr::Small { value, precision: COUNT_PRECISION })
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Number {
        i64::try_from(value).map_or_else(|_| Number::whole(false, value.into(), COUNT_PRECISION), Number::from)
    }
}

impl From<usize> for Number {
    fn from(value: usize) -> Number {
        Number::from(value as u64)
    }
}

impl From<i32> for Number {
    fn from(value: i32) -> Number {
        Number::from(i64::from(value))
    }
}

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Number, NumberError> {
        Number::parse(text)
    }
}

/// The shortest plain decimal that identifies the number at its precision.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small { value, .. } => value.fmt(f),
            Repr::Big(float) => f.pad(&decimal::format(float, Notation::Plain, None)),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        let is_fraction = |number: &Number| !number.is_integer() && !number.is_infinite();
        let identical = self.compare(other).is_eq();
        if !is_fraction(self) || !is_fraction(other) || self.precision() == other.precision() {
            return identical;
        }
        self.to_string() == other.to_string()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.as_i64() {
            Some(value) => value.hash(state),
            None if self.is_integer() => self.to_integer().hash(state),
            None => self.to_string().hash(state),
        }
    }
}

/// Lossless: the exact binary value as text, and the precision.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = match &self.0 {
            Repr::Big(float) if !float.infinite => {
                format!("{}{}p{}", if float.negative { "-" } else { "" }, float.mantissa, float.exponent)
            }
            _ => self.to_string(),
        };
        (text, self.precision()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Number, D::Error> {
        let (text, precision) = <(String, u32)>::deserialize(deserializer)?;
        float::check_magnitude(precision.into())
            .and_then(|()| decimal::parse(&text, precision.max(1)))
            .map(Number::from_float)
            .map_err(serde::de::Error::custom)
    }
}
