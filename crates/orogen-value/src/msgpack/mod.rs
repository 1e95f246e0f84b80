//! Values as MessagePack, guided by a type, as plugins exchange them.
//!
//! Where the type is `Dynamic`, the encoding is a pair of the type as JSON and the value. Marks are ignored.

mod decode;
mod encode;

pub use decode::decode;
pub use encode::encode;

/// The extension code of a plain unknown.
const UNKNOWN: i8 = 0;
/// The extension code of an unknown with a map of refinements, whose keys follow.
const REFINED_UNKNOWN: i8 = 12;

const IS_NULL: u8 = 1;
const PREFIX: u8 = 2;
const MIN: u8 = 3;
const MAX: u8 = 4;
const MIN_LEN: u8 = 5;
const MAX_LEN: u8 = 6;
