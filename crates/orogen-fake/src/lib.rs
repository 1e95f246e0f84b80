//! A scriptable provider for tests. All its instances share a [`World`] of objects, which logs their calls
//! and injects faults. It is its own [`ProviderFactory`](orogen_provider::ProviderFactory), for any source address.
//!
//! | type | what it is for |
//! |---|---|
//! | `fake_object` | `name` labels its calls; `value` and `tags` update; `trigger` replaces; `id` and `revision` are computed; `mode` has a default; `secret` is sensitive; `password` is write-only; `rule` (list) and `peer` (set) are blocks; `fault` scripts a failure, as in `"create:error"` |
//! | `fake_thing` | the same, to move from and to |
//! | `fake_nested` | the same, with the nested attribute `options` |
//! | `data.fake_lookup` | `result` is `value`; `ids` lists the objects that exist |
//! | `ephemeral.fake_token` | `token` comes from `value`; `renew_ms` asks for renewals |
//! | `list.fake_object` | finds the objects whose `name` starts with `prefix`, whatever the limit; `key` is sensitive |
//! | action `fake_notify` | reports `value` as progress |
//! | function `upper` | refuses an empty string |

mod objects;
mod provider;
mod schemas;
mod world;

pub use provider::Fake;
pub use schemas::schemas;
pub use world::{Call, Fault, Operation, World};
