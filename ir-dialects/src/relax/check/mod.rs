//! The rules of a well-formed Relax function, as `docs/relax.md` lists them.
//!
//! They are stricter than the declared scopes in some ways, and laxer in one: a variable may be bound
//! again once its scope has ended. So a `Walk` takes each outermost function in place of the
//! framework's check of variables. `variables` has its rules about those, and `compatible` compares
//! types.

pub(super) mod compatible;
mod variables;

use ir_core::text::snippet;
use ir_core::{
    Checker, FieldInfo, FreeVariables, NodeCheck, Ref, Step, Value, match_node, register,
    with_stack,
};
use rustc_hash::FxHashMap;

use self::variables::{Definers, Scope};
use super::{
    Binding, DataflowBlock, DataflowVar, ExternFunc, FuncType, Function, If, MatchCast, SeqExpr,
    ShapeExpr, VarBinding,
};
use crate::ir::{
    BaseFuncNode, Call, Effect, Expr, GlobalVar, IRModule, MissingType, Op, PrimType, Tuple,
    TupleGetItem, Type, VarNode,
};
use crate::prim::Let;

/// The walk meets a shared node once for each path to it, and gives up after this many.
const MOST_STEPS: u64 = 50_000_000;
/// A function gets no more findings than this.
const MOST_FINDINGS: usize = 100;
const FORCE_PURE: &str = "relax.force_pure";

/// What the functions of one program share.
#[derive(Default)]
struct Shared {
    /// How many functions are around the node at hand.
    depth: usize,
    steps: u64,
    definers: Definers,
    /// The name of each function of the module, by its address.
    names: Option<FxHashMap<usize, Ref<GlobalVar>>>,
}

impl Shared {
    fn name_of(&mut self, function: usize, module: &IRModule) -> Option<&Ref<GlobalVar>> {
        let all =
            || module.functions.iter().map(|(name, it)| (it.address(), name.clone())).collect();
        self.names.get_or_insert_with(all).get(&function)
    }
}

register!(Function as dyn NodeCheck);

impl NodeCheck for Function {
    fn check(&self, checker: &mut Checker<'_>) {
        let mut shared = std::mem::take(checker.state::<Shared>());
        shared.depth += 1;
        let (module, place) = (checker.root().downcast_ref::<IRModule>(), checker.node().clone());
        // A node is checked only where it is first met, which may be in another function's attribute.
        let is_outermost = shared.depth == 1
            || module.is_some_and(|module| shared.name_of(place.address(), module).is_some());
        if let (true, Some(function)) = (is_outermost, checker.node().downcast_ref()) {
            let (scope, path) = Default::default();
            let mut walk = Walk {
                checker,
                shared: &mut shared,
                module,
                scope,
                path,
                place,
                findings: 0,
                needs_purity: None,
            };
            walk.symbol(function);
            walk.function(function);
        }
        *checker.state() = shared;
    }

    fn finish(&self, checker: &mut Checker<'_>) {
        checker.state::<Shared>().depth -= 1;
    }

    fn free_variables_in(&self, _: &FieldInfo) -> Option<FreeVariables> {
        Some(FreeVariables::Allowed)
    }
}

/// Whether `call` may have an effect, by its Op or by the type of its callee.
pub(super) fn is_impure(call: &Ref<Call>) -> bool {
    match call.called_op() {
        Some(_) => !is_arithmetic(call) && call.effect() > Effect::Pure,
        None => call.op.ty.downcast_ref::<FuncType>().is_none_or(|callee| !callee.purity),
    }
}

/// Whether `call` is part of a primitive expression, as an `if_then_else` of two extents is.
fn is_arithmetic(call: &Call) -> bool {
    call.ty.is::<PrimType>() && call.op_name().is_some_and(|op| !op.as_str().starts_with("relax."))
}

struct Walk<'w, 'a> {
    checker: &'w mut Checker<'a>,
    shared: &'w mut Shared,
    module: Option<&'a Ref<IRModule>>,
    scope: Scope,
    /// The innermost binding, or else the function, and the way to it. Findings point there.
    place: Value,
    path: Vec<Step>,
    findings: usize,
    /// What forbids an impure call here, if anything does.
    needs_purity: Option<&'static str>,
}

impl Walk<'_, '_> {
    fn error(&mut self, message: impl std::fmt::Display) {
        self.findings += 1;
        if self.findings <= MOST_FINDINGS {
            self.checker.error_below(&self.path, &self.place, message);
        }
    }

    /// Counts a step, and tells whether there is room for it.
    fn may_go_on(&mut self) -> bool {
        self.shared.steps += 1;
        if self.shared.steps == MOST_STEPS {
            self.error("the program is too large to check once its shared nodes are written out");
        }
        self.shared.steps < MOST_STEPS
    }

    /// Runs `work` at `node`, which `steps` lead to from the present place.
    fn at<T>(&mut self, steps: &[Step], node: &Ref<T>, work: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.place, node.as_value().clone());
        self.path.extend_from_slice(steps);
        with_stack(|| work(self));
        self.path.truncate(self.path.len() - steps.len());
        self.place = outer;
    }

    fn symbol(&mut self, function: &Ref<Function>) {
        let Some(module) = self.module else { return };
        let name = self.shared.name_of(function.address(), module).cloned();
        let symbol = function.attrs.dict.get_str("global_symbol").and_then(Value::as_str);
        if let Some((name, symbol)) = name.zip(symbol)
            && name.name_hint != *symbol
        {
            self.error(format_args!(
                "`{name}` has the `global_symbol` {symbol:?}, which is not its name"
            ));
        }
    }

    fn function(&mut self, function: &Ref<Function>) {
        let is_forced = function.attrs.dict.get_str(FORCE_PURE).is_some_and(is_true);
        if is_forced && !function.is_pure {
            self.error(format_args!("a function with `{FORCE_PURE}` cannot be impure"));
        }
        let needs_purity = (function.is_pure && !is_forced).then_some("a pure function");
        let outer = std::mem::replace(&mut self.needs_purity, needs_purity);
        self.in_function(function, |this| {
            this.parameters(&function.params);
            this.stated_type(&function.ret_ty, "the result");
            this.at(&[Step::Field("body")], &function.body, |this| this.sequence(&function.body));
        });
        self.needs_purity = outer;
    }

    fn sequence(&mut self, sequence: &SeqExpr) {
        self.scoped(|this| {
            for (position, block) in sequence.blocks.iter().enumerate() {
                let (outer, is_dataflow) = (this.needs_purity, block.is::<DataflowBlock>());
                this.needs_purity = is_dataflow.then_some("a dataflow block").or(outer);
                this.in_block(|this| {
                    for (item, binding) in block.bindings.iter().enumerate() {
                        let steps = [
                            Step::Field("blocks"),
                            Step::Item(position),
                            Step::Field("bindings"),
                            Step::Item(item),
                        ];
                        if this.may_go_on() {
                            this.at(&steps, binding, |this| this.binding(binding, is_dataflow));
                        }
                    }
                });
                this.needs_purity = outer;
            }
            this.operand(&sequence.body);
            this.stated_type(&sequence.ty, "the body");
        });
    }

    fn binding(&mut self, binding: &Binding, is_dataflow: bool) {
        let (var, value, cast) = match_node!(match binding {
            VarBinding { var, value } => (var, value, None),
            MatchCast { var, value, ty } => (var, value, Some(ty)),
            _ => return,
        });
        if var.is::<DataflowVar>() && !is_dataflow {
            self.error(format_args!(
                "`{var}` is local to a dataflow block, but is bound outside one"
            ));
        }
        if value.is::<If>() && is_dataflow {
            self.error("a dataflow block cannot hold an `if`");
        }
        let may_recurse = cast.is_none() && value.is::<Function>();
        if may_recurse {
            self.define(var);
        }
        self.value(value);
        if let Some(ty) = cast {
            self.define_dimensions(ty);
            self.stated_type(ty, "the cast");
        }
        self.stated_type(&var.ty, "the variable");
        if !may_recurse {
            self.define(var);
        }
        if cast.is_none() && self.may_go_on() && !compatible::covers(&var.ty, &value.ty) {
            let (stated, found) = (snippet(&var.ty), snippet(&value.ty));
            self.error(format_args!("`{var}` is a {stated:.200}, but its value is a {found:.200}"));
        }
    }

    /// The value of a binding, which may be more than an operand.
    fn value(&mut self, value: &Expr) {
        let in_value = Step::Field("value");
        match_node!(match value {
            call @ Call(..) if !is_arithmetic(call) => self.call(call),
            TupleGetItem { tuple_value } => self.operand(tuple_value),
            If { cond, true_branch, false_branch } => {
                self.operand(cond);
                for (name, branch) in [("true_branch", true_branch), ("false_branch", false_branch)]
                {
                    let steps = [in_value.clone(), Step::Field(name)];
                    self.at(&steps, branch, |this| this.sequence(branch));
                }
            }
            function @ Function(..) => {
                self.at(&[in_value], function, |this| this.function(function));
                // Its type repeats those of its parameters, and of its result.
                return self.require_type(&value.ty, "the value");
            }
            _ => return self.operand(value),
        });
        self.stated_type(&value.ty, "the value");
    }

    fn call(&mut self, call: &Ref<Call>) {
        [&call.op].into_iter().chain(&call.args).for_each(|operand| self.operand(operand));
        call.ty_args.iter().for_each(|ty| self.stated_type(ty, "a type argument"));
        if let Some(what) = self.needs_purity.filter(|_| is_impure(call)) {
            let callee = call.op_name().map_or_else(|| snippet(&call.op), |op| op.to_string());
            self.error(format_args!("{what} cannot call `{callee:.200}`, which is impure"));
        }
        if self.may_go_on()
            && let Err(error) = compatible::check_call_of_tir(call)
        {
            self.error(error.message());
        }
    }

    fn operand(&mut self, expr: &Expr) {
        if !self.may_go_on() {
            return;
        }
        with_stack(|| {
            match_node!(match expr {
                var @ VarNode(..) => return self.used(var),
                Op(..) => return,
                name @ GlobalVar(..) => return self.global(name),
                Tuple { fields } => fields.iter().for_each(|field| self.operand(field)),
                ShapeExpr { values } => self.extents(values),
                ExternFunc(..) => {}
                call @ Call { args } if is_arithmetic(call) =>
                    args.iter().for_each(|it| self.operand(it)),
                Let(var, value, body) => {
                    self.operand(value);
                    self.scoped(|this| {
                        this.define(var);
                        this.operand(body);
                    });
                }
                _ if let Some(problem) = misplaced(expr) => return self.error(problem),
                _ => {
                    let parts = expr.as_value().parts().map(|(_, part)| part);
                    let parts =
                        parts.flat_map(|it| it.as_items().unwrap_or(std::slice::from_ref(it)));
                    parts.filter_map(Value::downcast_ref).for_each(|part| self.operand(part));
                }
            });
            self.stated_type(&expr.ty, "an operand");
        });
    }

    fn global(&mut self, name: &Ref<GlobalVar>) {
        match self.module.map(|module| module.global_var_map.get_str(&name.name_hint)) {
            Some(None) => self.error(format_args!("the module has no function `{name}`")),
            Some(Some(own)) if !own.same_as(name) => {
                self.error(format_args!(
                    "`{name}` is not the name that the module defines, but a copy"
                ));
            }
            _ if !name.ty.is::<FuncType>() => {
                self.error(format_args!("`{name}` does not have the type of a function"));
            }
            _ => {}
        }
    }

    fn require_type(&mut self, ty: &Type, of: &str) {
        if ty.is::<MissingType>() {
            self.error(format_args!("{of} has no type"));
        }
    }

    fn stated_type(&mut self, ty: &Type, of: &str) {
        self.require_type(ty, of);
        self.uses_in_type(ty);
    }
}

/// Why `expr` cannot be an operand, if it cannot.
fn misplaced(expr: &Expr) -> Option<String> {
    let what = match_node!(match expr {
        Call(..) => "a call",
        TupleGetItem(..) => "a member of a tuple",
        If(..) => "an `if`",
        Function(..) => "a function",
        SeqExpr(..) => return Some("a sequence can only be a body or a branch".to_owned()),
        BaseFuncNode(..) => return Some("a TIR function can only be in the module".to_owned()),
        _ => return None,
    });
    Some(format!("{what} cannot be an operand or a result; bind it to a variable first"))
}

fn is_true(setting: &Value) -> bool {
    let number =
        || setting.cast_ref().and_then(crate::ir::PrimExpr::as_int).or(setting.cast().ok());
    setting.cast().unwrap_or_else(|_| number().is_some_and(|number| number != 0))
}
