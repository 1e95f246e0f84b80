//! What the sign-ins to Google, Azure and Kubernetes have in common.

mod first_use;
pub mod jwt;
pub mod oauth;
mod token;

pub use first_use::OnFirstUse;
pub use token::{Expiring, Token};
