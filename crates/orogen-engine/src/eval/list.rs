//! The arguments of a `list` block that are not the provider's.

use orogen_syntax::Expr;
use orogen_value::{Type, Value, convert};

use super::{Evaluation, Instance, Phase};
use crate::walk::Outcome;

const DEFAULT_LIMIT: usize = 100;

pub struct Search {
    pub include_resource: bool,
    pub limit: usize,
}

impl<'r> Evaluation<'r> {
    /// While validating, an argument that is not known yet has its default.
    pub fn search(&self, instance: &Instance<'r>) -> Outcome<Search> {
        let mut search = Search { include_resource: false, limit: DEFAULT_LIMIT };
        let Some(list) = &instance.block.list else { return Ok(search) };
        if let Some(expr) = &list.include_resource {
            let read = |value: &Value| convert(value, &Type::Bool).ok()?.as_bool();
            let given = self.list_argument(instance, "include_resource", expr, "true or false", read)?;
            search.include_resource = given.unwrap_or(search.include_resource);
        }
        if let Some(expr) = &list.limit {
            let read = |value: &Value| usize::try_from(convert(value, &Type::Number).ok()?.as_i64()?).ok();
            let given = self.list_argument(instance, "limit", expr, "a whole number, zero or more", read)?;
            search.limit = given.unwrap_or(search.limit);
        }
        Ok(search)
    }

    fn list_argument<T>(
        &self,
        instance: &Instance<'r>,
        name: &str,
        expr: &Expr,
        wanted: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Outcome<Option<T>> {
        let value = self.value(expr, &self.instance_scope(instance))?;
        let wanted = match read(&value) {
            Some(given) => return Ok(Some(given)),
            None if value.is_known() => wanted,
            None if self.phase == Phase::Validate => return Ok(None),
            None => "known without an apply",
        };
        let detail = format!("The value of {name} must be {wanted}.");
        Err(self.run.fail_at(expr.span(), &format!("Invalid {name} argument"), detail))
    }
}
