//! HCL and HCL-JSON parsers, spans, diagnostics and the formatter.
