//! What the fake provider's instances share: the objects that exist, the calls made, the faults to come.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use orogen_value::Value;

/// A kind of call. An apply is a `Create`, an `Update` or a `Delete`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Configure,
    Validate,
    Read,
    Plan,
    Create,
    Update,
    Delete,
    Import,
    Move,
    ReadData,
    List,
    Open,
    Renew,
    Close,
    Invoke,
    Stop,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A way for a call to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An error, and no effect.
    Error,
    /// An apply takes effect, then gives its object together with an error.
    Partial,
    /// The provider dies before the call takes effect.
    Die,
    /// The provider dies after an apply has taken effect.
    DieAfter,
    /// A plan or an apply answers with another `value` than it must.
    Inconsistent,
    /// The same, from a provider that says it uses the old SDK.
    Legacy,
    /// A refresh leaves `revision` unknown.
    Unknown,
    /// The call waits until the provider is stopped, then fails.
    Hang,
}

impl Fault {
    /// The fault that a script such as `"create:error, delete:dieafter"` gives an operation.
    pub(crate) fn scripted(script: &str, operation: Operation) -> Option<Self> {
        use Fault::*;
        let operation = operation.to_string();
        let (_, name) =
            script.split(',').filter_map(|rule| rule.trim().split_once(':')).find(|rule| rule.0 == operation)?;
        let faults = [Error, Partial, Die, DieAfter, Inconsistent, Legacy, Unknown, Hang];
        faults.into_iter().find(|fault| format!("{fault:?}").eq_ignore_ascii_case(name))
    }
}

/// A logged call. It is displayed as `create NAME`.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub operation: Operation,
    /// The `name` argument of what the call is about.
    pub name: String,
    /// The `name` argument of the provider configuration that took it.
    pub provider: String,
    /// The configuration, write-only values included, or the object if the call has none.
    pub subject: Value,
}

impl Call {
    /// Whether it creates, updates or deletes an object.
    pub fn is_change(&self) -> bool {
        matches!(self.operation, Operation::Create | Operation::Update | Operation::Delete)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.operation, self.name)
    }
}

type Script = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

#[derive(Default)]
struct Inner {
    objects: BTreeMap<String, Value>,
    created: u64,
    calls: Vec<Call>,
    scripts: Vec<Script>,
}

/// The pretend cloud. Clones share it.
#[derive(Clone, Default)]
pub struct World(Arc<Mutex<Inner>>);

impl World {
    pub fn new() -> Self {
        Self::default()
    }

    /// The objects that exist, by id. An id is the object's name and a serial number: `a-1`.
    pub fn objects(&self) -> BTreeMap<String, Value> {
        self.lock().objects.clone()
    }

    pub fn object(&self, id: &str) -> Option<Value> {
        self.lock().objects.get(id).cloned()
    }

    /// Adds or overwrites an object, as drift would.
    pub fn put(&self, id: &str, object: Value) {
        let mut inner = self.lock();
        let serial = id.rsplit_once('-').and_then(|(_, serial)| serial.parse().ok());
        inner.created = inner.created.max(serial.unwrap_or(0));
        inner.objects.insert(id.to_owned(), object);
    }

    pub fn remove(&self, id: &str) -> Option<Value> {
        self.lock().objects.remove(id)
    }

    /// Empties the log, giving the calls in the order they began.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.lock().calls)
    }

    /// Shows every later call to `script`, which may answer with a fault. It must not use this world.
    pub fn script(&self, script: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        self.lock().scripts.push(Box::new(script));
    }

    /// Fails the next such call on the object with this name.
    pub fn fail_once(&self, operation: Operation, name: &str, fault: Fault) {
        let (name, mut fault) = (name.to_owned(), Some(fault));
        self.script(move |call| fault.take_if(|_| call.operation == operation && call.name == name));
    }

    pub fn clear_scripts(&self) {
        self.lock().scripts.clear();
    }

    pub(crate) fn record(&self, call: Call) -> Option<Fault> {
        let mut inner = self.lock();
        let fault = inner.scripts.iter_mut().find_map(|script| script(&call));
        inner.calls.push(call);
        fault
    }

    pub(crate) fn new_id(&self, name: &str) -> String {
        let mut inner = self.lock();
        inner.created += 1;
        format!("{name}-{}", inner.created)
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
