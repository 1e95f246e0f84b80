//! The JSON syntax, read through a schema, with the templates and references in its strings.
#![no_main]

use orogen_syntax::{Body, BodySchema, SourceFile, decode_text, parse_json_file};

fn read(body: &Body, schema: &BodySchema) {
    let (content, rest, _) = body.partial_content(schema);
    for attribute in rest.just_attributes().0 {
        attribute.expr.as_traversal();
        attribute.expr.as_call();
        for traversal in attribute.expr.traversals() {
            assert!(traversal.span.end <= attribute.expr.span().end, "a reference lies outside its string");
            traversal.span.end_pos();
        }
    }
    rest.content(schema);
    content.blocks.iter().for_each(|block| read(&block.body, schema));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = decode_text(bytes) else { return };
    let schema = BodySchema::new().required("count").block("locals", &[]).block("resource", &["type", "name"]);
    read(&parse_json_file(&SourceFile::new("main.tf.json", text)).0, &schema);
});
