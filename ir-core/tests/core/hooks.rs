//! Visitors, mutators, layers and functors.

use ir_core::{
    Context, Descent, Edit, Error, Functor, Includes, Mutate, Mutator, Object, ObjectVisitor,
    Order, Ref, Region, Result, Rewrite, Stop, Value, Visit, VisitResult, Visitor, ir_mutator,
    ir_visitor,
};

use crate::toy::*;

#[derive(Default)]
struct Log(Vec<String>);

struct Native;

#[ir_visitor(layer, native = [Let, Loop])]
impl Native {}

struct NativeRewrites;

#[ir_mutator(layer, native = [Loop])]
impl NativeRewrites {}

/// Logs the loops around what the hooks above it meet.
struct Nesting;

#[ir_visitor(layer, extends = Native)]
impl Nesting {
    fn enter(node: &Ref<Loop>, cx: &mut Descent) -> VisitResult {
        cx.state::<Log>().0.push(format!("{}(", node.var.name));
        cx.descend(node)?;
        cx.state::<Log>().0.push(")".to_owned());
        Ok(())
    }
}

/// Logs each leaf, on the layer `L`.
struct Leaves<L>(L);

#[ir_visitor(extends = L)]
impl<L: ir_core::VisitorLayer> Leaves<L> {
    fn var(&mut self, node: &Var, cx: &mut Visit<Self>) -> VisitResult {
        cx.state::<Log>().0.push(label(node));
        Ok(())
    }

    fn int(&mut self, node: &Ref<Int>, cx: &mut Visit<Self>) -> VisitResult {
        cx.state::<Log>().0.push(label(node));
        Ok(())
    }
}

fn log(mut visitor: impl Visitor, root: &impl ir_core::Field) -> String {
    let mut cx = Context::new();
    visitor.visit_in(&mut cx, root).unwrap();
    cx.state::<Log>().0.join(" ")
}

#[test]
fn a_native_order_holds_in_the_layers_that_list_it_and_above() {
    let root = repeat(&var("i"), int(4), [eval(bind(&var("x"), int(1), int(2)))]);
    assert_eq!(log(Leaves(ObjectVisitor), &root), "i 4 x 1 2");
    assert_eq!(log(Leaves(Native), &root), "4 1 2");
    assert_eq!(log(Leaves(Nesting), &root), "i( 4 1 2 )");
    fn built_on<Upper: Includes<Lower>, Lower>() {}
    built_on::<Nesting, Nesting>();
    built_on::<Nesting, ObjectVisitor>();
}

#[test]
fn closures_run_on_layers_too() {
    let mut root = repeat(&var("i"), int(4), []).with(Loop::STEP, Some(int(2)));
    let mut cx = Context::new();
    let note = |node: &Expr, cx: &mut Context| cx.state::<Log>().0.push(label(node));
    cx.walk(Nesting, &root, Order::Pre, note).unwrap();
    assert_eq!(cx.state::<Log>().0.join(" "), "i( 4 )");
    cx.map(NativeRewrites, &mut root, Order::Post, |_: &Ref<Int>| Some(int(9))).unwrap();
    assert_eq!(outline(&root), "Loop i 9 2 Seq");
}

#[test]
fn a_hook_is_for_the_exact_type_and_other_types_descend() {
    struct Evals;
    #[ir_visitor]
    impl Evals {
        fn eval(&mut self, node: &Ref<Eval>, cx: &mut Visit<Self>) -> VisitResult {
            cx.state::<Log>().0.push("eval".to_owned());
            cx.descend(self, node)
        }

        fn int(&mut self, node: &Ref<Int>, cx: &mut Visit<Self>) -> VisitResult {
            cx.state::<Log>().0.push(label(node));
            Ok(())
        }
    }
    let root = seq([eval(int(1)), trace(int(2), int(3), int(4)).upcast()]);
    assert_eq!(log(Evals, &root), "eval 1 2 3 4");
}

#[test]
fn a_visitor_may_borrow_and_be_generic() {
    struct Find<'a, F> {
        wanted: F,
        passed: &'a mut Vec<i64>,
    }
    #[ir_visitor]
    impl<F> Find<'_, F>
    where
        F: Fn(i64) -> bool,
    {
        fn int(&mut self, node: &Ref<Int>, _: &mut Visit<Self>) -> VisitResult {
            if (self.wanted)(node.value) {
                return Err(Stop::interrupt(node.clone()));
            }
            self.passed.push(node.value);
            Ok(())
        }
    }
    let root = call([int(1), int(2), int(3)]);
    let (mut passed, limit) = (Vec::new(), 1);
    let found = Find { wanted: |value| value > limit, passed: &mut passed }.visit(&root).unwrap();
    assert!(found.unwrap().same_as(&root.args[1]));
    assert_eq!(Find { wanted: |_| false, passed: &mut passed }.visit(&root).unwrap(), None);
    assert_eq!(passed, [1, 1, 2, 3]);
}

#[test]
fn an_entry_hook_sees_every_value_before_its_hook() {
    struct Everything;
    #[ir_visitor]
    impl Everything {
        #[ir(entry)]
        fn enter(&mut self, value: &Value, cx: &mut Visit<Self>) -> VisitResult {
            cx.state::<Log>().0.push(label(value));
            cx.dispatch(self, value)
        }

        fn add(&mut self, node: &Ref<Add>, cx: &mut Visit<Self>) -> VisitResult {
            cx.visit(self, &node.b)
        }
    }
    let root = repeat(&var("i"), add(int(1), int(2)), []);
    assert_eq!(log(Everything, &root), "Loop i int Add 2 Seq Array");
}

#[test]
fn a_mutators_entry_hook_sees_what_the_hook_made() {
    struct Double(Vec<String>);
    #[ir_mutator]
    impl Double {
        #[ir(entry)]
        fn enter(&mut self, value: &mut Edit<Object>, cx: &mut Mutate<Self>) -> Result<()> {
            cx.dispatch(self, value)?;
            self.0.extend(value.is_changed().then(|| label(value)));
            Ok(())
        }

        fn int(&mut self, node: &mut Edit<Int>, _: &mut Mutate<Self>) -> Option<Expr> {
            Some(int(2 * node.value))
        }
    }
    let (mut double, mut root) = (Double(Vec::new()), call([real(0.0), add(int(1), real(0.0))]));
    assert!(double.mutate(&mut root).unwrap());
    assert_eq!(double.0.join(" "), "2 Add Array Call");
    assert_eq!(outline(&root), "Call Real Add 2 Real");
}

#[test]
fn a_mutator_remaps_within_a_scope_of_its_own() {
    struct Inline;
    #[ir_mutator]
    impl Inline {
        fn bind(&mut self, node: &mut Edit<Let>, cx: &mut Mutate<Self>) -> Result<Option<Expr>> {
            cx.mutate_field(self, node, Let::VALUE)?;
            cx.remap(&node.var, &node.value);
            cx.mutate_field(self, node, Let::BODY)?;
            cx.unmap(&node.var);
            Ok(Some(node.body.clone()))
        }
    }
    let (x, y) = (var("x"), var("y"));
    let root = add(bind(&x, int(1), bind(&y, add(used(&x), int(2)), used(&y))), used(&x));
    assert_eq!(outline(&Inline.mutate(&root).unwrap().or_original(&root)), "Add Add 1 2 x");
}

#[test]
fn a_hook_that_descends_into_a_remapped_variable_gives_its_replacement() {
    struct Through;
    #[ir_mutator]
    impl Through {
        fn var(&mut self, node: &mut Edit<VarNode>, cx: &mut Mutate<Self>) -> Result<()> {
            cx.descend(self, node)?;
            assert_eq!(label(&node.to_value()), "5");
            Ok(())
        }
    }
    let (x, mut cx) = (var("x"), Context::new());
    cx.remap(&x, &int(5));
    let mut root = eval(used(&x));
    assert!(Through.mutate_in(&mut cx, &mut root).unwrap());
    assert_eq!(outline(&root), "Eval 5");
}

#[test]
fn a_layer_may_open_a_region_and_must_keep_the_type() {
    struct Defining;
    #[ir_mutator(layer)]
    impl Defining {
        #[ir(passive)]
        fn add(node: &mut Edit<Add>, cx: &mut Rewrite) -> Result<()> {
            cx.in_region(Region::Simple, |cx| cx.mutate_field(node, Add::A))?;
            cx.mutate_field(node, Add::B).map(drop)
        }
    }
    let mut root = add(used(&var("x")), used(&var("y")));
    let defined = |_: &Var, cx: &mut Context| (cx.region() == Region::Simple).then(|| int(0));
    assert!(Context::new().map(Defining, &mut root, Order::Pre, defined).unwrap());
    assert_eq!(outline(&root), "Add 0 y");
}

#[test]
fn a_layer_may_ask_for_the_nodes_that_affect_later_ones() {
    struct Traces;
    #[ir_visitor(layer, affects_later)]
    impl Traces {
        #[ir(passive)]
        fn trace(node: &Ref<Trace>, cx: &mut Descent) -> VisitResult {
            cx.state::<Log>().0.push("trace".to_owned());
            cx.descend(node)
        }
    }
    let root = seq([trace(real(0.0), real(0.0), real(0.0)).upcast(), eval(int(1))]);
    assert_eq!(log(Leaves(Traces), &root), "trace 1");
}

#[test]
fn passive_hooks_are_skipped_with_their_subtrees() {
    struct Passive;
    #[ir_visitor(layer)]
    impl Passive {
        #[ir(passive)]
        fn add(_: &Ref<Add>, _: &mut Descent) -> VisitResult {
            Err(Error::new("entered").into())
        }
    }
    let root = add(real(0.0), real(1.0));
    let skipping_is_off = std::env::var_os("IRKIT_NO_SKIP").is_some_and(|value| !value.is_empty());
    assert_eq!(Leaves(Passive).visit(&root).is_err(), skipping_is_off);
    assert!(Leaves(Passive).visit_in(&mut Context::new().without_skipping(), &root).is_err());
}

#[test]
fn a_functor_falls_back_on_the_nearest_ancestor() -> Result<()> {
    let base: Functor<(), &str> = Functor::new().on(|_, _: &Ref<Eval>, _| "eval")?;
    let extended = base.clone().on(|_, _: &Stmt, _| "stmt")?;
    let traced = trace(int(1), int(2), int(3));
    assert_eq!(
        [extended.call(&traced, &mut ())?, extended.call(&seq([]), &mut ())?],
        ["eval", "stmt"]
    );
    assert_eq!(extended.on(|_, _: &Ref<Trace>, _| "trace")?.call(&traced, &mut ())?, "trace");
    assert_eq!(message(base.call(&seq([]), &mut ())), "the functor has no case for toy.Seq");
    let again = base.on(|_, _: &Ref<Eval>, _| "again").map(drop);
    assert_eq!(message(again), "the functor has a case for toy.Eval already");
    Ok(())
}
