//! Declarations as data, access by name, and behaviours.

use ir_core::{
    Behaviors, EqualityKind, Field, NodeType, Ref, Region, Scope, Value, register, strip_locations,
    structural_equal,
};

use crate::toy::*;

#[test]
fn a_type_describes_itself() {
    let ty = NodeType::find("toy.Int").unwrap();
    assert_eq!((ty, ty.parent()), (int(1).node_type(), Some(NodeType::of::<ExprNode>())));
    assert_eq!((ty.rust_name(), ty.doc()), ("core::toy::Int", "A whole number.\n\nIt is signed."));
    let fields = "[loc: Optional<toy.Line>, ty: toy.Type, value: int]";
    assert_eq!(format!("{:?}", ty.fields()), fields);
    assert_eq!(ty.own_fields()[0].doc(), "The number.");
    assert_eq!(NodeType::find("toy.Variable").unwrap().equality(), EqualityKind::Var);
    assert!(NodeType::all().is_sorted_by_key(|ty| ty.key()) && NodeType::all().contains(&ty));
}

#[test]
fn a_field_describes_itself() {
    let [var, kind, extent, step, _] = NodeType::of::<Loop>().fields() else { panic!() };
    assert_eq!((var.region(), var.scope()), (Region::Simple, Some(Scope::Fields(&["body"]))));
    assert_eq!((kind.default_value(), kind.is_required()), (Some(0.into()), true));
    assert_eq!((extent.default_value(), extent.is_required()), (None, true));
    assert_eq!((step.name(), step.is_required()), ("stride", false));
    let shape = NodeType::of::<Shaped>().fields()[0];
    assert_eq!((shape.region(), shape.compare_region()), (Region::Use, Region::Simple));
}

#[test]
fn an_order_may_name_an_inherited_field_that_is_renamed() {
    let visited = NodeType::of::<Sum>().visited_fields();
    assert_eq!(format!("{visited:?}"), "[variable: toy.Var, term: toy.Expr]");
}

#[test]
fn unknown_names_get_a_hint() {
    let near = "unknown type key `toy.Lop`; did you mean `toy.Loop`?";
    assert_eq!(message(NodeType::find("toy.Lop")), near);
    assert!(message(NodeType::find("other.Thing")).contains("use the_crate as _;"));
    let near = "toy.Int has no field `valeu`; did you mean `value`?";
    assert_eq!(message(int(1).get_field("valeu")), near);
    assert!(message(int(1).with_field("x", &1.into())).ends_with("are [loc, ty, value]"));
}

#[test]
fn fields_are_read_and_replaced_by_name() {
    let node = repeat(&var("i"), int(4), []);
    assert_eq!(node.get_field("kind").unwrap(), 0.into());
    assert!(node.get_field("stride").unwrap().is_none());
    assert_eq!(outline(&node.with_field("stride", &int(2).to_value()).unwrap()), "Loop i 4 2 Seq");
    let wrapped = node.with_field("body", &eval(int(7)).to_value()).unwrap();
    assert_eq!(outline(&wrapped), "Loop i 4 Seq Eval 7");
    let refusal = "toy.Loop: field `var`: expected toy.Var, but found toy.Int";
    assert_eq!(message(node.with_field("var", &int(1).to_value())), refusal);
    assert_eq!(outline(&node), "Loop i 4 Seq");
}

#[test]
fn nodes_are_constructed_by_name() {
    let ty = NodeType::of::<Add>();
    let (a, b) = (("a", int(1).into_value()), ("b", int(2).into_value()));
    assert!(structural_equal(&ty.construct([b, a.clone()]).unwrap(), &add(int(1), int(2))));
    assert_eq!(message(ty.construct([a.clone()])), "toy.Add: field `b` is missing");
    assert_eq!(message(ty.construct([a.clone(), a])), "toy.Add: field `a` is given twice");
    assert_eq!(message(ty.from_fields(&[])), "toy.Add: expected 4 fields, but found 0");
    assert!(message(NodeType::of::<ExprNode>().construct([])).contains("base type"));
}

#[test]
fn checks_run_in_constructors_and_on_request() {
    let empty = ScalarExpr(int(0));
    assert_eq!(message(Loop::new(var("i"), empty.clone(), seq([]))), "the loop never runs");
    let unchecked = repeat(&var("i"), int(4), []).with(Loop::EXTENT, empty);
    assert!(unchecked.check_node().unwrap_err().node().unwrap().same_as(&unchecked));
}

#[test]
fn stripping_locations_keeps_variables_whole() {
    let x = var("x").with(ExprNode::LOC, Some(Line::new(3)));
    let untouched = int(1);
    let stripped = strip_locations(&bind(&x, untouched.clone(), used(&x)).into_value()).unwrap();
    let stripped: Ref<Let> = stripped.cast().unwrap();
    assert!(stripped.var.loc.is_none() && stripped.var.same_as(&stripped.body));
    assert!(stripped.value.same_as(&untouched) && x.loc.is_some());
}

trait Cost: Sync {
    fn cost(&self) -> i64;
}

impl Cost for Int {
    fn cost(&self) -> i64 {
        self.value
    }
}

impl Cost for i64 {
    fn cost(&self) -> i64 {
        *self
    }
}

register!(Int as dyn Cost);
register!(ExprNode as dyn Cost = &100_i64);
register!(name "b" as dyn Cost = &2_i64);
register!(name "a" as dyn Cost = &1_i64);

#[test]
fn a_behavior_is_that_of_the_nearest_ancestor() {
    let costs = Behaviors::<dyn Cost>::get();
    let nodes: [Value; 4] = [int(7).to_value(), real(1.0).to_value(), seq([]).to_value(), 1.into()];
    let found = nodes.map(|node| costs.of_node(&node).map(Cost::cost));
    assert_eq!(found, [Some(7), Some(100), None, None]);
    let named: Vec<_> = costs.all_named().iter().map(|(name, cost)| (*name, cost.cost())).collect();
    assert_eq!(named, [("a", 1), ("b", 2)]);
    costs.check().unwrap();
}

#[test]
fn a_behavior_that_is_registered_twice_is_reported() {
    trait Twice: Sync {}
    impl Twice for () {}
    register!(Add as dyn Twice = &());
    register!(Add as dyn Twice = &());
    assert!(message(Behaviors::<dyn Twice>::get().check()).ends_with("twice for toy.Add"));
}
