//! Tools for testing any dialect.

mod random;

pub use random::Random;
