//! The native syntax as a file, an expression, a template and an address, and the formatter.
#![no_main]

use orogen_syntax::{
    SourceFile, decode_text, format_file, parse_expression, parse_file, parse_template, parse_traversal,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = decode_text(bytes) else { return };
    let file = SourceFile::new("main.tf", text);

    let mut errors = parse_file(&file).1;
    errors.collect(parse_traversal(&file));
    for parsed in [parse_expression(&file), parse_template(&file)] {
        if let Some(expr) = errors.collect(parsed) {
            expr.traversals();
        }
    }
    for span in errors.into_iter().filter_map(|error| error.span) {
        assert!(file.text.get(span.start as usize..span.end as usize).is_some(), "{span:?} is not in the file");
        span.end_pos();
    }

    if let Ok(formatted) = format_file(&file) {
        format_file(&SourceFile::new("formatted.tf", formatted)).expect("formatting keeps a file valid");
    }
});
