//! Tests that need nothing outside the repository.

mod analyzer;
mod scopes;
