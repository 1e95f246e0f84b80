//! `log` and `pow` on 64-bit floats.
//!
//! The last digit of a result ends up in states, and the system's maths library rounds it differently from the
//! peers. These use the same published methods as they do, and so give the same results on every platform.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

// MinGW's own, behind `f64::mul_add`, rounds twice.
use libm::fma;

/// The logarithm of `x` in `base`.
pub(super) fn log(x: f64, base: f64) -> f64 {
    ln(x) / ln(base)
}

/// Splits a finite number into a fraction in [0.5, 1) and a power of two.
fn split(x: f64) -> (f64, i32) {
    let (normal, shift) = if x.is_subnormal() { (x * 2f64.powi(54), -54) } else { (x, 0) };
    let exponent = (normal.to_bits() >> 52 & 0x7ff) as i32 - 1022;
    (f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52), exponent + shift)
}

/// `x * 2^exponent`, in two steps so that neither factor overflows before the product does.
fn scale(x: f64, exponent: i32) -> f64 {
    x * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// The natural logarithm by the argument reduction and minimax polynomial of Sun's fdlibm.
fn ln(x: f64) -> f64 {
    const LN2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    const ODD: [f64; 4] =
        [0.147_981_986_051_165_86, 0.181_835_721_616_180_5, 0.285_714_287_436_623_9, 0.666_666_666_666_673_5];
    const EVEN: [f64; 3] = [0.153_138_376_992_093_73, 0.222_221_984_321_497_84, 0.399_999_999_994_094_2];
    if !x.is_finite() || x <= 0.0 {
        return x.ln();
    }
    let (fraction, exponent) = match split(x) {
        (fraction, exponent) if fraction < FRAC_1_SQRT_2 => (fraction * 2.0, exponent - 1),
        halves => halves,
    };
    let (f, k) = (fraction - 1.0, f64::from(exponent));
    let s = f / (2.0 + f);
    let (square, fourth) = (s * s, (s * s) * (s * s));
    let polynomial = |terms: &[f64]| terms.iter().fold(0.0, |sum, term| term + fourth * sum);
    let remainder = square * polynomial(&ODD) + fourth * polynomial(&EVEN);
    let half_square = 0.5 * f * f;
    k * LN2_HIGH - ((half_square - (s * (half_square + remainder) + k * LN2_LOW)) - f)
}

/// `e^x` by Shibata's method: a Taylor series on a sixteenth of the reduced argument, squared four times.
fn exp(x: f64) -> f64 {
    const LN2_HIGH: f64 = 0.693_147_180_559_663;
    const LN2_LOW: f64 = 2.823_529_056_303_157_7e-13;
    const FACTORIALS: [f64; 8] = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let k = (x * LOG2_E).round_ties_even();
    let reduced = fma(-k, LN2_LOW, fma(-k, LN2_HIGH, x)) / 16.0;
    let series = reduced * FACTORIALS.iter().fold(0.0, |sum, factorial| fma(reduced, sum, 1.0 / factorial));
    let less_one = (0..3).fold(series, |less_one, _| less_one * (less_one + 2.0));
    scale(fma(less_one, less_one + 2.0, 1.0), k as i32)
}

/// `x^y`: the fractional part of the power through `exp`, and the whole part by repeated squaring.
pub(super) fn pow(x: f64, y: f64) -> f64 {
    if x == 0.0 || !x.is_finite() || y.abs() >= 2f64.powi(63) || x < 0.0 && y.fract() != 0.0 {
        return x.powf(y);
    }
    if y.abs() == 0.5 {
        return if y > 0.0 { x.sqrt() } else { 1.0 / x.sqrt() };
    }
    let (mut whole, fraction) = match (y.abs() as u64, y.abs().fract()) {
        (whole, fraction) if fraction > 0.5 => (whole + 1, fraction - 1.0),
        parts => parts,
    };
    let (mut product, mut product_exponent) = (if fraction == 0.0 { 1.0 } else { exp(fraction * ln(x)) }, 0);
    let (mut square, mut square_exponent) = split(x);
    while whole > 0 {
        if square_exponent.abs() > 1 << 12 {
            // The result is far outside the range of a float, whatever else is multiplied in.
            product_exponent += square_exponent;
            break;
        }
        if whole & 1 == 1 {
            (product, product_exponent) = (product * square, product_exponent + square_exponent);
        }
        let (fraction, exponent) = split(square * square);
        (square, square_exponent, whole) = (fraction, 2 * square_exponent + exponent, whole >> 1);
    }
    if y < 0.0 { scale(1.0 / product, -product_exponent) } else { scale(product, product_exponent) }
}
