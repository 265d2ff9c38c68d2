//! A downstream dialect that uses every macro option and every kind of hook of irkit 0.1.
//!
//! Nothing in this folder may change. If it stops compiling or passing, irkit broke its promise.
#![forbid(unsafe_code)]

pub mod hooks;
pub mod nodes;
pub mod syntax;

#[cfg(test)]
mod tests;
