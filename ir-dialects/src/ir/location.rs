//! Source locations.

use std::sync::LazyLock;

use ir_core::{Ref, Str, ir_node};

/// Where in a source text a node came from. Equality ignores it.
#[ir_node(key = "ir.Location", base, handle = Location)]
pub struct LocationNode {}

/// The location of a node that has none.
#[ir_node(key = "ir.UnknownLoc", parent = Location, interned, bare)]
pub struct UnknownLoc {}

impl UnknownLoc {
    /// The one unknown location.
    #[inline]
    pub fn get() -> Location {
        static UNKNOWN: LazyLock<Location> = LazyLock::new(|| UnknownLoc::new().upcast());
        UNKNOWN.clone()
    }
}

/// The name of a source text.
#[ir_node(key = "ir.SourceName", interned, bare)]
pub struct SourceName {
    /// Usually a file's path.
    pub name: Str,
}

/// A stretch of a source text. Lines and columns count from 1.
#[ir_node(key = "ir.SourceLoc", parent = Location)]
pub struct SourceLoc {
    /// The text.
    pub source_name: Ref<SourceName>,
    /// The first line.
    pub start_line: i32,
    /// The first column.
    pub start_column: i32,
    /// The last line.
    pub end_line: i32,
    /// The column at which it ends.
    pub end_column: i32,
}

/// A place in inlined code, with the call that brought it in.
#[ir_node(key = "ir.CallSiteLoc", parent = Location)]
pub struct CallSiteLoc {
    /// The place in the inlined code.
    pub callee: Location,
    /// The call.
    pub caller: Location,
}
