//! Passes, checks and an interpreter for the dialects of `ir-dialects`.
#![forbid(unsafe_code)]

mod manager;

pub use manager::{PassManager, PassObserver, PassRun, check_size, count_occurrences};
