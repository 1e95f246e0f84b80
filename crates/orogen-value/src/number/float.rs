//! Binary floating point of any precision: exact integer arithmetic, then one rounding to even.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem};
use dashu_int::{IBig, UBig};

use super::NumberError;

/// The number of bits in 1e100000, give or take.
const MAX_MAGNITUDE: i64 = 332_200;

pub(super) fn check_magnitude(bits: i64) -> Result<(), NumberError> {
    if bits.abs() <= MAX_MAGNITUDE { Ok(()) } else { Err(NumberError::OutOfRange) }
}

/// `mantissa * 2^exponent`, where the mantissa is odd, or zero with a zero exponent.
#[derive(Clone)]
pub(super) struct Float {
    pub negative: bool,
    pub infinite: bool,
    pub mantissa: UBig,
    pub exponent: i64,
    pub precision: u32,
}

impl Float {
    pub fn infinity(negative: bool, precision: u32) -> Float {
        Float { infinite: true, ..Float::zero(negative, precision) }
    }

    pub fn zero(negative: bool, precision: u32) -> Float {
        Float { negative, infinite: false, mantissa: UBig::ZERO, exponent: 0, precision }
    }

    pub fn rounded(negative: bool, mut mantissa: UBig, mut exponent: i64, precision: u32) -> Float {
        let excess = mantissa.bit_len().saturating_sub(precision as usize);
        if excess > 0 {
            let is_tie = mantissa.trailing_zeros() == Some(excess - 1);
            let up = mantissa.bit(excess - 1) && (!is_tie || mantissa.bit(excess));
            mantissa = (mantissa >> excess) + u8::from(up);
            exponent += excess as i64;
        }
        match mantissa.trailing_zeros() {
            Some(zeros) => Float {
                negative,
                infinite: false,
                mantissa: mantissa >> zeros,
                exponent: exponent + zeros as i64,
                precision,
            },
            None => Float::zero(negative, precision),
        }
    }

    /// `dividend / divisor * 2^exponent`, for a divisor other than zero.
    pub fn quotient(negative: bool, dividend: &UBig, divisor: &UBig, exponent: i64, precision: u32) -> Float {
        let shift = (precision as usize + 2 + divisor.bit_len()).saturating_sub(dividend.bit_len());
        let (quotient, remainder) = (dividend << shift).div_rem(divisor);
        // One more low bit stands for the remainder, so that a near tie is not taken for a tie.
        let mantissa = (quotient << 1) + u8::from(!remainder.is_zero());
        Float::rounded(negative, mantissa, exponent - shift as i64 - 1, precision)
    }

    pub fn from_f64(value: f64) -> Float {
        let (negative, precision) = (value.is_sign_negative(), f64::MANTISSA_DIGITS);
        if value.is_infinite() {
            return Float::infinity(negative, precision);
        }
        let fraction = value.to_bits() & ((1 << 52) - 1);
        let (mantissa, exponent) = match (value.to_bits() >> 52 & 0x7ff) as i64 {
            0 => (fraction, -1074),
            biased => (fraction | 1 << 52, biased - 1075),
        };
        Float::rounded(negative, mantissa.into(), exponent, precision)
    }

    pub fn in_range(self) -> Result<Float, NumberError> {
        check_magnitude(self.magnitude()).map(|()| self)
    }

    /// The position of the highest bit.
    fn magnitude(&self) -> i64 {
        self.mantissa.bit_len() as i64 + self.exponent
    }

    fn is_zero(&self) -> bool {
        !self.infinite && self.mantissa.is_zero()
    }

    pub fn is_integer(&self) -> bool {
        !self.infinite && self.exponent >= 0
    }

    pub fn sign(&self) -> Ordering {
        match (self.is_zero(), self.negative) {
            (true, _) => Ordering::Equal,
            (false, true) => Ordering::Less,
            (false, false) => Ordering::Greater,
        }
    }

    pub fn to_integer(&self) -> Option<IBig> {
        self.is_integer().then(|| self.scaled_to(0))
    }

    /// The value as a machine integer, if that loses nothing and prints the same.
    pub fn to_small(&self) -> Option<i64> {
        let fits = self.magnitude() <= i64::from(self.precision.min(64)) && !(self.is_zero() && self.negative);
        if fits { self.to_integer()?.try_into().ok() } else { None }
    }

    /// The signed mantissa for an exponent that is no greater than this one's.
    fn scaled_to(&self, exponent: i64) -> IBig {
        let scaled = IBig::from(&self.mantissa << (self.exponent - exponent) as usize);
        if self.negative { -scaled } else { scaled }
    }

    pub fn compare(&self, other: &Float) -> Ordering {
        let infinity = |float: &Float| if float.infinite { float.sign() } else { Ordering::Equal };
        infinity(self).cmp(&infinity(other)).then_with(|| {
            let exponent = self.exponent.min(other.exponent);
            self.scaled_to(exponent).cmp(&other.scaled_to(exponent))
        })
    }

    pub fn negated(&self) -> Float {
        Float { negative: !self.negative, ..self.clone() }
    }

    /// The whole part.
    pub fn truncated(self) -> Float {
        if self.exponent >= 0 {
            return self;
        }
        let whole = self.mantissa >> self.exponent.unsigned_abs() as usize;
        Float::rounded(self.negative && !whole.is_zero(), whole, 0, self.precision)
    }

    pub fn add(&self, other: &Float, precision: u32) -> Result<Float, NumberError> {
        match (self.infinite, other.infinite) {
            (true, true) if self.negative != other.negative => Err(NumberError::Undefined),
            (true, _) => Ok(Float::infinity(self.negative, precision)),
            (_, true) => Ok(Float::infinity(other.negative, precision)),
            _ => {
                let exponent = self.exponent.min(other.exponent);
                let sum = self.scaled_to(exponent) + other.scaled_to(exponent);
                let negative = sum < IBig::ZERO || self.negative && other.negative;
                Ok(Float::rounded(negative, sum.into_parts().1, exponent, precision))
            }
        }
    }

    pub fn mul(&self, other: &Float, precision: u32) -> Result<Float, NumberError> {
        let negative = self.negative != other.negative;
        match (self.infinite || other.infinite, self.is_zero() || other.is_zero()) {
            (true, true) => Err(NumberError::Undefined),
            (true, false) => Ok(Float::infinity(negative, precision)),
            _ => Ok(Float::rounded(
                negative,
                &self.mantissa * &other.mantissa,
                self.exponent + other.exponent,
                precision,
            )),
        }
    }

    pub fn div(&self, other: &Float, precision: u32) -> Result<Float, NumberError> {
        let negative = self.negative != other.negative;
        match (self.infinite || other.is_zero(), self.is_zero() || other.infinite) {
            (true, true) => Err(NumberError::Undefined),
            (true, false) => Ok(Float::infinity(negative, precision)),
            (false, true) => Ok(Float::zero(negative, precision)),
            (false, false) => Ok(Float::quotient(
                negative,
                &self.mantissa,
                &other.mantissa,
                self.exponent - other.exponent,
                precision,
            )),
        }
    }
}
