//! The blocks of a module, decoded as far as is possible without a provider's schema.

mod action;
mod call;
mod module;
mod provider;
mod refactoring;
mod resource;
mod test;
mod values;

pub use action::*;
pub use call::*;
pub use module::*;
pub use provider::*;
pub use refactoring::*;
pub use resource::*;
pub use test::*;
pub use values::*;
