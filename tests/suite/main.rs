//! Tests that need nothing outside the repository.
