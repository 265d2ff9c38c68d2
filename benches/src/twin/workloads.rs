//! Each workload, through the public API alone.

use ir_core::{
    BigInt, Context, DType, Edit, Error, Mutate, Mutator, Order, Pass, PassContext, Ref, Result,
    UnchangedOr, Value, Visit, VisitResult, Visitor, Walk, ir_mutator, ir_visitor, json, map,
    structural_equal, structural_hash, walk,
};
use ir_dialects::ir::{Expr, IntImm, PrimType, SeqStmt, TensorStore, Var, VarNode};
use ir_dialects::sym::ConstraintContext;
use ir_dialects::tirx;
use ir_passes::Simplify;
use rustc_hash::FxHashMap;

use super::Workload;
use crate::timing::{Measured, measure, measure_counting};

pub(super) const WORKLOADS: &[Workload] = &[
    ("load", load),
    ("save", save),
    ("drop", release),
    ("walk", walk_exprs),
    ("find", find),
    ("find_pruned", find_pruned),
    ("visit", visit),
    ("mutate_noop", mutate_noop),
    ("rewrite_copy", rewrite_copy),
    ("rewrite_inplace", rewrite_inplace),
    ("substitute", substitute),
    ("equal", equal),
    ("hash", hash),
    ("facts", facts),
    ("simplify", simplify),
    ("heap", heap),
];

type Body = Ref<SeqStmt>;

fn count_exprs(root: &Value) -> Result<i64> {
    let mut count: i64 = 0;
    walk(root, Order::Pre, |_: &Expr| count += 1)?;
    Ok(count)
}

pub(super) fn bodies(text: &str) -> Result<Vec<Body>> {
    let root: Value = json::from_str(text)?;
    Ok(tirx::functions(&root)
        .into_iter()
        .filter_map(|(_, function)| function.body.clone())
        .collect())
}

fn load(text: &str) -> Result<Measured> {
    measure(|| Ok(()), |()| json::from_str(text), count_exprs)
}

fn save(text: &str) -> Result<Measured> {
    let root: Value = json::from_str(text)?;
    measure(|| Ok(()), |()| json::to_string(&root), |saved| count_exprs(&json::from_str(saved)?))
}

fn release(text: &str) -> Result<Measured> {
    let release = |root: &mut Option<Value>| {
        *root = None;
        Ok(())
    };
    measure(|| json::from_str(text).map(Some), release, |()| count_exprs(&json::from_str(text)?))
}

fn walk_exprs(text: &str) -> Result<Measured> {
    let root: Value = json::from_str(text)?;
    measure_counting(|| Ok(((), count_exprs(&root)?)))
}

/// Like the peer, this keeps each store's address, and no count on it.
fn find_with(
    text: &str,
    search: impl Fn(&Body, &mut Vec<usize>) -> Result<Option<Value>>,
) -> Result<Measured> {
    let bodies: Vec<Body> = bodies(text)?;
    measure_counting(|| {
        let mut stores: Vec<usize> = Vec::new();
        bodies.iter().try_for_each(|body| search(body, &mut stores).map(drop))?;
        Ok(((), std::hint::black_box(stores).len() as i64))
    })
}

fn find(text: &str) -> Result<Measured> {
    find_with(text, |body, stores| {
        walk(body, Order::Pre, |store: &Ref<TensorStore>| stores.push(store.address()))
    })
}

fn find_pruned(text: &str) -> Result<Measured> {
    find_with(text, |body, stores| {
        let on_store = |store: &Ref<TensorStore>| {
            stores.push(store.address());
            Walk::Skip
        };
        walk(body, Order::Pre, (on_store, |_: &Expr| Walk::Skip))
    })
}

struct VarCounter(i64);

#[ir_visitor(extends = tirx::StmtExprVisitor)]
impl VarCounter {
    fn var(&mut self, node: &Var, cx: &mut Visit<Self>) -> VisitResult {
        self.0 += 1;
        cx.descend(self, node)
    }
}

fn visit(text: &str) -> Result<Measured> {
    let bodies: Vec<Body> = bodies(text)?;
    measure_counting(|| {
        let mut counter: VarCounter = VarCounter(0);
        bodies.iter().try_for_each(|body| counter.visit(body).map(drop))?;
        Ok(((), counter.0))
    })
}

struct Identity;

#[ir_mutator(extends = tirx::StmtExprMutator)]
impl Identity {}

fn mutate_noop(text: &str) -> Result<Measured> {
    let bodies: Vec<Body> = bodies(text)?;
    let unchanged = |body: &Body| Ok(i64::from(Identity.mutate(body)?.is_unchanged()));
    measure_counting(|| Ok(((), bodies.iter().map(unchanged).sum::<Result<i64>>()?)))
}

#[inline]
pub(super) fn is_doubled(dtype: DType, value: i64) -> bool {
    dtype.is_int() && dtype.bits() >= 32 && (2..1 << 20).contains(&value)
}

struct ConstantDoubler(i64);

#[ir_mutator(extends = tirx::StmtExprMutator)]
impl ConstantDoubler {
    fn constant(&mut self, node: &mut Edit<IntImm>, _: &mut Mutate<Self>) -> Result<()> {
        if let Some(value) = node.value.to_i64().filter(|value| is_doubled(node.dtype(), *value)) {
            self.0 += 1;
            node.set(IntImm::VALUE, BigInt::from(value * 2));
        }
        Ok(())
    }
}

fn rewrite_copy(text: &str) -> Result<Measured> {
    let bodies: Vec<Body> = bodies(text)?;
    measure_counting(|| {
        let mut doubler: ConstantDoubler = ConstantDoubler(0);
        let copies: Vec<UnchangedOr<Body>> =
            bodies.iter().map(|body| doubler.mutate(body)).collect::<Result<_>>()?;
        Ok((copies, doubler.0))
    })
}

fn rewrite_inplace(text: &str) -> Result<Measured> {
    let rewrite = |bodies: &mut Vec<Body>| {
        let mut doubler: ConstantDoubler = ConstantDoubler(0);
        bodies.iter_mut().try_for_each(|body| doubler.mutate(body).map(drop))?;
        Ok(doubler.0)
    };
    measure(|| bodies(text), rewrite, |count| Ok(*count))
}

fn most_used_scalar(body: &Body) -> Result<Option<Var>> {
    let mut counts: FxHashMap<usize, i64> = FxHashMap::default();
    let (mut best, mut most): (Option<Var>, i64) = (None, 0);
    walk(body, Order::Pre, |var: &Var| {
        let count: &mut i64 = counts.entry(var.address()).or_default();
        *count += 1;
        if var.ty.is::<PrimType>() && *count > most {
            (best, most) = (Some(var.clone()), *count);
        }
    })?;
    Ok(best)
}

fn substitute(text: &str) -> Result<Measured> {
    let mut jobs: Vec<(Body, Var, Var)> = Vec::new();
    for body in bodies(text)? {
        if let Some(from) = most_used_scalar(&body)? {
            let to: Var = VarNode::new(from.ty.clone(), "fresh".into());
            jobs.push((body, from, to));
        }
    }
    measure_counting(|| {
        let mut count: i64 = 0;
        let rewrite = |(body, from, to): &(Body, Var, Var)| {
            map(body, Order::Pre, |var: &Var| {
                var.same_as(from).then(|| {
                    count += 1;
                    to.clone()
                })
            })
        };
        let copies: Vec<UnchangedOr<Body>> = jobs.iter().map(rewrite).collect::<Result<_>>()?;
        Ok((copies, count))
    })
}

fn equal(text: &str) -> Result<Measured> {
    let (left, right): (Value, Value) = (json::from_str(text)?, json::from_str(text)?);
    measure_counting(|| Ok(((), structural_equal(&left, &right).into())))
}

fn hash(text: &str) -> Result<Measured> {
    let root: Value = json::from_str(text)?;
    let same = |hash: &u64| Ok((*hash == structural_hash(&json::from_str(text)?)).into());
    measure(|| Ok(()), |()| Ok(structural_hash(&root)), same)
}

fn facts(text: &str) -> Result<Measured> {
    let bodies: Vec<Body> = bodies(text)?;
    measure_counting(|| {
        let mut total: i64 = 0;
        for body in &bodies {
            tirx::walk_with_constraint_context(
                body,
                Order::Pre,
                |_: &Ref<TensorStore>, cx: &mut Context| {
                    total += ConstraintContext::of(cx).len() as i64;
                },
            )?;
        }
        Ok(((), total))
    })
}

fn resident_bytes() -> Result<i64> {
    let statm: String = std::fs::read_to_string("/proc/self/statm").map_err(Error::new)?;
    let pages: Option<i64> = statm.split(' ').nth(1).and_then(|pages| pages.parse().ok());
    pages
        .map(|pages| pages * rustix::param::page_size() as i64)
        .ok_or_else(|| Error::new("statm is not as expected"))
}

fn simplify(text: &str) -> Result<Measured> {
    let root: Value = json::from_str(text)?;
    let simplified = |(): &mut ()| {
        let mut copy: Value = root.clone();
        Simplify.run(&mut copy, &PassContext::new()).map(|_| copy)
    };
    measure(|| Ok(()), simplified, count_exprs)
}

/// The growth of resident memory for each further copy, which counts any allocator's padding.
fn heap(text: &str) -> Result<Measured> {
    const ENOUGH_TO_AVERAGE: i64 = 512 << 20;
    let mut copies: Vec<Value> = vec![json::from_str(text)?, json::from_str(text)?];
    let (before, warm): (i64, usize) = (resident_bytes()?, copies.len());
    while resident_bytes()? - before < ENOUGH_TO_AVERAGE {
        copies.push(json::from_str(text)?);
    }
    let bytes: i64 = (resident_bytes()? - before) / (copies.len() - warm) as i64;
    Ok(Measured { nanos: vec![0], check: count_exprs(&copies[0])?, bytes: Some(bytes) })
}
