//! Choosing, fetching and verifying providers.

mod catalog;
mod fs_mirror;
mod install;
mod lock;
mod mirror;
mod net_mirror;
mod oci_mirror;
mod package;
mod registry;
mod signature;
mod store;

pub use catalog::Catalog;
pub use install::{Installation, install_providers};
pub use lock::lock_providers;
pub use mirror::mirror_providers;
