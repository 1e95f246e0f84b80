//! What the state needs from the network: remote stores, their locks, and key services.

mod arguments;
pub mod aws;
pub mod google;
pub mod http;
pub mod keys;
pub mod remote;

pub use arguments::Arguments;
