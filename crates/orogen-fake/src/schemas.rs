//! The fake provider's schemas.

use std::sync::{Arc, LazyLock};

use orogen_addr::Mode;
use orogen_provider::{
    Attribute, Block, Capabilities, Description, Function, IdentitySchema, Nesting, Parameter, Schema, SchemaSet,
};
use orogen_value::Type;

/// The fake provider's schemas. Its objects are at version 1; version 0 called `value` `content`.
pub fn schemas() -> Arc<SchemaSet> {
    static SCHEMAS: LazyLock<Arc<SchemaSet>> = LazyLock::new(|| Arc::new(build()));
    SCHEMAS.clone()
}

fn build() -> SchemaSet {
    let text = || Attribute::optional(Type::String);
    let labelled = || Block::of([("name", text()), ("value", text()), ("fault", text())]);
    let plain = |block| Arc::new(Schema::new(block));
    let managed = |block| {
        let identity = IdentitySchema { version: 0, block: Block::of([("id", Attribute::required(Type::String))]) };
        Arc::new(Schema { version: 1, block, identity: Some(identity) })
    };
    let entry = || [("port", Attribute::required(Type::Number)), ("mode", Attribute::optional_computed(Type::String))];
    let object = labelled()
        .with_attribute("id", Attribute::computed(Type::String))
        .with_attribute("revision", Attribute::computed(Type::Number))
        .with_attribute("trigger", text())
        .with_attribute("tags", Attribute::optional(Type::map(Type::String)))
        .with_attribute("mode", Attribute::optional_computed(Type::String))
        .with_attribute("secret", text().and_sensitive())
        .with_attribute("password", text().and_write_only())
        .with_block("rule", Nesting::List, Block::of(entry()))
        .with_block("peer", Nesting::Set, Block::of(entry()));
    let nested = object.clone().with_attribute("options", Attribute::nested(Nesting::Map, entry()));
    let lookup = labelled()
        .with_attribute("result", Attribute::computed(Type::String))
        .with_attribute("ids", Attribute::computed(Type::list(Type::String)));
    let token = labelled()
        .with_attribute("token", Attribute::computed(Type::String))
        .with_attribute("renew_ms", Attribute::optional(Type::Number));

    let mut set = SchemaSet {
        provider: plain(labelled()),
        provider_meta: Some(plain(Block::of([("value", text())]))),
        capabilities: Capabilities {
            plan_destroy: true,
            schema_optional: true,
            move_resource_state: true,
            generate_resource_config: false,
        },
        ..SchemaSet::default()
    };
    set.insert(Mode::Managed, "fake_object", managed(object.clone()));
    set.insert(Mode::Managed, "fake_thing", managed(object));
    set.insert(Mode::Managed, "fake_nested", managed(nested));
    set.insert(Mode::Data, "fake_lookup", plain(lookup));
    set.insert(Mode::Ephemeral, "fake_token", plain(token));
    let search = labelled().with_attribute("prefix", text()).with_attribute("key", text().and_sensitive());
    set.insert(Mode::List, "fake_object", plain(search));
    set.actions.insert("fake_notify".into(), plain(labelled()));
    set.functions.insert("upper".into(), Arc::new(upper()));
    set
}

fn upper() -> Function {
    let description = Description::default;
    let text = Parameter {
        name: "text".into(),
        ty: Type::String,
        allow_null: false,
        allow_unknown: false,
        description: description(),
    };
    Function {
        params: vec![text],
        variadic: None,
        return_type: Type::String,
        summary: "Converts text to upper case".into(),
        description: description(),
        deprecation_message: String::new(),
    }
}
