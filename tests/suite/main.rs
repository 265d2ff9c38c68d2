//! Tests that need nothing outside the repository.

mod analyzer;
mod pass_manager;
mod scopes;
