use orogen_syntax::{SourceFile, format_file, parse_expression, parse_template, quote};
use orogen_value::Value;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{expr, json, native, shape};

/// Fragments that reach every state of the lexer.
fn fragments() -> impl Strategy<Value = String> {
    const FRAGMENTS: &[&str] = &[
        "a", "x = ", "for ", " in ", "if ", "endif", "1", ".", "e", "é", " ", "\n", "\r\n", "\r", "\"", "\\", "u", "$",
        "%", "${", "%{", "~", "{", "}", "[", "]", "(", ")", "*", ",", ":", "::", "?", "=", "=>", "...", "-", "#", "/*",
        "*/", "<<-E\n", "E\n",
    ];
    prop::collection::vec(select(FRAGMENTS), 0..24).prop_map(|fragments| fragments.concat())
}

/// Valid expressions. `·` marks where spaces may go, and `¶` where line breaks and comments may too.
fn expression_pattern() -> impl Strategy<Value = String> {
    const LEAVES: &[&str] =
        &["a", "b·.·c", "1.5", "null", "\"s $${t}\"", "d·[¶0¶]", "e·[*]·.f", "(¶<<-E\n  h ${·a·}\n  E\n¶)"];
    const FORMS: &[&str] = &[
        "(¶L¶)",
        "L·+·R",
        "L - R",
        "!·L",
        "(¶L¶?¶-·R¶:¶0¶)",
        "f·(¶L¶,¶R¶)",
        "[¶L¶,¶R¶,¶]",
        "{¶k·=·L\n·long·:·R·}",
        "[¶for v in ¶L¶:¶R¶]",
        "\" ${~¶L¶} %{·if ¶R¶~} y%{·endif·}\"",
    ];
    select(LEAVES).prop_map(str::to_owned).prop_recursive(4, 24, 2, |inner| {
        (select(FORMS), inner.clone(), inner)
            .prop_map(|(form, left, right)| form.replace('L', &left).replace('R', &right))
    })
}

fn fill_gaps(pattern: &str, choices: &[usize]) -> String {
    const GAPS: [&str; 7] = ["", " ", "\t  ", " /* c */", "\n", " # c\n", "\r\n\n"];
    let mut choices = choices.iter().cycle();
    let fill = |character| match character {
        '·' => GAPS[choices.next().unwrap() % 4].to_owned(),
        '¶' => GAPS[choices.next().unwrap() % 7].to_owned(),
        other => String::from(other),
    };
    pattern.chars().map(fill).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_errors_that_lie_within_it(text in fragments()) {
        let file = SourceFile::new("main.tf", text.as_str());
        let alone = [parse_expression(&file), parse_template(&file)].into_iter().filter_map(Result::err);
        for error in alone.chain([native(&text).1, json(&text).1]).flatten() {
            let span = error.span.unwrap();
            prop_assert!(text.get(span.start as usize..span.end as usize).is_some());
        }
    }

    #[test]
    fn formatting_keeps_meaning_and_is_stable(
        pattern in expression_pattern(),
        choices in prop::collection::vec(0..28usize, 1..20),
    ) {
        let source = fill_gaps(&pattern, &choices);
        let meaning = shape(&expr(&fill_gaps(&pattern, &[0])));
        prop_assert_eq!(shape(&expr(&source)), meaning.as_str());

        let formatted = format_file(&SourceFile::new("main.tf", format!("x={source}\n"))).unwrap();
        prop_assert_eq!(shape(&expr(formatted.strip_prefix("x = ").unwrap())), meaning);
        prop_assert_eq!(format_file(&SourceFile::new("main.tf", formatted.as_str())).unwrap(), formatted);
    }

    #[test]
    fn quoted_text_reads_back(text in prop_oneof![fragments(), any::<String>()]) {
        let read = expr(&quote(&text));
        let expected = Value::string(text);
        prop_assert_eq!(read.as_literal_str(), expected.as_str());
    }
}
