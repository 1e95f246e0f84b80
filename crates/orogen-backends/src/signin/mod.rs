//! What the sign-ins to AWS, Google, Azure and Kubernetes have in common.

mod first_use;
mod held;
pub mod jwt;
pub mod oauth;
mod token;

pub use first_use::OnFirstUse;
pub use held::{Expiring, Held};
pub use token::Token;
