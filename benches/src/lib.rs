//! What the benchmarks share.
#![forbid(unsafe_code)]

pub mod stress;
pub mod timing;
pub mod twin;
