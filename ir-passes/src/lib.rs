//! Passes, checks and an interpreter for the dialects of `ir-dialects`.
#![forbid(unsafe_code)]
