//! The case runner, test servers, the scriptable plugin and benchmarks.
