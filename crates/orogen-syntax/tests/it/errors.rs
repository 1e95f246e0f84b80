use crate::{json, lines_and_summaries, native};

#[test]
fn each_native_mistake_is_one_error_on_its_line() {
    let cases = [
        ("a {}\nb {\n  c = 1\n", 2, "Unclosed configuration block"),
        ("a {\n  b = \"text\n}\n", 2, "Unterminated string"),
        ("a = <<E\ntext\n", 3, "Unterminated string"),
        ("a {\n  b = 1, c = 2\n}\n", 2, "Missing newline after argument"),
        ("a { b = 1 c = 2 }\n", 1, "Invalid single-line block"),
        ("a = [\n1\n2\n]\n", 3, "Missing item separator"),
        ("a = [\n1\n", 1, "Unclosed bracket"),
        ("a {\n  b = 1 +\n  2\n}\n", 2, "Invalid expression"),
        ("a = 'text'\n", 1, "Invalid character"),
        ("a = \"C:\\dir\"\n", 1, "Invalid escape sequence"),
        ("a \"b\"\n{\n}\n", 1, "Invalid block definition"),
        ("\"a\" = 1\n", 1, "Invalid argument name"),
        ("a = 1\na = 2\n", 2, "Duplicate argument"),
        ("a = \"%{ if b }c\"\n", 1, "Unbalanced template directive"),
        ("a = b.0.1\n", 1, "Invalid legacy index syntax"),
        ("a = { for b in c : d }\n", 1, "Invalid 'for' expression"),
        ("a = 1\n/* open\n", 2, "Unterminated comment"),
    ];
    for (source, line, summary) in cases {
        assert_eq!(lines_and_summaries(&native(source).1), [(line, summary)], "{source}");
    }
}

#[test]
fn each_json_mistake_is_one_error_on_its_line() {
    let cases = [
        ("{\n\"a\": [1,\n]}", 2, "Trailing comma"),
        ("{\"a\": 1\n\"b\": 2}", 2, "Missing separator"),
        ("{\n\"a\": 01}", 2, "Invalid JSON number"),
        ("{\n\"a\": \"\\d\"}", 2, "Invalid JSON string"),
        ("{\n\"a\": True}", 2, "Invalid JSON keyword"),
        ("{}\n{}", 2, "Extraneous data after value"),
        ("\"text\"", 1, "Root value must be object"),
    ];
    for (source, line, summary) in cases {
        assert_eq!(lines_and_summaries(&json(source).1), [(line, summary)], "{source}");
    }
}

#[test]
fn parsing_resumes_after_a_broken_item() {
    let (body, diagnostics) = native("a {\n  b = [1 2,\n  3]\n  c = = 1\n  d = 4\n}\ne = *\nf {}\n");
    let lines: Vec<_> = lines_and_summaries(&diagnostics).into_iter().map(|(line, _)| line).collect();
    assert_eq!(lines, [2, 4, 7]);
    let (_, blocks) = body.as_native().unwrap();
    assert_eq!(blocks.len(), 2);
    assert_eq!(blocks[0].body.just_attributes().0[2].expr.span().text(), "4");
}

#[test]
fn errors_quote_no_values() {
    let natives =
        ["a = \"hunter2", "a = \"x\" hunter2", "a = \"\\hunter2\"", "a = 1 \"hunter2\"", "a = \"%{hunter2}\""];
    let jsons = [r#"{"a": hunter2}"#, r#"{"a": "\hunter2"}"#, r#"{"a" "hunter2"}"#];
    for (_, diagnostics) in natives.map(native).into_iter().chain(jsons.map(json)) {
        assert!(diagnostics.has_errors() && !diagnostics.to_string().contains("hunter"), "{diagnostics}");
    }
}
