//! Places in a text as [`SourceLoc`]s.

use std::cell::RefCell;

use ir_core::text::{Locations, Span};
use ir_core::{Field, Ref, Value, register};

use crate::ir::{CallSiteLoc, LocationNode, SourceLoc, SourceName};

thread_local! {
    /// Each node of a file has the same name, and interning it anew would cost more than the node.
    static LAST_FILE: RefCell<Option<Ref<SourceName>>> = const { RefCell::new(None) };
}

struct SourceLocs;
register!(LocationNode as dyn Locations = &SourceLocs);

impl Locations for SourceLocs {
    fn location(&self, span: &Span) -> Value {
        let [a, b, c, d] = [span.start.0, span.start.1, span.end.0, span.end.1]
            .map(|n| i32::try_from(n).unwrap_or(i32::MAX));
        let name = LAST_FILE.with_borrow_mut(|last| {
            last.take_if(|it| !it.name.view().same_as(span.file.view()) && it.name != span.file);
            last.get_or_insert_with(|| SourceName::new(span.file.clone())).clone()
        });
        SourceLoc::new(name, a, b, c, d).into_value()
    }

    fn span(&self, mut location: &Value) -> Option<Span> {
        while let Some(inlined) = location.downcast_ref::<CallSiteLoc>() {
            location = inlined.callee.as_value();
        }
        let place: &Ref<SourceLoc> = location.downcast_ref()?;
        let pair =
            |line: i32, column: i32| u32::try_from(line).ok().zip(u32::try_from(column).ok());
        let (start, end) =
            (pair(place.start_line, place.start_column)?, pair(place.end_line, place.end_column)?);
        Some(Span::new(place.source_name.name.clone(), start, end))
    }
}
