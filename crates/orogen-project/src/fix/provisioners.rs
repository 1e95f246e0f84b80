//! The text of a block's destroy-time provisioners, as a `removed` block can hold it. It is source, never values.

use orogen_config::{Connection, OnFailure, ProvisionWhen, Resource};
use orogen_syntax::{Body, Expr, ExprKind, SourceFile, parse_file, quote};

/// Stands in for a secret. It is no valid reference, so a plan fails at it until someone has filled it in.
pub const WITHHELD: &str = "WITHHELD_SECRET";

const CREDENTIALS: [&str; 5] =
    ["password", "private_key", "bastion_password", "bastion_private_key", "proxy_user_password"];

/// The blocks in native syntax, for use in any module. `module_dir` is the value of `path.module`.
pub fn provisioner_text(resource: &Resource, module_dir: &str) -> Option<String> {
    let mut text = String::new();
    for block in resource.provisioners.iter().filter(|block| block.when == ProvisionWhen::Destroy) {
        let on_failure = if block.on_failure == OnFailure::Continue { "on_failure = continue\n" } else { "" };
        let (kind, body, connection) = (quote(&block.kind), arguments(&block.body), connection(&block.connection));
        text += &format!("provisioner {kind} {{\nwhen = destroy\n{on_failure}{body}{connection}}}\n");
    }
    let whole = || format!("{}{text}", connection(&resource.connection)).replace("\r\n", "\n");
    (!text.is_empty()).then(|| anchored(whole(), module_dir))
}

/// Whether text that was kept is nothing but a connection and destroy-time provisioners, and hides nothing from a reader.
pub fn is_sound(text: &str) -> bool {
    let is_hidden = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let (body, diagnostics) = parse_file(&SourceFile::new("", text));
    let Some(([], blocks @ [_, ..])) = body.as_native() else { return false };
    let is_allowed = |block: &orogen_syntax::Block| {
        let (arguments, _) = block.body.as_native().unwrap_or_default();
        let when = arguments.iter().find(|argument| argument.name == "when").and_then(|when| when.expr.as_keyword());
        match (block.kind.as_str(), block.labels.len()) {
            ("connection", 0) => true,
            ("provisioner", 1) => when.is_some_and(|when| when == "destroy"),
            _ => false,
        }
    };
    !diagnostics.has_errors() && !text.contains(is_hidden) && blocks.iter().all(is_allowed)
}

fn connection(connection: &Option<Connection>) -> String {
    connection.as_ref().map(|block| format!("connection {{\n{}}}\n", arguments(&block.body))).unwrap_or_default()
}

fn arguments(body: &Body) -> String {
    let line = |argument: &orogen_syntax::Attribute| {
        let is_secret = CREDENTIALS.contains(&argument.name.as_str()) && spells_out_text(&argument.expr)
            || argument
                .expr
                .function_calls()
                .iter()
                .any(|call| call.name == "sensitive" && call.args.iter().any(spells_out_text));
        format!("{} = {}\n", argument.name, if is_secret { WITHHELD.into() } else { native(&argument.expr) })
    };
    body.just_attributes().0.iter().map(line).collect()
}

/// Whether the expression holds a literal, other than in the name of a file that it reads.
fn spells_out_text(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Literal(value) => !value.is_null(),
        ExprKind::Call(call) if call.name == "file" => false,
        kind => {
            let mut found = false;
            kind.for_each_child(&mut |child| found |= spells_out_text(child));
            found
        }
    }
}

fn native(expr: &Expr) -> String {
    match expr.kind() {
        ExprKind::JsonString(string) => native_template(&string.text),
        ExprKind::JsonObject(items) => {
            let items = items.iter().map(|item| format!("{} = {}\n", native(&item.key), native(&item.value)));
            format!("{{\n{}}}", items.collect::<String>())
        }
        ExprKind::Tuple(items) if expr.span().file.name.ends_with(".json") => {
            format!("[{}]", items.iter().map(native).collect::<Vec<_>>().join(", "))
        }
        _ => expr.span().text().trim_end().to_owned(),
    }
}

/// A JSON string is a template without escapes, as a heredoc is.
fn native_template(text: &str) -> String {
    if !text.contains(|c: char| c == '"' || c == '\\' || c.is_control()) {
        return format!("\"{text}\"");
    }
    let mut marker = String::from("EOT");
    while text.contains(&marker) {
        marker.push('_');
    }
    format!("trimsuffix(<<{marker}\n{text}\n{marker}\n, \"\\n\")")
}

/// Spells out `path.module`, which would mean another directory in the root module.
fn anchored(mut text: String, module_dir: &str) -> String {
    if module_dir != "." {
        let mut uses = orogen_config::body_traversals(&parse_file(&SourceFile::new("", text.as_str())).0);
        uses.retain(|used| used.root == "path" && used.attr(0).is_some_and(|name| name == "module"));
        uses.sort_by_key(|used| used.span.start);
        for span in uses.iter().rev().map(|used| used.prefix_span(1)) {
            text.replace_range(span.start as usize..span.end as usize, &quote(module_dir));
        }
    }
    text
}
