use orogen_syntax::{SourceFile, decode_text, parse_traversal};

use crate::{expr, json, shape, valid};

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(shape(&expr(source)), *expected, "{source}");
    }
}

#[test]
fn operators_bind_by_precedence() {
    check(&[
        ("1 - 2 - 3 * -a.b", "(Subtract (Subtract 1 2) (Multiply 3 (Negate a.b)))"),
        ("!a || b && c == d < e", "(Or (Not a) (And b (Equal c (Less d e))))"),
        ("a ? b ? 1 : 2 : c ? 3 : 4", "(Conditional a (Conditional b 1 2) (Conditional c 3 4))"),
        ("a-1 - 1", "(Subtract a-1 1)"),
    ]);
}

#[test]
fn traversals_indexes_and_splats() {
    check(&[
        (r#"a.0.b["c"][1]"#, r#"a[0].b["c"][1]"#),
        ("a.b[i].c", "(.c (Index a.b i))"),
        ("a[*].b[0][*].c", "(Splat a (Splat (.b[0] _) (.c _)))"),
        ("a.*.b.0[1]", "([1] (Splat a (.b[0] _)))"),
        ("provider::aws::f(a, b...).c", "(.c (provider::aws::f... a b))"),
    ]);
}

#[test]
fn collections() {
    check(&[
        ("{ a = 1, (b) : 2\n null = 3, \"d\" = 4, }", r#"(Object :a 1 (Parenthesized b) 2 :null 3 "d" 4)"#),
        ("[\n1, # one\n2,\n]", "(Tuple 1 2)"),
        ("{\nfor k, v in m :\nv => k... if c\n}", "(For:k,v... m v k c)"),
    ]);
}

#[test]
fn templates() {
    check(&[
        (r#""\t\u00e9\U0001F600\\$${a}%%{b}$$ %""#, r#""\té😀\\$${a}%%{b}$$ %""#),
        (r#""${a}""#, "(TemplateWrap a)"),
        (r#"" ${~ a ~} b""#, r#"(Template "" a "b")"#),
        (r#""%{ if a }${b}%{ endif }""#, r#"(Template (Conditional a (Template b) ""))"#),
        (r#""%{ for x in a }-%{ endfor }""#, r#"(Template (TemplateJoin (For:x a "-")))"#),
    ]);
}

#[test]
fn heredocs() {
    check(&[
        ("<<E\n a\\n\nEE\n  E", r#"" a\\n\nEE\n""#),
        ("<<E\nE", r#""""#),
        ("<<-E\n    a\n \n  ${b}\n  E", r#"(Template "  a\n \n" b "\n")"#),
        ("<<-E\n  a\n${b}\nE", r#"(Template "  a\n" b "\n")"#),
        ("<<E\n${a~}\n  b\nE", r#"(Template a "  b\n")"#),
        ("<<-E\r\n  a\r\n  E\r", r#""a\r\n""#),
    ]);
}

#[test]
fn free_variables_leave_out_loop_names_and_bare_keys() {
    let found = expr(r#"[for k, v in v.all : { a = v.x, (b) = "${k}${c[d.e]}" } if f(g)]"#).traversals();
    assert_eq!(found.iter().map(ToString::to_string).collect::<Vec<_>>(), ["v.all", "b", "c", "d.e", "g"]);
}

#[test]
fn json_strings_have_the_static_views() {
    let body = valid(json(r#"{"a": "x.y[0]", "b": "list(string)", "c": {"${k}": ["${v.w}"]}}"#));
    let [a, b, c] = &body.just_attributes().0[..] else { panic!("three attributes") };
    assert_eq!(a.expr.as_traversal().unwrap().to_string(), "x.y[0]");
    assert_eq!(b.expr.as_call().unwrap().args[0].as_keyword().unwrap(), "string");
    let found = c.expr.traversals();
    assert_eq!(found.iter().map(|traversal| traversal.span.text()).collect::<Vec<_>>(), ["k", "v.w"]);
}

#[test]
fn addresses_take_only_literal_keys() {
    let parse = |text| parse_traversal(&SourceFile::new("address", text)).map(|traversal| traversal.to_string());
    assert_eq!(parse(r#"a.b["c"][1]"#).unwrap(), r#"a.b["c"][1]"#);
    for text in ["a.0", "a[b]", "a[*]", r#"a["${b}"]"#, "a b", ""] {
        assert!(parse(text).is_err(), "{text}");
    }
}

#[test]
fn byte_order_marks_choose_the_encoding() {
    assert_eq!(decode_text(b"\xef\xbb\xbf\xc3\xbc\r\n").unwrap(), "ü\r\n");
    assert_eq!(decode_text(b"\xff\xfe\xfc\0").unwrap(), "ü");
    assert_eq!(decode_text(b"\xfe\xff\0\xfc").unwrap(), "ü");
    assert_eq!(SourceFile::decode("a.tf", b"# note\ra = 1\r").unwrap_err().summary, "Invalid line endings");
    let error = SourceFile::decode("a.tf", b"\ncaf\xe9").unwrap_err();
    assert_eq!(error.to_string(), "a.tf:2: Invalid character encoding; a.tf is not valid UTF-8; save it as UTF-8.");
}
