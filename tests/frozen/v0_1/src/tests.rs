use std::cell::Cell;

use ir_dialects::tvm27;
use ir_passes::interpret::{Case, Limits, Program};
use kit::{
    Behaviors, Comparison, Context, DType, Descent, Edit, Functor, Mutator, ObjectVisitor, Order,
    Pass, PassContext, Ref, Result, Rewrite, ScopeCheck, Value, Visitor, Walk,
    assert_structural_eq, json, strip_locations, structural_hash, text,
};

use crate::hooks::*;
use crate::nodes::*;

fn query() -> Result<Ref<Query>> {
    let column = |name: &str| ColumnNode::new(Sort::new(DType::INT64), name.into());
    let (least, row, most) = (column("least"), column("row"), column("most"));
    let number: Term = Number::new((1_u128 << 70).into()).upcast();
    let cached: Term = Cached::new(row.clone().upcast()).upcast();
    let below = Less::new(cached.clone(), most.clone().upcast())?;
    let above = Nearly::new(Less::clone(&*Less::new(least.clone().upcast(), cached)?), 0.5);
    let quoted = Quoted::new([row.clone().upcast()].into(), None);
    let notes = [("why".into(), "\"new\" é\n".into())].into_iter().collect();
    let steps: [Step; 4] = [
        Define::new(most, number.with(TermNode::PLACE, Some(Place::new(7)))).upcast(),
        Define::new(column("copy"), quoted.upcast()).upcast(),
        Filter::new(below.cast()?).with(Filter::NOTES, notes).upcast(),
        Filter::new(Condition::try_from(above.upcast::<TermNode>())?).upcast(),
    ];
    let source = Source::new(row, Table::new("people".into()));
    let query = Query::new([least].into(), source, Plan::new(steps.into()));
    Ok(query.with(Query::DIRECTION, Direction::Descending))
}

fn log(mut visitor: impl Visitor) -> Result<String> {
    let mut context = Context::new();
    visitor.visit_in(&mut context, &query()?)?;
    Ok(context.state::<Log>().0.join(", "))
}

#[test]
fn visitors_meet_the_same_nodes() -> Result<()> {
    let structural = "least Pattern, row Simple, most Simple, copy Simple";
    assert_eq!(log(Columns("copy", ObjectVisitor))?, structural);
    let native = "define most, row Use, define copy, filter, most Use, frozen.Cached, row Use, \
                  filter, least Use, frozen.Cached, row Use";
    assert_eq!(log(Columns("", Logging))?, native);
    let mut count = CountNodes(0);
    count.visit(&query()?)?;
    assert_eq!(count.0, 25);
    Ok(())
}

#[test]
fn mutators_and_passes_give_the_same_result() -> Result<()> {
    let original = query()?;
    let copy = Inline(0).mutate(&original)?.or_original(&original);
    let mut edited: Value = query()?.into_value();
    assert!(<dyn Pass>::find("frozen-inline")?.run(&mut edited, &PassContext::new())?);
    assert_structural_eq!(edited, copy);
    assert_eq!(copy.plan.steps.len(), 3);
    let less: Ref<Less> = copy.plan.steps[1].get_field("condition")?.cast()?;
    assert!(less.a.same_as(&copy.source.row));
    assert_eq!(less.b.cast::<Ref<Number>>()?.value.to_i128(), Some(1 << 71));
    Ok(())
}

#[test]
fn closures_functors_and_behaviors_work() -> Result<()> {
    let mut query = query()?;
    let stop = |node: &Ref<Cached>| Walk::Interrupt(node.clone().into_value());
    let cached = kit::walk(&query, Order::Pre, stop)?.unwrap();
    let costs = Behaviors::<dyn Cost>::get();
    let cost = |node: &Value| costs.of_node(node).map(Cost::cost);
    assert_eq!((cost(&cached), cost(query.source.row.as_value())), (Some(3), Some(1)));
    let name: Functor<(), &str> = Functor::new().on(|_, _: &Term, _| "term")?;
    assert_eq!(name.call(&cached, &mut ())?, "term");

    let conditions = Cell::new(0);
    kit::visit(&query, |node: &Condition, cx: &mut Descent| {
        conditions.set(conditions.get() + 1);
        cx.descend(node)
    })?;
    assert_eq!(conditions.get(), 2);
    let limit = |node: &mut Edit<Query>, _: &mut Rewrite| node.set(Query::LIMIT, Rows(1));
    assert!(kit::mutate(&mut query, limit)? && query.limit == Rows(1));
    assert!(kit::map(&mut query, Order::Post, |plan: &Ref<Plan>| plan.steps.first().cloned())?);
    assert_eq!(query.plan.steps.len(), 1);
    Ok(())
}

#[test]
fn declarations_mean_the_same() -> Result<()> {
    assert!(ScopeCheck::new().run(&query()?).is_empty());
    assert_eq!(ScopeCheck::new().run(&query()?.plan).len(), 2);
    assert_eq!(structural_hash(&query()?), structural_hash(&query()?));
    assert!(Comparison::new().equal(&Connection::new(), &Connection::new()).is_err());
    let flag = ColumnNode::new(Sort::new(DType::BOOL), "flag".into());
    assert!(Less::new(flag.upcast(), Number::new(1.into()).upcast()).is_err());
    Ok(())
}

#[test]
fn files_of_this_dialect_are_read() -> Result<()> {
    let expected = json::to_string(&query()?)?;
    assert_eq!(json::to_string(&json::from_str(include_str!("../files/query.json"))?)?, expected);
    assert_structural_eq!(json::from_str(include_str!("../files/query.older.json"))?, query()?);
    assert_structural_eq!(text::parse(include_str!("../files/query.ir"))?, query()?);
    Ok(())
}

#[test]
fn files_of_the_built_in_dialects_are_read_and_mean_the_same() -> Result<()> {
    let programs = [
        json::from_str(include_str!("../files/kernel.json"))?,
        tvm27::read(include_bytes!("../files/kernel.0.27.json"))?.root,
        text::parse(include_str!("../files/kernel.ir"))?,
        text::parse(include_str!("../files/kernel.generic.ir"))?,
    ];
    let case = Case::from_json(include_str!("../files/kernel.case.json"))?;
    for program in &programs {
        assert!(ir_passes::check_well_formed(program).is_ok());
        assert_structural_eq!(strip_locations(program)?, programs[0]);
        let outcome = Program::compile(program, None)?.run(&case.args, &Limits::new()).unwrap();
        assert_eq!(Some(outcome.after), case.after);
    }
    Ok(())
}
