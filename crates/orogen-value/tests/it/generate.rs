//! Seeded generators of types and of values that conform to them.

use orogen_value::{Bound, Marks, Number, Str, Type, Unknown, Value};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn config() -> ProptestConfig {
    ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn text() -> impl Strategy<Value = Str> {
    let characters = ['a', 'b', 'é', '"', '\\', '\n', '\0', '<', '\u{2028}', '😀'];
    vec(prop::sample::select(characters.to_vec()), 0..4).prop_map(|chars| String::from_iter(chars).into())
}

/// Finite numbers as precise as literals.
pub fn literals() -> impl Strategy<Value = Number> {
    (any::<i64>(), 0..60u32, -30..30)
        .prop_map(|(digits, shift, exponent)| format!("{}e{exponent}", digits >> shift).parse().unwrap())
}

fn types() -> impl Strategy<Value = Type> {
    prop::sample::select(vec![Type::Bool, Type::Number, Type::String]).prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(Type::list),
            inner.clone().prop_map(Type::set),
            inner.clone().prop_map(Type::map),
            vec(inner.clone(), 0..3).prop_map(Type::tuple),
            btree_map(text(), inner, 0..3).prop_map(Type::object),
        ]
    })
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Features {
    Known,
    Unknowns,
    UnknownsAndMarks,
}

pub fn values(features: Features) -> impl Strategy<Value = Value> {
    types().prop_flat_map(move |ty| values_of(ty, features))
}

fn values_of(ty: Type, features: Features) -> BoxedStrategy<Value> {
    let of = |ty: &Type| values_of(ty.clone(), features);
    let known = match ty.clone() {
        Type::Dynamic | Type::Bool => any::<bool>().prop_map(Value::bool).boxed(),
        Type::Number => prop_oneof![literals(), any::<i64>().prop_map(Number::from)].prop_map(Value::number).boxed(),
        Type::String => text().prop_map(Value::string).boxed(),
        ref ty @ (Type::List(ref element) | Type::Set(ref element)) => {
            (Just(ty.clone()), vec(of(element), 0..4)).prop_map(|(ty, items)| Value::sequence(&ty, items)).boxed()
        }
        Type::Map(element) => {
            btree_map(text(), of(&element), 0..4).prop_map(move |map| Value::map((*element).clone(), map)).boxed()
        }
        Type::Tuple(types) => types.iter().map(of).collect::<Vec<_>>().prop_map(Value::tuple).boxed(),
        Type::Object(object) => {
            let attributes: Vec<_> = object.iter().map(|(name, ty)| (Just(name.clone()), of(ty))).collect();
            attributes.prop_map(Value::object).boxed()
        }
    };
    let vary = move |(value, roll): (Value, u8)| match roll {
        0 => Value::null(ty.clone()),
        1 if features >= Features::Unknowns => Value::unknown(ty.clone()),
        2 if features >= Features::Unknowns => refined(&ty),
        3 if features == Features::UnknownsAndMarks => value.marked(Marks::SENSITIVE),
        4 if features == Features::UnknownsAndMarks => value.marked(Marks::EPHEMERAL),
        _ => value,
    };
    (known, 0..12u8).prop_map(vary).boxed()
}

fn refined(ty: &Type) -> Value {
    let plain = Unknown::not_null(ty.clone());
    Value::refined(match ty {
        Type::String => Unknown { prefix: "web-".into(), ..plain },
        Type::Number => Unknown { min: Some(Bound { value: Number::from(-3), inclusive: false }), ..plain },
        _ if ty.is_collection() => Unknown { min_len: 1, max_len: Some(300), ..plain },
        _ => plain,
    })
}

/// The refinements of every unknown in a value, which `==` ignores.
pub fn refinements(value: &Value) -> Vec<Unknown> {
    let mut found = Vec::new();
    value.walk(|_, part| {
        found.extend(part.as_unknown().cloned());
        true
    });
    found
}
