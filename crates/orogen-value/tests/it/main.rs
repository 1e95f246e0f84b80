#![allow(clippy::unwrap_used)]

mod codecs;
mod generate;
mod numbers;
mod values;
