//! Sequences and the statements that are not loops or blocks.

use ir_core::text::Trigger::{self, Keyword, Starts};
use ir_core::text::{Binder, Mark, Parser, Printer};
use ir_core::{Array, DType, Field, Map, Ref, Str, Value};

use super::calls::{op_word, print_plain_call, syntax_of};
use super::constants::{read_as, written_for};
use super::expressions::{parse_binding, print_binding};
use super::form::{Options, Parsed, YIELDS, after, applied, done, option, optional, require};
use crate::ir::{
    AssertStmt, Bind, Break, Call, Continue, DictAttrs, Evaluate, Expr, GlobalVar, If, Op,
    PrimExpr, PrimType, RegionStmt, Return, SeqStmt, Stmt, StringImm, TensorLoad, TensorStore, Var,
    VarNode,
};
use crate::prim::BinaryOp;
use crate::tirx::{AttrStmt, ScopeBinding, ScopeIdDef, ScopeIdDefStmt};

syntax!(SeqStmt, [Starts("{")], print_sequence, parse: |input| {
    input.expect("{")?;
    Ok(input.scoped(parse_statements)?.into_value())
});

fn print_sequence(node: &Ref<SeqStmt>, out: &mut Printer) -> Option<()> {
    require(out.can_unpack(&node.seq))?;
    done(match node.seq.is_empty() {
        true => out.write("{}"),
        false => out
            .write("{")
            .scoped(|out| out.indented(|out| write_statements(out, &node.seq)))
            .newline()
            .write("}"),
    })
}

pub(super) fn write_statements<'p>(out: &'p mut Printer, statements: &[Stmt]) -> &'p mut Printer {
    statements.iter().fold(out, |out, statement| out.newline().value(statement))
}

/// Reads statements up to and with the closing brace.
pub(super) fn parse_statements(input: &mut Parser<'_>) -> Parsed<Ref<SeqStmt>> {
    let mut statements: Vec<Stmt> = Vec::new();
    while !input.eat("}") {
        statements.push(input.value()?);
        end_line(input)?;
    }
    Ok(SeqStmt::verbatim(statements.into()))
}

pub(super) fn end_line(input: &mut Parser<'_>) -> Parsed<()> {
    let is_ended: bool = input.eat(";") || input.at_line_start() || input.peek() == "}";
    if is_ended { Ok(()) } else { Err(input.expected("a new line")) }
}

/// Writes ` attrs {...}`, unless there are none.
pub(super) fn write_attrs<'p>(out: &'p mut Printer, attrs: &Map<Str, Value>) -> &'p mut Printer {
    if attrs.is_empty() { out } else { out.write(" attrs ").value(attrs) }
}

pub(super) fn parse_attrs(input: &mut Parser<'_>) -> Parsed<Map<Str, Value>> {
    Ok(optional(input, "attrs")?.unwrap_or_default())
}

syntax!(Bind, [Starts("let")], |node, out| print_binding(&node.var, &node.value, out), parse: |input| {
    let (var, value): (Var, Expr) = parse_binding(input)?;
    node!(Bind { var, value })
});

syntax!(TensorStore, [Trigger::Other], print_store, parse: parse_store_or_call, preference: YIELDS);

fn print_store(store: &Ref<TensorStore>, out: &mut Printer) -> Option<()> {
    require(store.dest.is::<VarNode>())?;
    let dtype: DType = TensorLoad::new(store.dest.clone(), store.indices.clone()).ok()?.dtype();
    let value: PrimExpr = written_for(out, &store.value, dtype)?;
    done(out.value(&store.dest).write("[").items(&store.indices).write("] = ").value(&value))
}

fn parse_store_or_call(input: &mut Parser<'_>) -> Parsed {
    let start: Mark = input.mark();
    let value: Expr = input.value()?;
    let Some(load) = value.downcast_ref::<TensorLoad>() else {
        if value.is::<Call>() {
            return node!(Evaluate { value });
        }
        return Err(match input.peek() {
            "=" | "+=" | "-=" | "*=" => (input
                .error_from(start, "only an element of a tensor can be assigned"))
            .with_help("a variable keeps its value; `let` makes a new one"),
            _ => (input.error_from(start, "expected a statement, found an expression"))
                .with_help("to evaluate it for nothing, write `evaluate(...)`"),
        });
    };
    let updates = [("+=", BinaryOp::Add), ("-=", BinaryOp::Sub), ("*=", BinaryOp::Mul)];
    let update: Option<BinaryOp> = match input.eat("=") {
        true => None,
        false => Some(
            updates.iter().find(|(token, _)| input.eat(token)).ok_or_else(|| input.expected(""))?.1,
        ),
    };
    let mut value: PrimExpr = read_as(input.value()?, load.dtype());
    if let Some(op) = update {
        value = op.node(load.clone().into(), value);
    }
    let (dest, indices): (Expr, Array<PrimExpr>) = (load.source.clone(), load.indices.clone());
    node!(TensorStore { dest, indices, value })
}

syntax!(Evaluate, [Starts("evaluate")], print_evaluate, parse: |input| {
    Ok(Evaluate::new(applied(input, Parser::value)?).into_value())
});

fn print_evaluate(node: &Ref<Evaluate>, out: &mut Printer) -> Option<()> {
    let starts_with_name = |call: &&Ref<Call>| match call.op() {
        Some(op) => syntax_of(op).is_none() && op_word(call, out).is_some(),
        None => call.op.is::<GlobalVar>(),
    };
    let call: Option<&Ref<Call>> = node.value.downcast_ref().filter(starts_with_name);
    let bare: Option<()> =
        call.and_then(|call| out.can_unpack(call).then(|| print_plain_call(call, out))?);
    bare.or_else(|| done(out.write("evaluate(").value(&node.value).write(")")))
}

syntax!(If, [Starts("if"), Keyword("else")], print_if, parse: |input| {
    let condition: PrimExpr = after(input, "if")?;
    let then_case: Ref<SeqStmt> = parse_body(input)?;
    let else_case: Option<Ref<SeqStmt>> = match input.eat("else") {
        true if input.peek() == "if" => Some(input.value()?),
        is_there => is_there.then(|| parse_body(input)).transpose()?,
    };
    node!(If { condition, then_case, else_case })
});

fn print_if(node: &Ref<If>, out: &mut Printer) -> Option<()> {
    out.write("if ").value(&node.condition).write(" ").value(&node.then_case);
    let Some(else_case) = &node.else_case else { return Some(()) };
    done(match &*else_case.seq {
        [next] if next.is::<If>() && out.can_unpack(else_case) => out.write(" else ").value(next),
        _ => out.write(" else ").value(else_case),
    })
}

/// Reads statements in braces, or the name or generic form of such a sequence.
pub(super) fn parse_body(input: &mut Parser<'_>) -> Parsed<Ref<SeqStmt>> {
    if !matches!(input.peek(), "{" | "@" | "$") {
        input.expect("{")?;
    }
    input.value()
}

syntax!(AssertStmt, [Starts("assert")], print_assert, parse: |input| applied(input, |input| {
    let condition: PrimExpr = input.value()?;
    let error_kind: Ref<StringImm> = optional(input, ",")?.unwrap_or_else(|| StringImm::of("RuntimeError"));
    let message_parts: Array<Ref<StringImm>> = input.eat(",").then(|| input.items()).transpose()?.unwrap_or_default();
    node!(AssertStmt { condition, error_kind, message_parts })
}));

fn print_assert(node: &Ref<AssertStmt>, out: &mut Printer) -> Option<()> {
    out.write("assert(").value(&node.condition);
    if !node.message_parts.is_empty() {
        out.write(", ").value(&node.error_kind).write(", ").items(&node.message_parts);
    } else if !out.is_implied(&node.error_kind, &StringImm::of("RuntimeError")) {
        out.write(", ").value(&node.error_kind);
    }
    done(out.write(")"))
}

syntax!(Return, [Starts("return")], |node, out| done(out.write("return ").value(&node.value)), parse: |input| {
    Ok(Return::new(after(input, "return")?).into_value())
});
syntax!(Break, [Starts("break")], |_, out| done(out.write("break")), parse: |input| {
    input.word().map(|_| Break::new().into_value())
});
syntax!(Continue, [Starts("continue")], |_, out| done(out.write("continue")), parse: |input| {
    input.word().map(|_| Continue::new().into_value())
});

syntax!(RegionStmt, [Starts("with")], print_region, parse: parse_region);

fn print_region(node: &Ref<RegionStmt>, out: &mut Printer) -> Option<()> {
    if let Some(()) = syntax_of(&node.op).and_then(|syntax| syntax.print(node.as_value(), out)) {
        return Some(());
    }
    require(out.can_unpack(&node.body_params) && out.can_unpack(&node.result_vars))?;
    out.write("with ");
    match out.is_free_word(&node.op.name) {
        true => out.write(&node.op.name),
        false => out.value(&node.op.name),
    };
    write_attrs(out.write("(").items(&node.args).write(")"), &node.attrs.dict).scoped(|out| {
        if !node.body_params.is_empty() {
            out.write(" as ").list(&node.body_params, Printer::define);
        }
        out.write(" ").value(&node.body)
    });
    if !node.result_vars.is_empty() {
        out.write(" -> (").list(&node.result_vars, Printer::define).write(")");
    }
    Some(())
}

/// Reads one or more things with commas in between.
pub(super) fn separated<'a, T>(
    input: &mut Parser<'a>,
    mut read: impl FnMut(&mut Parser<'a>) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let mut items: Vec<T> = vec![read(input)?];
    while input.eat(",") {
        items.push(read(input)?);
    }
    Ok(items)
}

fn parse_region(input: &mut Parser<'_>) -> Parsed {
    input.expect("with")?;
    let is_string: bool = input.peek().starts_with(['"', '$']);
    let op: Ref<Op> =
        if is_string { Op::named(&input.value::<Str>()?) } else { Op::named(input.word()?) };
    input.expect("(")?;
    let args: Array<Expr> = input.items()?;
    input.expect(")")?;
    let attrs: Ref<DictAttrs> = DictAttrs::new(parse_attrs(input)?);
    let (body_params, body): (Array<Var>, Ref<SeqStmt>) = input.scoped(|input| {
        let params: Vec<Var> =
            if input.eat("as") { separated(input, Parser::define)? } else { Vec::new() };
        Ok((params.into(), parse_body(input)?))
    })?;
    let mut result_vars: Array<Var> = Array::default();
    if input.eat("->") {
        input.expect("(")?;
        result_vars = input.list(")", Parser::define)?.into();
    }
    node!(RegionStmt { op, attrs, args, body_params, body, result_vars })
}

syntax!(AttrStmt, [Starts("attr")], print_attr, parse: parse_attr);

fn print_attr(node: &Ref<AttrStmt>, out: &mut Printer) -> Option<()> {
    out.write("attr ").value(&node.attr_key).write(" = ").value(&node.value);
    done(out.scoped(|out| {
        if node.node != Value::from(0) {
            out.write(" on ").value(&node.node);
        }
        out.write(" ").value(&node.body)
    }))
}

fn parse_attr(input: &mut Parser<'_>) -> Parsed {
    let (attr_key, value): (Str, Expr) = (after(input, "attr")?, after(input, "=")?);
    input.scoped(|input| {
        let node: Value = optional(input, "on")?.unwrap_or_else(|| 0.into());
        let body: Ref<SeqStmt> = parse_body(input)?;
        node!(AttrStmt { node, attr_key, value, body })
    })
}

const SCOPE_IDS: [(&str, ScopeBinding); 10] = [
    ("cluster_id", ScopeBinding::ClusterInKernel),
    ("cta_id", ScopeBinding::CtaInKernel),
    ("cta_id_in_cluster", ScopeBinding::CtaInCluster),
    ("cta_id_in_pair", ScopeBinding::CtaInPair),
    ("warpgroup_id", ScopeBinding::WarpgroupInCta),
    ("warp_id", ScopeBinding::WarpInCta),
    ("warp_id_in_wg", ScopeBinding::WarpInWarpgroup),
    ("lane_id", ScopeBinding::ThreadInWarp),
    ("thread_id", ScopeBinding::ThreadInCta),
    ("thread_id_in_wg", ScopeBinding::ThreadInWarpgroup),
];

syntax!(ScopeIdDefStmt, [Starts("scope_id")], print_scope_ids, parse: parse_scope_ids);

fn print_scope_ids(node: &Ref<ScopeIdDefStmt>, out: &mut Printer) -> Option<()> {
    let def: &Ref<ScopeIdDef> = &node.def;
    let (name, _) = SCOPE_IDS.iter().find(|(_, scope)| *scope == def.scope)?;
    require(
        !def.def_ids.is_empty() && def.extents.as_ref().is_none_or(|extents| !extents.is_empty()),
    )?;
    require(out.can_unpack(&def.def_ids))?;
    out.write("scope_id ")
        .list(&def.def_ids, |out, id| out.declare(id, id.dtype() != DType::INT32));
    out.write(format_args!(" = {name}(")).items(&def.extents.clone().unwrap_or_default());
    Options { out, separator: "; " }.unless("preferred", &def.preferred_extents, None);
    done(def.def_ids.iter().fold(out.write(")"), Printer::bind))
}

fn parse_scope_ids(input: &mut Parser<'_>) -> Parsed {
    input.expect("scope_id")?;
    let binders: Vec<Binder<Var>> = separated(input, Parser::declare)?;
    input.expect("=")?;
    let (_, scope) =
        *SCOPE_IDS.iter().find(|(name, _)| input.eat(name)).ok_or_else(|| input.expected(""))?;
    input.expect("(")?;
    let extents: Option<Array<PrimExpr>> =
        Some(input.items()?).filter(|extents| !extents.is_empty());
    let mut preferred_extents: Option<Array<PrimExpr>> = None;
    if input.eat(";") {
        option(input, "preferred", &mut preferred_extents)?;
    }
    input.expect(")")?;
    let bind =
        |binder: Binder<Var>| input.bind(binder, Some(PrimType::of(DType::INT32).to_value()));
    let def_ids: Array<Var> = binders.into_iter().map(bind).collect::<Parsed<_>>()?;
    let def: Value = node!(ScopeIdDef { def_ids, extents, scope, preferred_extents })?;
    node!(ScopeIdDefStmt { def })
}
