//! The two ways through a block.

use ir_core::{
    Array, Context, DType, Edit, Map, Mutate, Mutator, MutatorLayer, ObjectMutator, ObjectVisitor,
    Order, Ref, Region, Result, Stop, Value, Visit, VisitResult, Visitor, VisitorLayer, ir_mutator,
    ir_node, ir_visitor, structural_equal,
};
use ir_dialects::ir::{
    Evaluate, For, ForKind, PrimExpr, PrimType, Range, SeqStmt, Stmt, TensorRegion, TensorStore,
    Var, VarNode,
};
use ir_dialects::s_tir::{self, IterType, IterVar, MatchBufferRegion, SBlock, SBlockRealize};
use ir_dialects::tirx::{self, TensorType};

fn int(name: &str) -> PrimExpr {
    PrimExpr::var(name, DType::INT32)
}

fn var(expr: &PrimExpr) -> Var {
    expr.as_var().unwrap().clone()
}

fn tensor(name: &str) -> Var {
    let ty = TensorType::new([4.into()].into(), PrimType::new(DType::INT32)).unwrap();
    VarNode::new(ty.upcast(), name.into())
}

fn whole(tensor: &Var) -> Ref<TensorRegion> {
    TensorRegion::new(tensor.clone().upcast(), [Range::new(0.into(), 4.into())].into()).unwrap()
}

fn evaluate(value: &PrimExpr) -> Ref<SeqStmt> {
    SeqStmt::of([Evaluate::new(value.clone().into()).upcast()])
}

/// A block in which each variable is named after the one place that mentions it.
fn sample() -> Ref<SBlockRealize> {
    let (allocated, matched) = (tensor("allocated"), tensor("matched"));
    let domain = Range::new(int("begin"), int("extent"));
    let iterator = IterVar::new(Some(domain), var(&int("iterator")), IterType::Reduction);
    let view = MatchBufferRegion::new(matched.clone(), whole(&tensor("source"))).unwrap();
    let addresses: Array<PrimExpr> = [int("address")].into();
    let pair: Array<Value> = [allocated.clone().into_value(), addresses.into()].into();
    let annotations = Map::new()
        .with("policy".into(), int("policy").as_value().clone())
        .with(SBlock::PLACEMENT.into(), Array::<Value>::from([pair.into()]).into());
    let (reads, writes) = ([whole(&matched)].into(), [whole(&allocated)].into());
    let block = SBlock::new([iterator].into(), reads, writes, "b".into(), evaluate(&int("body")))
        .with(SBlock::ALLOC_BUFFERS, [allocated].into())
        .with(SBlock::MATCH_BUFFERS, [view].into())
        .with(SBlock::ANNOTATIONS, annotations)
        .with(SBlock::INIT, Some(evaluate(&int("init"))));
    let predicate = PrimExpr::var("predicate", DType::BOOL);
    SBlockRealize::new([int("value")].into(), predicate, block).unwrap()
}

fn mention(var: &Var, cx: &Context) -> String {
    format!("{}{}", if cx.region() == Region::Use { "" } else { "def:" }, &*var.name)
}

fn visited(layer: impl VisitorLayer, root: &Ref<SBlockRealize>) -> String {
    let mut met = Vec::new();
    let note = |var: &Var, cx: &mut Context| met.push(mention(var, cx));
    Context::new().walk(layer, root, Order::Pre, note).unwrap();
    met.join(" ")
}

/// The variables that a rewrite meets, and the block with each of them renamed to upper case.
fn rewritten(layer: impl MutatorLayer, root: &Ref<SBlockRealize>) -> (String, Ref<SBlockRealize>) {
    let mut met = Vec::new();
    let rename = |var: &Var, cx: &mut Context| {
        met.push(mention(var, cx));
        Some(VarNode::new(var.ty.clone(), var.name.to_uppercase().into()))
    };
    let result = Context::new().map(layer, root, Order::Pre, rename).unwrap();
    (met.join(" "), result.or_original(root))
}

const NATIVE: &str = "value predicate begin extent def:allocated def:matched source address \
                      matched allocated init body";
const STRUCTURAL: &str = "value predicate begin extent def:iterator def:allocated def:matched \
                          source matched allocated policy allocated address init body";

#[test]
fn the_native_path_skips_binders_and_policy_and_enters_placement() {
    assert_eq!(visited(s_tir::StmtExprVisitor, &sample()), NATIVE);
    let (met, result) = rewritten(s_tir::StmtExprMutator, &sample());
    // A rewrite also meets the tensor of a placement, so that it follows a replacement.
    assert_eq!(met, NATIVE.replace("address", "allocated address"));
    assert_eq!(
        visited(ObjectVisitor, &result),
        "VALUE PREDICATE BEGIN EXTENT def:iterator def:ALLOCATED def:MATCHED SOURCE MATCHED \
         ALLOCATED policy ALLOCATED ADDRESS INIT BODY"
    );
}

#[test]
fn the_structural_path_enters_whole_iterators_and_annotations() {
    assert_eq!(visited(ObjectVisitor, &sample()), STRUCTURAL);
    assert_eq!(visited(tirx::StmtExprVisitor, &sample()), STRUCTURAL);
    assert_eq!(rewritten(ObjectMutator, &sample()).0, STRUCTURAL);
    assert_eq!(rewritten(tirx::StmtExprMutator, &sample()).0, STRUCTURAL);
}

#[test]
fn both_paths_define_tensors_before_the_regions_that_use_them() {
    let block = sample();
    for met in [
        visited(s_tir::StmtExprVisitor, &block),
        visited(ObjectVisitor, &block),
        rewritten(s_tir::StmtExprMutator, &block).0,
        rewritten(ObjectMutator, &block).0,
    ] {
        for name in ["allocated", "matched"] {
            let first = met.split(' ').find(|mention| mention.ends_with(name));
            assert_eq!(first, Some(&*format!("def:{name}")), "{met}");
        }
    }
}

#[derive(Default)]
struct Borrower(Vec<String>);

#[ir_visitor(extends = ObjectVisitor)]
impl Borrower {
    fn var(&mut self, node: &Var, cx: &mut Visit<Self>) -> VisitResult {
        self.0.push(mention(node, cx));
        Ok(())
    }

    fn block(&mut self, node: &Ref<SBlock>, cx: &mut Visit<Self>) -> VisitResult {
        cx.with(self, |cx| s_tir::visit_block(node, cx))
    }

    fn realize(&mut self, node: &Ref<SBlockRealize>, cx: &mut Visit<Self>) -> VisitResult {
        cx.with(self, |cx| s_tir::visit_block_realize(node, cx))
    }
}

#[derive(Default)]
struct BorrowingMutator(Vec<String>);

#[ir_mutator(extends = ObjectMutator)]
impl BorrowingMutator {
    fn var(&mut self, node: &mut Edit<VarNode>, cx: &mut Mutate<Self>) -> Result<()> {
        self.0.push(mention(&node.to_value().cast()?, cx));
        Ok(())
    }

    fn block(&mut self, node: &mut Edit<SBlock>, cx: &mut Mutate<Self>) -> Result<()> {
        cx.with(self, |cx| s_tir::mutate_block(node, cx))
    }

    fn realize(&mut self, node: &mut Edit<SBlockRealize>, cx: &mut Mutate<Self>) -> Result<()> {
        cx.with(self, |cx| s_tir::mutate_block_realize(node, cx))
    }
}

#[test]
fn the_native_descents_serve_any_visitor_and_mutator() {
    let mut visitor = Borrower::default();
    visitor.visit(&sample()).unwrap();
    assert_eq!(visitor.0.join(" "), NATIVE);
    let mut mutator = BorrowingMutator::default();
    assert!(mutator.mutate(&sample()).unwrap().is_unchanged());
    assert_eq!(mutator.0.join(" "), rewritten(s_tir::StmtExprMutator, &sample()).0);
}

fn around(body: Stmt) -> Ref<SBlockRealize> {
    let block =
        SBlock::new(Array::new(), Array::new(), Array::new(), "b".into(), SeqStmt::of([body]));
    SBlockRealize::new(Array::new(), true.into(), block).unwrap()
}

#[test]
fn ordinary_statements_take_the_tirx_hooks() {
    let i = int("i");
    let store = TensorStore::new(tensor("A").upcast(), [i.clone()].into(), int("x")).unwrap();
    let body = SeqStmt::of([store.upcast()]);
    let each = For::new(var(&i), 0.into(), int("n"), 1.into(), ForKind::Serial, body).unwrap();
    let block = around(each.upcast());
    assert_eq!(visited(s_tir::StmtExprVisitor, &block), "n A i x");
    assert_eq!(visited(tirx::StmtExprVisitor, &block), "n A i x");
    assert_eq!(visited(ObjectVisitor, &block), "def:i n A i x");
    assert_eq!(rewritten(s_tir::StmtExprMutator, &block).0, "n A i x");
}

#[ir_node(key = "blocks.Mark", parent = Stmt, open)]
struct Mark {}

#[ir_node(key = "blocks.SpecialMark", parent = Mark)]
struct SpecialMark {}

#[derive(Default)]
struct Marks(usize);

#[ir_visitor(extends = s_tir::StmtExprVisitor)]
impl Marks {
    fn mark(&mut self, _: &Ref<Mark>, _: &mut Visit<Self>) -> VisitResult {
        self.0 += 1;
        Ok(())
    }
}

#[test]
fn a_hook_matches_its_exact_type_only() {
    let mut marks = Marks::default();
    marks.visit(&around(SpecialMark::new().upcast())).unwrap();
    assert_eq!(marks.0, 0);
    marks.visit(&around(Mark::new().upcast())).unwrap();
    assert_eq!(marks.0, 1);
}

struct Until<'a> {
    last: &'a str,
    met: usize,
}

#[ir_visitor(extends = s_tir::StmtExprVisitor)]
impl Until<'_> {
    fn var(&mut self, node: &Var, _: &mut Visit<Self>) -> VisitResult {
        self.met += 1;
        if node.name == *self.last { Err(Stop::interrupt(node.clone())) } else { Ok(()) }
    }
}

#[test]
fn an_interrupt_anywhere_ends_everything_and_carries_its_value_out() {
    let twice = SeqStmt::of([sample().upcast(), sample().upcast()]);
    let names: Vec<&str> = NATIVE.split(' ').map(|name| name.trim_start_matches("def:")).collect();
    for last in &names {
        let mut visitor = Until { last, met: 0 };
        assert_eq!(visitor.visit(&twice).unwrap().unwrap().name(), Some(*last));
        assert_eq!(Some(visitor.met - 1), names.iter().position(|name| name == last));
    }
    assert_eq!(Until { last: "policy", met: 0 }.visit(&twice).unwrap(), None);
}

#[test]
fn a_rewrite_copies_a_shared_block_and_edits_its_own_in_place() {
    let widen = |var: &Var| (var.name == *"extent").then(|| PrimExpr::from(8));
    let extent =
        |root: &SBlockRealize| root.block.iter_vars[0].dom.as_ref().unwrap().extent.as_int();
    let original = sample();
    let mut copy = original.clone();
    assert!(Context::new().map(s_tir::StmtExprMutator, &mut copy, Order::Post, widen).unwrap());
    assert_eq!((extent(&original), extent(&copy)), (None, Some(8)));
    assert!(copy.block.body.same_as(&original.block.body));

    let mut own = sample();
    let places = |root: &SBlockRealize| [root.block.address(), root.block.iter_vars[0].address()];
    let before = places(&own);
    assert!(Context::new().map(s_tir::StmtExprMutator, &mut own, Order::Post, widen).unwrap());
    assert_eq!((extent(&own), places(&own)), (Some(8), before));
}

#[test]
fn equality_pairs_what_a_block_defines_and_ignores_its_name() {
    let block = |name: &str, role: IterType| {
        let (i, own) = (int(name), tensor(name));
        let iterator = IterVar::new(Some(Range::new(0.into(), 4.into())), var(&i), role);
        SBlock::new(
            [iterator].into(),
            [whole(&own)].into(),
            Array::new(),
            name.into(),
            evaluate(&i),
        )
        .with(SBlock::ALLOC_BUFFERS, [own].into())
    };
    assert!(structural_equal(&block("a", IterType::Spatial), &block("b", IterType::Spatial)));
    assert!(!structural_equal(&block("a", IterType::Spatial), &block("a", IterType::Reduction)));
}

#[test]
fn a_realize_needs_a_value_for_each_iterator_and_a_boolean_predicate() {
    let block = sample().block.clone();
    let error = SBlockRealize::new(Array::new(), true.into(), block.clone()).unwrap_err();
    assert!(error.message().contains("0 values for 1 iterators"), "{error}");
    let error = SBlockRealize::new([0.into()].into(), 1.into(), block).unwrap_err();
    assert!(error.message().contains("should be a bool"), "{error}");
}
