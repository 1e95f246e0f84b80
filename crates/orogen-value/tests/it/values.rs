use orogen_value::{Marks, PathStep, Type, Value, conformance, convert, describe, json};
use proptest::prelude::*;

use crate::generate::{Features, config, values};

proptest! {
    #![proptest_config(config())]

    #[test]
    fn marks_survive_as_paths(value in values(Features::UnknownsAndMarks)) {
        let restored = [Marks::SENSITIVE, Marks::EPHEMERAL]
            .into_iter()
            .fold(value.unmarked_deep(), |bare, mark| bare.mark_paths(&value.paths_marked(mark), mark));
        prop_assert_eq!(restored, value);
    }

    #[test]
    fn a_value_conforms_where_its_type_does(value in values(Features::Known), other in values(Features::Known)) {
        let text = json::encode(&value, value.type_ref()).unwrap();
        for ty in [value.type_ref(), other.type_ref()] {
            // A fresh copy has not worked out its type yet.
            let fresh = json::decode_implied(&text).unwrap();
            prop_assert_eq!(conformance(&fresh, ty).is_empty(), fresh.type_ref().conforms_to(ty));
        }
    }

    #[test]
    fn loose_json_converts_back(value in values(Features::Known)) {
        let loose = json::decode_implied(&json::encode(&value, value.type_ref()).unwrap()).unwrap();
        prop_assert_eq!(convert(&loose, value.type_ref()).unwrap(), value);
    }

    #[test]
    fn nulling_unknowns_keeps_the_type(value in values(Features::Unknowns)) {
        prop_assert!(value.unknown_as_null().is_wholly_known());
        prop_assert_eq!(value.unknown_as_null().ty(), value.ty());
    }

    #[test]
    fn a_set_ignores_the_order_given(value in values(Features::Known)) {
        value.walk(|_, part| {
            if let (Type::Set(_), Some(items)) = (part.type_ref(), part.items()) {
                assert_eq!(&Value::sequence(part.type_ref(), items.iter().rev().chain(items).cloned().collect()), part);
            }
            true
        });
    }
}

#[test]
fn replaces_a_part() {
    let value = json::decode_implied(r#"{"a": [1, 2]}"#).unwrap();
    let path = |index| [PathStep::Key("a".into()), PathStep::Index(index)];
    assert_eq!(value.replace_at(&path(1), Value::bool(true)), json::decode_implied(r#"{"a": [1, true]}"#).ok());
    assert_eq!(value.replace_at(&path(2), Value::bool(true)), None);
}

#[test]
fn conformance_lists_every_departure() {
    let value = json::decode_implied(r#"{"a": 1, "extra": 2}"#).unwrap();
    let ty = Type::object([("a".into(), Type::String), ("b".into(), Type::Dynamic)]);
    let errors: Vec<String> = conformance(&value, &ty).iter().map(ToString::to_string).collect();
    let expected = [
        r#"the attribute "extra" is not expected here"#,
        r#"the attribute "b" is required"#,
        "at .a: a string is required, but this is a number",
    ];
    assert_eq!(errors, expected);
}

#[test]
fn errors_keep_secrets() {
    let secret = json::decode_implied(r#"{"hunter2": "hunter2"}"#).unwrap().marked(Marks::SENSITIVE);
    assert_eq!(describe(&secret), "a sensitive value");
    assert!(!convert(&secret, &Type::map(Type::Number)).unwrap_err().to_string().contains("hunter2"));
}
