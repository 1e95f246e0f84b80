//! The values of the configuration language: types, exact numbers, unknowns, marks, conversion and codecs.
//!
//! This crate knows nothing of source text, resources or providers.

mod conformance;
mod container;
mod convert;
mod describe;
mod equality;
pub mod json;
mod marks;
pub mod msgpack;
mod number;
mod path;
mod persist;
mod set_order;
mod text;
mod type_serde;
mod types;
mod unify;
mod unknown;
mod value;
mod walk;

pub use conformance::conformance;
pub use container::{Fields, Seq};
pub use convert::{convert, convertible};
pub use describe::describe;
pub use marks::Marks;
pub use number::{Notation, Number, NumberError};
pub use path::{Path, PathError, PathStep, format_path};
pub use text::{normalize, quote};
pub use types::{ObjectType, Type};
pub use unify::unify;
pub use unknown::{Bound, Unknown};
pub use value::{Kind, Value};

/// An immutable string that is cheap to clone.
pub type Str = arcstr::ArcStr;

/// How many collections deep a value may be.
pub const MAX_NESTING: usize = 500;
