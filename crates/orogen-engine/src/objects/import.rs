//! Finds an object to import, for an `import` block and for the `import` command alike.

use std::sync::Arc;

use orogen_plan::Event;
use orogen_provider::{Block, ImportKey};
use orogen_syntax::{Diagnostic, Span};
use orogen_value::{Path, Value, convert, describe};

use super::{Existing, Objects};
use crate::calls::Handle;
use crate::eval::{Instance, Secrets, locate};
use crate::walk::Outcome;

const SEPARATORS: [char; 11] = [',', ':', '/', '|', ';', '_', '.', '@', '#', '=', ' '];

/// Which object to import. The values have their marks.
#[derive(Clone)]
pub struct ImportOrder {
    pub id: Option<Value>,
    pub identity: Option<Value>,
    pub span: Option<Span>,
}

impl ImportOrder {
    pub fn shown_id(&self) -> Option<String> {
        let id = self.id.as_ref()?;
        Some(if id.marks().is_empty() { id.as_str()? } else { "(sensitive value)" }.to_owned())
    }

    pub fn error(&self, summary: &str, detail: String) -> Diagnostic {
        Diagnostic { span: self.span.clone(), ..Diagnostic::error(summary, detail) }
    }
}

impl Objects<'_, '_> {
    pub async fn import(
        &self,
        handle: &Handle,
        instance: Option<&Instance<'_>>,
        order: &ImportOrder,
    ) -> Outcome<Existing> {
        let addr = &handle.addr;
        let identity = order.identity.as_ref().map(|given| match &handle.schema.identity {
            Some(schema) => identity_of(&schema.block, given),
            None => Err(format!("{} has no identity. Import it by id.", addr.type_name())),
        });
        let identity =
            identity.transpose().map_err(|detail| self.run.fail(order.error("Invalid import identity", detail)))?;
        let shown = order.shown_id().or(identity.as_ref().map(describe)).unwrap_or_default();
        self.run.emit(Event::ImportStart { addr, id: &shown });

        let id = order.id.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
        let identity = identity.as_ref().map(Value::unmarked_deep);
        let answer = self.call(handle, "import", move |calls| {
            calls.import(identity.as_ref().map_or(ImportKey::Id(&id), ImportKey::Identity))
        });
        let (remote, diagnostics) = answer.await;
        let keys: Vec<&Value> = order.id.iter().chain(&order.identity).collect();
        let pieces = pieces_of_secrets(&keys);
        let hidden: Vec<&Value> = keys.iter().copied().chain(&pieces).collect();
        let diagnostics = locate(diagnostics, None, order.span.as_ref(), addr, &hidden);
        let remote = self.answer((remote, diagnostics), handle, None, &[])?;

        let conceal = |found: Existing| {
            let paths = repeated_secrets(&found.remote.state, &keys);
            found.concealing(&paths)
        };
        let Some(found) =
            self.read(handle, instance, conceal(Existing { stored: Arc::default(), remote }), None).await?
        else {
            let detail = format!(
                "The provider finds no object to import to {addr}. Check the id, and the provider's region or endpoint."
            );
            return Err(self.run.fail(order.error("Cannot import non-existent remote object", detail)));
        };
        Ok(conceal(found).with_marks(handle, &[]))
    }
}

/// An `identity` argument as the provider takes it, with null for the attributes that it leaves out.
fn identity_of(schema: &Block, given: &Value) -> Result<Value, String> {
    let fields = given.fields().ok_or("The identity must be an object.")?;
    if let Some((name, _)) = fields.iter().find(|(name, _)| !schema.attributes.contains_key(name)) {
        return Err(format!("The identity has no attribute {name:?}."));
    }
    let attribute = |(name, attribute): (&orogen_value::Str, &orogen_provider::Attribute)| match given.get(name) {
        Some(value) => convert(value, &attribute.ty)
            .map(|value| (name.clone(), value))
            .map_err(|error| format!("In {name:?}: {error}.")),
        None if attribute.required => Err(format!("The identity needs the attribute {name:?}.")),
        None => Ok((name.clone(), Value::null(attribute.ty.clone()))),
    };
    schema.attributes.iter().map(attribute).collect::<Result<Vec<_>, _>>().map(Value::object)
}

/// Providers split a composite id at such characters, and quote the piece that they cannot use.
fn pieces_of_secrets(keys: &[&Value]) -> Vec<Value> {
    let mut pieces = Vec::new();
    for key in keys.iter().filter(|key| !key.marks().is_empty()) {
        let id = key.as_str().unwrap_or_default();
        let by_one = SEPARATORS.iter().flat_map(|separator| id.split(*separator));
        pieces.extend(by_one.chain(id.split(SEPARATORS)).map(|piece| Value::string(piece).marked(key.marks())));
    }
    pieces
}

/// The parts of an imported object that hold a concealed part of its id or identity, or whole words of such an id.
fn repeated_secrets(object: &Value, keys: &[&Value]) -> Vec<Path> {
    let (secrets, mut paths) = (Secrets::of(keys), Vec::new());
    let ids: Vec<_> = keys.iter().filter(|key| !key.marks().is_empty()).filter_map(|key| key.as_str()).collect();
    object.walk(|path, part| {
        // A short number is too likely to be there by chance.
        let number = part.as_number().map(ToString::to_string).filter(|digits| digits.len() > 3);
        let text = part.as_str().or(number.as_deref()).filter(|text| !text.is_empty());
        if text.is_some_and(|text| secrets.occur_in(text) || ids.iter().any(|id| has_words(id, text))) {
            paths.push(path.to_vec());
        }
        true
    });
    paths
}

fn has_words(id: &str, words: &str) -> bool {
    id.match_indices(words).any(|(start, _)| {
        let (before, after) = (&id[..start], &id[start + words.len()..]);
        let splits_start = before.ends_with(char::is_alphanumeric) && words.starts_with(char::is_alphanumeric);
        let splits_end = words.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        !splits_start && !splits_end
    })
}
