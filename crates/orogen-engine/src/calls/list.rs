//! The search of a `list` block.

use orogen_provider::{ListRequest, Listed};
use orogen_value::Value;

use super::Calls;

impl Calls<'_> {
    pub fn list(&mut self, config: &Value, include_resource: bool, limit: usize) -> Option<Vec<Listed>> {
        self.validate(config)?;
        let request = ListRequest { type_name: self.type_name(), config, include_resource, limit };
        let answer = self.handle.provider.list(&request);
        let known = |listed: Listed| Listed {
            identity: listed.identity.unknown_as_null(),
            state: listed.state.unknown_as_null(),
            ..listed
        };
        Some(self.accept(answer)?.into_iter().map(known).collect())
    }
}
