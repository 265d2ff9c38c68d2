//! The text form: `fun f => f 1 + 2`. Without this file, every node would have the generic one.

use kit::text::{Diagnostic, Mark, Parser, Printer, Syntax, Trigger};
use kit::{Ref, Value, register};

use crate::{Apply, Function, Number, Sum, Term, Variable};

const FUNCTION: u8 = 0;
const SUM: u8 = 1;
const APPLY: u8 = 2;

struct FunctionSyntax;
register!(Function as dyn Syntax = &FunctionSyntax);

impl Syntax for FunctionSyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Starts("fun")]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        let node: &Ref<Function> = node.downcast_ref()?;
        out.operator(FUNCTION, |out| {
            out.scoped(|out| {
                out.write("fun ").define(&node.parameter).write(" => ").value(&node.body)
            })
        });
        Some(())
    }

    fn parse(&self, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        input.expect("fun")?;
        input.scoped(|input| {
            let parameter: Variable = input.define()?;
            input.expect("=>")?;
            Ok(Function::new(parameter, input.value()?).into_value())
        })
    }
}

struct ApplySyntax;
register!(Apply as dyn Syntax = &ApplySyntax);

impl Syntax for ApplySyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Adjacent(APPLY)]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        let node: &Ref<Apply> = node.downcast_ref()?;
        out.operator(APPLY, |out| {
            out.operand(&node.function, APPLY).write(" ").operand(&node.argument, APPLY + 1)
        });
        Some(())
    }

    fn parse_infix(&self, left: Value, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        Ok(Apply::new(left.cast::<Term>()?, input.operand(APPLY + 1)?).into_value())
    }
}

struct SumSyntax;
register!(Sum as dyn Syntax = &SumSyntax);

impl Syntax for SumSyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Infix("+", SUM)]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        let node: &Ref<Sum> = node.downcast_ref()?;
        out.operator(SUM, |out| out.operand(&node.a, SUM).write(" + ").operand(&node.b, SUM + 1));
        Some(())
    }

    fn parse_infix(&self, left: Value, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        input.expect("+")?;
        Ok(Sum::new(left.cast::<Term>()?, input.operand(SUM + 1)?).into_value())
    }
}

struct NumberSyntax;
register!(Number as dyn Syntax = &NumberSyntax);

impl Syntax for NumberSyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Number]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        let node: &Ref<Number> =
            node.downcast_ref().filter(|node: &&Ref<Number>| node.value >= 0)?;
        // Where any value may stand, a bare number would be read as a plain one, and not a term.
        let suffix: &str = if out.is_untyped() { "n" } else { "" };
        out.write(format_args!("{}{suffix}", node.value));
        Some(())
    }

    fn parse(&self, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        let start: Mark = input.mark();
        match input.number()? {
            (value, "" | "n") if let Ok(value) = value.cast() => {
                Ok(Number::new(value).into_value())
            }
            _ => Err(input.error_from(start, "expected an integer of 64 bits")),
        }
    }
}
