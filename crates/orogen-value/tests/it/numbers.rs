use orogen_value::{Notation, Number, NumberError};
use proptest::prelude::*;

use crate::generate::{config, literals};

fn float(value: f64) -> Number {
    Number::from_f64(value).unwrap()
}

/// Floats whose sums and quotients neither overflow nor become subnormal.
fn floats() -> impl Strategy<Value = f64> {
    (-1.0..1.0f64, -200..200).prop_map(|(fraction, exponent)| fraction * 2f64.powi(exponent))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn text_reads_back(a in literals(), b in literals()) {
        prop_assume!(b.sign().is_ne());
        let quotient = a.checked_div(&b).unwrap();
        prop_assert!(Number::parse(&quotient.to_string()).unwrap().compare(&quotient).is_eq());
    }

    #[test]
    fn whole_arithmetic_is_exact(a in any::<i64>(), b in any::<i64>(), shift in 0..63u32) {
        let b = b >> shift;
        let (x, y, a, b) = (Number::literal(a), Number::literal(b), i128::from(a), i128::from(b));
        prop_assert_eq!(x.checked_add(&y).unwrap().as_i128(), Some(a + b));
        prop_assert_eq!(x.checked_sub(&y).unwrap().as_i128(), Some(a - b));
        prop_assert_eq!(x.checked_mul(&y).unwrap().as_i128(), Some(a * b));
        prop_assert_eq!(x.checked_rem(&y).unwrap().as_i128(), a.checked_rem(b).or(Some(a)));
    }

    #[test]
    fn rounding_agrees_with_hardware(a in floats(), b in floats()) {
        prop_assert_eq!(float(a).checked_add(&float(b)).unwrap().to_f64(), a + b);
        prop_assert_eq!(float(a).checked_div(&float(b)).unwrap().to_f64(), a / b);
        prop_assert_eq!(float(a).floor().to_f64(), a.floor());
        prop_assert_eq!(float(a).ceil().to_f64(), a.ceil());
        prop_assert_eq!(float(a).compare(&float(b)), a.total_cmp(&b));
    }

    #[test]
    fn printing_agrees_with_the_standard_library(a in floats(), digits in 0..20usize) {
        prop_assert_eq!(float(a).format(Notation::Plain, Some(digits)), format!("{a:.digits$}"));
        prop_assert_eq!(float(a).to_string().parse::<f64>().unwrap(), a);
    }
}

#[test]
fn notations() {
    for (text, notation, digits, expected) in [
        ("1234.5", Notation::Scientific, Some(2), "1.23e+03"),
        ("0", Notation::Scientific, Some(1), "0.0e+00"),
        ("0.000012", Notation::General, None, "1.2e-05"),
        ("100000", Notation::General, Some(3), "1e+05"),
        ("999.96", Notation::General, Some(4), "1000"),
        ("2.5", Notation::Plain, Some(0), "2"),
        ("-0.004", Notation::Plain, Some(2), "-0.00"),
    ] {
        assert_eq!(Number::parse(text).unwrap().format(notation, digits), expected);
    }
}

#[test]
fn extreme_magnitudes_are_refused() {
    assert_eq!(Number::parse("1e999999999"), Err(NumberError::OutOfRange));
    assert_eq!(Number::parse("1e-999999999"), Err(NumberError::OutOfRange));
    let large = Number::parse("1e60000").unwrap();
    assert_eq!(large.checked_mul(&large), Err(NumberError::OutOfRange));
}
