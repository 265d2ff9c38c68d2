//! The law of the text form.

use ir_core::text::{self, PrintOptions};
use ir_core::{Comparison, Value};

/// Prints `value`, and checks that the text parses to an equal value that prints the same.
pub fn round_trip(value: &Value, options: PrintOptions) -> Result<String, String> {
    let printed: String = options.print(value);
    let parsed: Value = text::parse(&printed).map_err(|error| error.to_string())?;
    let comparison: Comparison = Comparison::new().map_free_vars(true);
    // Nodes that cannot be compared must still print alike.
    if let Ok(Some(diff)) = text::diff(value, &parsed, comparison) {
        return Err(format!("it parses to another value:\n{diff}"));
    }
    let again: String = options.print(&parsed);
    match printed.lines().zip(again.lines()).find(|(first, second)| first != second) {
        None if printed.len() == again.len() => Ok(printed),
        lines => Err(format!("it prints differently the second time: {lines:#?}")),
    }
}
