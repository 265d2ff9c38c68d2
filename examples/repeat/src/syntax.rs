//! The text form: `repeat i in n { .. }` and `clamp(x, 0, 7)`. Without this file, the nodes would
//! have the generic one.

use ir_core::text::{Binder, Diagnostic, Parser, Printer, Syntax, Trigger};
use ir_core::{Array, Ref, Value, register};
use ir_dialects::ir::{PrimExpr, Var};

use crate::{Clamp, Repeat};

struct RepeatSyntax;
register!(Repeat as dyn Syntax = &RepeatSyntax);

impl Syntax for RepeatSyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Starts("repeat"), Trigger::Keyword("in")]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        // A node that its constructor would refuse is left to the generic form.
        let node: &Ref<Repeat> = node.downcast_ref().filter(|_| node.check_node().is_ok())?;
        let annotate: bool = !out.is_implied(&node.turn.ty, &node.count.ty);
        out.scoped(|out| {
            out.write("repeat ").declare(&node.turn, annotate).write(" in ").value(&node.count);
            out.bind(&node.turn).write(" ").value(&node.body)
        });
        Some(())
    }

    fn parse(&self, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        input.expect("repeat")?;
        input.scoped(|input| {
            // The count does not see the variable, which takes its type.
            let name: Binder<Var> = input.declare()?;
            input.expect("in")?;
            let count: PrimExpr = input.value()?;
            let turn: Var = input.bind(name, Some(count.ty.clone().into_value()))?;
            Ok(Repeat::new(turn, count, input.value()?)?.into_value())
        })
    }
}

struct ClampSyntax;
register!(Clamp as dyn Syntax = &ClampSyntax);

impl Syntax for ClampSyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Starts("clamp")]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        let node: &Ref<Clamp> = node.downcast_ref().filter(|_| node.check_node().is_ok())?;
        out.write("clamp(").value(&node.value).write(", ").value(&node.low);
        out.write(", ").value(&node.high).write(")");
        Some(())
    }

    fn parse(&self, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        input.expect("clamp")?;
        input.expect("(")?;
        let operands: Array<PrimExpr> = input.items()?;
        let [value, low, high] = &*operands else {
            return Err(input.error("a clamp takes a value and two bounds"));
        };
        input.expect(")")?;
        Ok(Clamp::new(value.clone(), low.clone(), high.clone())?.into_value())
    }
}
