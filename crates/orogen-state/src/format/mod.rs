//! State format 4, as OpenTofu and Terraform write it.

mod folded;
mod json;
mod paths;
mod pending;
mod read;
mod write;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use folded::Folded;
pub(crate) use json::{Json, same_json};
use orogen_addr::{AbsResource, Dialect};
pub(crate) use read::{Output, Reader};
pub(crate) use write::Writer;

use crate::encryption::{Cipher, is_encrypted};
use crate::{Error, Pending, ResourceState, Result, State};

const VERSION: u32 = 4;

/// A state with the identity that orders its snapshots.
#[derive(Clone, Debug, PartialEq)]
pub struct StateFile {
    /// Fixed when the state is first written. Serials compare only within one lineage.
    pub lineage: String,
    pub serial: u64,
    pub state: State,
    /// Operations whose outcome is not known. Other tools drop them.
    pub pending: Vec<Pending>,
    pub folded: Folded,
    /// What the last complete apply read, in a form that only the engine knows. Empty if that is not known.
    pub fingerprints: String,
}

impl StateFile {
    /// The start of a new lineage.
    pub fn new(state: State) -> Self {
        let lineage = uuid::Uuid::new_v4().to_string();
        Self { lineage, serial: 0, state, pending: Vec::new(), folded: Folded::default(), fingerprints: String::new() }
    }

    /// Reads unencrypted bytes. `location` names them in errors.
    pub fn read(bytes: Vec<u8>, location: &str) -> Result<Self> {
        read::file(&text_of(bytes, location)?, location)
    }

    /// Reads a file that the user names: a plain one, or one that `cipher` decrypts.
    pub fn read_supplied(bytes: Vec<u8>, cipher: &Cipher, location: &str) -> Result<Self> {
        Self::read(if is_encrypted(&bytes) { cipher.decrypt(bytes, location)?.bytes } else { bytes }, location)
    }

    /// Like [`Self::read`], for callers that keep the text.
    pub(crate) fn parse(text: &Arc<String>, location: &str) -> Result<Self> {
        read::file(text, location)
    }

    /// Lays the file out as `dialect` does: OpenTofu on one line, Terraform indented.
    pub fn write(&self, dialect: Dialect) -> Result<Vec<u8>> {
        write::file(self, dialect)
    }
}

pub(crate) fn text_of(bytes: Vec<u8>, location: &str) -> Result<Arc<String>> {
    let text = match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) => None,
        // Nothing was changed, so a large file need not be copied.
        (Cow::Borrowed(text), ..) if text.len() == bytes.len() => String::from_utf8(bytes).ok(),
        (text, ..) => Some(text.into_owned()),
    };
    text.map(Arc::new).ok_or_else(|| invalid(location, "it is not UTF-8 text"))
}

fn invalid(location: &str, problem: impl ToString) -> Error {
    Error::Invalid { location: location.to_owned(), problem: problem.to_string(), advice: None }
}

/// The `resources` of a state file, by themselves. A saved plan holds its state in this form.
pub fn resources_to_json(resources: &BTreeMap<AbsResource, ResourceState>) -> Result<String> {
    let mut writer = Writer::new(Dialect::OpenTofu);
    writer.resources(resources)?;
    str::from_utf8(writer.json.bytes()).map(str::to_owned).map_err(|error| Error::Encode(error.to_string()))
}

pub fn resources_from_json(json: String) -> Result<BTreeMap<AbsResource, ResourceState>> {
    let text = Arc::new(json);
    Reader::new(&text).resources(&text).map_err(|error| invalid("The list of resources", error))
}
