//! Variable files. They hold secrets, and until one parses there is no telling which of its lines do.

use orogen_syntax::{Attribute, Diagnostic, Diagnostics, parse_file, parse_json_file};

use crate::{ConfigFiles, read_source};

pub(super) fn read_assignments(path: &str, files: &dyn ConfigFiles) -> Result<Vec<Attribute>, Diagnostics> {
    let source = read_source(files, path)?;
    // A pipe has no extension to go by.
    let is_json = path.ends_with(".json") || (!path.ends_with(".tfvars") && source.text.trim_start().starts_with('{'));
    let (body, diagnostics) = if is_json { parse_json_file(&source) } else { parse_file(&source) };
    // The JSON parser's messages quote nothing, so it is enough to hide the line.
    let hide_lines = |errors: Diagnostics| errors.into_iter().map(Diagnostic::without_source).collect();
    diagnostics.into_result(()).map_err(if is_json { hide_lines } else { conceal })?;

    let blocks = body.as_native().unwrap_or_default().1;
    if let Some(block) = blocks.iter().find(|block| block.kind == "variable") {
        let detail = "A variable file sets values, as in NAME = VALUE. Declare variables in a .tf file.";
        return Err(Diagnostic::error("Variable declared in a variable file", detail)
            .at(&block.header)
            .without_source()
            .into());
    }
    let (assignments, diagnostics) = body.just_attributes();
    diagnostics.into_result(assignments).map_err(conceal)
}

/// Keeps the kind and place of each error, and nothing that could quote the file.
pub(super) fn conceal(diagnostics: Diagnostics) -> Diagnostics {
    let detail = "A variable file holds lines of the form NAME = VALUE, each name once, with constant values. The \
                  text is not shown, because it may be a secret.";
    let concealed = |Diagnostic { severity, summary, span, .. }| Diagnostic {
        span,
        ..Diagnostic::new(severity, summary, detail).without_source()
    };
    diagnostics.into_iter().map(concealed).collect()
}
