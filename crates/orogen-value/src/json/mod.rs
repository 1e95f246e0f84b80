//! Values as JSON, guided by a type, as states and plans hold them.
//!
//! Where the type is `Dynamic`, the JSON is `{"value": .., "type": ..}`. Marks are ignored.

mod decode;
mod encode;
mod reader;

pub use decode::{decode, decode_implied, decode_type};
pub use encode::{encode, write, write_plain, write_string, write_type};
