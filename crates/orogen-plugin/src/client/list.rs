//! The calls for a `list` block.

use std::ops::ControlFlow;

use orogen_addr::Mode;
use orogen_provider::{ListRequest, Listed};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Value;

use super::codec::Codec;
use super::{Client, Failed, Report};
use crate::wire::{self, Method};

impl Client {
    pub(super) fn validate_list(&self, type_name: &str, config: &Value) -> Diagnostics {
        let request = self.resource(Mode::List, type_name).and_then(|codec| codec.typed_request(config));
        // This call's third field is something else, which Terraform leaves unset too.
        let request = request.map(|request| wire::TypedRequest { client_capabilities: None, ..request });
        self.check(Method::ValidateListResourceConfig, request)
    }

    /// Reads the stream to its end, its first error or the limit, which a provider may ignore.
    pub(super) fn gather_list(&self, request: &ListRequest, report: &mut Report) -> Result<Vec<Listed>, Failed> {
        if request.limit == 0 {
            return Ok(Vec::new());
        }
        let sent = wire::ListRequest {
            type_name: request.type_name.into(),
            config: self.resource(Mode::List, request.type_name)?.encode(request.config)?,
            include_resource: request.include_resource,
            limit: request.limit.try_into().unwrap_or(i64::MAX),
        };
        let codec = self.resource(Mode::Managed, request.type_name)?;
        let (mut found, mut outcome) = (Vec::new(), Ok(()));
        self.connection.call_streaming(Method::ListResource, sent, |event| {
            outcome = decode_event(&codec, event, request.include_resource, report).map(|listed| found.extend(listed));
            if outcome.is_err() || found.len() == request.limit {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        outcome.map(|()| found)
    }
}

/// `None` for an event that only warns.
fn decode_event(
    codec: &Codec,
    event: wire::ListEvent,
    include_resource: bool,
    report: &mut Report,
) -> Result<Option<Listed>, Failed> {
    let has_diagnostics = !event.diagnostics.is_empty();
    let mut own = Report(Diagnostics::new());
    let checked = own.check(event.diagnostics, None);
    report.0.extend(own.0);
    checked?;
    let Some(identity) = codec.decode_identity(event.identity)? else {
        if has_diagnostics {
            return Ok(None);
        }
        let (provider, type_name) = (codec.provider.for_display(), codec.type_name);
        let detail = format!("Provider {provider} listed a {type_name} without its identity.");
        return Err(Diagnostic::error("Provider produced invalid object", detail).into());
    };
    let state = codec.decode(if include_resource { event.state } else { None })?;
    Ok(Some(Listed { display_name: wire::text(&event.display_name), identity, state }))
}
