//! A syntax of its own for one node.

use kit::text::{Diagnostic, Parser, Printer, Syntax, Trigger};
use kit::{Value, register};

use crate::nodes::Table;

struct TableSyntax;
register!(Table as dyn Syntax = &TableSyntax);

impl Syntax for TableSyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Starts("frozen_table")]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        let table = node.downcast_ref::<Table>()?;
        out.write("frozen_table ").value(&table.name);
        Some(())
    }

    fn parse(&self, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        input.expect("frozen_table")?;
        Ok(Table::new(input.value()?).into_value())
    }
}
