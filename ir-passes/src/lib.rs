//! Passes, checks and an interpreter for the dialects of `ir-dialects`.
#![forbid(unsafe_code)]

mod convert_ssa;
pub mod interpret;
mod manager;
mod well_formed;
mod simplify;

pub use convert_ssa::ConvertSsa;
pub use manager::{PassManager, PassObserver, PassRun, check_size, count_occurrences};
pub use well_formed::{WellFormedness, check_well_formed};
pub use simplify::{Simplify, SimplifyIndices};
