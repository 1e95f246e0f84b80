use orogen_value::{Type, Unknown, Value, json, msgpack};
use proptest::prelude::*;

use crate::generate::{Features, config, refinements, values};

proptest! {
    #![proptest_config(config())]

    #[test]
    fn json_round_trips(value in values(Features::Known)) {
        for ty in [value.ty(), Type::Dynamic] {
            let text = json::encode(&value, &ty).unwrap();
            prop_assert!(serde_json::from_str::<serde_json::Value>(&text).is_ok());
            prop_assert_eq!(&json::decode(&text, &ty).unwrap(), &value);
        }
    }

    #[test]
    fn msgpack_round_trips(value in values(Features::Unknowns)) {
        for ty in [value.ty(), Type::Dynamic] {
            let decoded = msgpack::decode(&msgpack::encode(&value, &ty).unwrap(), &ty).unwrap();
            prop_assert_eq!(refinements(&decoded), refinements(&value));
            prop_assert_eq!(&decoded, &value);
        }
    }

    #[test]
    fn serde_round_trips(value in values(Features::UnknownsAndMarks)) {
        let bytes = rmp_serde::to_vec(&value).unwrap();
        let decoded: Value = rmp_serde::from_slice(&bytes).unwrap();
        prop_assert_eq!(rmp_serde::to_vec(&decoded).unwrap(), bytes);
        prop_assert_eq!(&serde_json::from_str::<Value>(&serde_json::to_string(&value).unwrap()).unwrap(), &value);
        prop_assert_eq!(decoded, value);
    }

    #[test]
    fn both_readers_of_types_agree(value in values(Features::Known)) {
        let text = serde_json::to_string(value.type_ref()).unwrap();
        prop_assert_eq!(json::decode_type(&text).unwrap(), value.ty());
        prop_assert_eq!(serde_json::from_str::<Type>(&text).unwrap(), value.ty());
    }

    #[test]
    fn truncated_input_is_refused(value in values(Features::Known), cut in any::<prop::sample::Index>()) {
        let bytes = msgpack::encode(&value, &Type::Dynamic).unwrap();
        prop_assert!(msgpack::decode(&bytes[..cut.index(bytes.len())], &Type::Dynamic).is_err());
        let text = json::encode(&value, &Type::Dynamic).unwrap();
        prop_assert!(json::decode(&text[..text.floor_char_boundary(cut.index(text.len()))], &Type::Dynamic).is_err());
    }

    #[test]
    fn damaged_msgpack_conforms_or_is_refused(
        value in values(Features::Unknowns),
        at in any::<prop::sample::Index>(),
        byte in any::<u8>(),
    ) {
        let mut bytes = msgpack::encode(&value, value.type_ref()).unwrap();
        *at.get_mut(&mut bytes) = byte;
        if let Ok(decoded) = msgpack::decode(&bytes, value.type_ref()) {
            prop_assert_eq!(decoded.ty(), value.ty());
        }
    }

    #[test]
    fn json_syntax_agrees_with_serde_json(tokens in prop::collection::vec(prop::sample::select(JSON_TOKENS), 1..6)) {
        let text = tokens.concat();
        let is_valid = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(json::decode_implied(&text).is_ok(), is_valid, "{}", text);
    }
}

const JSON_TOKENS: &[&str] = &["[", "]", "[]", "{", "}", "\"a\"", "\"", ":", ",", "0", "1", "-", ".", "e", " ", "null"];

#[test]
fn msgpack_matches_the_wire_format() {
    let number = |text: &str| Value::number(text.parse().unwrap());
    let prefixed = Value::refined(Unknown { prefix: "a-".into(), ..Unknown::not_null(Type::String) });
    let cases: [(Value, Type, &[u8]); 7] = [
        (Value::unknown(Type::String), Type::String, b"\xd4\x00\x00"),
        (prefixed, Type::String, b"\xc7\x07\x0c\x82\x01\xc2\x02\xa2a-"),
        (Value::null(Type::Dynamic), Type::Dynamic, b"\xc0"),
        (Value::bool(true), Type::Dynamic, b"\x92\xc4\x06\"bool\"\xc3"),
        (number("300"), Type::Number, b"\xcd\x01\x2c"),
        (number("0.5"), Type::Number, b"\xcb\x3f\xe0\0\0\0\0\0\0"),
        (number("0.1"), Type::Number, b"\xa30.1"),
    ];
    for (value, ty, bytes) in cases {
        assert_eq!(msgpack::encode(&value, &ty).unwrap(), bytes, "{value:?}");
    }
}

#[test]
fn json_fills_absent_attributes_and_locates_faults() {
    let ty = json::decode_type(r#"["object", {"a": ["list", "number"], "b": "string"}]"#).unwrap();
    assert_eq!(json::encode(&json::decode(r#"{"a": ["1"]}"#, &ty).unwrap(), &ty).unwrap(), r#"{"a":[1],"b":null}"#);
    assert_eq!(json::decode(r#"{"a": [1, []]}"#, &ty).unwrap_err().to_string(), "at .a[1]: a number is required");
    assert_eq!(json::decode(r#"{"c": 1}"#, &ty).unwrap_err().message, r#"the attribute "c" is not expected here"#);
}

#[test]
fn msgpack_replaces_each_byte_that_is_not_utf8() {
    let map = msgpack::decode(b"\x81\xa2k\xff\xa4a\xe9\xa0b", &Type::map(Type::String)).unwrap();
    assert_eq!(map.get("k\u{fffd}").and_then(Value::as_str), Some("a\u{fffd}\u{fffd}b"));
}

#[test]
fn deep_json_is_refused() {
    let refuse = || json::decode_implied(&"[".repeat(100_000)).unwrap_err().message;
    let message = std::thread::Builder::new().stack_size(64 << 20).spawn(refuse).unwrap().join().unwrap();
    assert_eq!(message, "the value is nested more than 500 levels deep");
}
