//! A language of its own beside the built-in ones, and an Op with a syntax.

use ir_core::text::{Binder, Diagnostic, Parser, Printer, Syntax, Trigger};
use ir_core::{DType, NodeType, Str, Value, ir_node, register};
use ir_dialects::ir::{Call, Op, PrimType};

use super::{check, check_same};

#[ir_node(key = "hooks.Term", base, handle = Term)]
struct TermNode {}

#[ir_node(key = "hooks.Name", parent = Term, handle = Name, equality = var)]
struct NameNode {
    #[ir(ignore)]
    name: Str,
}

#[ir_node(key = "hooks.Let", parent = Term)]
struct Let {
    #[ir(def, scope = [body])]
    name: Name,
    value: Term,
    body: Term,
}

#[ir_node(key = "hooks.Apply", parent = Term)]
struct Apply {
    function: Term,
    argument: Term,
}

/// It has no syntax.
#[ir_node(key = "hooks.Hole", parent = Term)]
struct Hole {}

struct LetSyntax;
register!(Let as dyn Syntax = &LetSyntax);

impl Syntax for LetSyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Starts("let"), Trigger::Keyword("in")]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        let Let { name, value, body, .. } = &**node.downcast_ref::<Let>()?;
        out.operator(0, |out| {
            out.scoped(|out| {
                out.write("let ")
                    .declare(name, true)
                    .write(" = ")
                    .value(value)
                    .bind(name)
                    .write(" in ")
                    .value(body)
            })
        });
        Some(())
    }

    fn parse(&self, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        input.scoped(|input| {
            input.expect("let")?;
            let binder: Binder<Name> = input.declare()?;
            input.expect("=")?;
            let value = input.value()?;
            let name = input.bind(binder, None)?;
            input.expect("in")?;
            Ok(Let::new(name, value, input.value()?).into_value())
        })
    }
}

struct ApplySyntax;
register!(Apply as dyn Syntax = &ApplySyntax);

impl Syntax for ApplySyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Adjacent(10)]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        let node = node.downcast_ref::<Apply>()?;
        out.operator(10, |out| {
            out.operand(&node.function, 10).write(" ").operand(&node.argument, 11)
        });
        Some(())
    }

    fn parse_infix(&self, left: Value, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        Ok(Apply::new(left.cast()?, input.operand(11)?).into_value())
    }
}

struct FenceSyntax;
register!(name "hooks.fence" as dyn Syntax = &FenceSyntax);

impl Syntax for FenceSyntax {
    fn triggers(&self) -> &[Trigger] {
        &[Trigger::Starts("FENCE")]
    }

    fn print(&self, node: &Value, out: &mut Printer) -> Option<()> {
        out.is_implied(node, &fence()).then(|| out.write("FENCE")).map(|_| ())
    }

    fn parse(&self, input: &mut Parser<'_>) -> Result<Value, Diagnostic> {
        input.expect("FENCE").map(|()| fence())
    }

    fn node_type(&self) -> Option<&'static NodeType> {
        Some(NodeType::of::<Call>())
    }
}

fn fence() -> Value {
    Call::new(PrimType::of(DType::VOID), Op::named("hooks.fence").upcast(), [].into())
        .unwrap()
        .into_value()
}

#[test]
fn two_families_share_a_keyword() {
    check_same("@hooks.Term: let f = @hooks.Hole() in f f (f f) (let g = f in g)");
    check_same("let x = 1");
    check_same("var f as @hooks.Name();\n\n(@hooks.Term: let x = f in x) f");
}

#[test]
fn an_op_has_its_own_syntax_where_that_loses_nothing() {
    check("hooks.fence()", "FENCE");
    check_same("hooks.fence(1)");
}
