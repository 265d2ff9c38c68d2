//! The traversal of `cse`, which runs twice over a function.
//!
//! In the first run, the `Eliminator` changes nothing: it fills in `Classes` and `Places`, and
//! lists the evaluations for `plan`. In the second run it makes the planned bindings and replaces
//! the expressions that they cover. One mutator does both, so that both runs number the places
//! alike.
//!
//! `Surroundings` holds what a node passes down to its children. A *barrier* is a node whose
//! effects are unknown, and no expression is shared across one.

use ir_core::{
    Edit, EqualityKind, Mutate, Mutator, Object, PassContext, Ref, Region, Result, Value,
    ir_mutator,
};
use ir_dialects::ir::{
    Bind, ExprNode, For, IntImm, Mobility, Motion, PrimExpr, PrimType, SeqStmt, Stmt, StmtNode,
    Var, VarNode,
};
use ir_dialects::prim::Let;
use ir_dialects::s_tir::SBlock;
use rustc_hash::FxHashMap;

use super::classes::{Class, Classes};
use super::places::{Place, Places};
use super::plan::{Evaluation, plan};
use crate::analysis::held::Held;
use crate::analysis::holds;

/// Binds the repeated expressions of `root`, and tells whether there were any.
pub(super) fn eliminate(root: &mut Value, context: &PassContext) -> Result<bool> {
    let has_blocks = holds(root, |_: &Ref<SBlock>| true)?;
    let start =
        || Eliminator { held: Some(Held::new(context)), has_blocks, ..Eliminator::default() };
    let mut survey = start();
    survey.mutate(&mut *root)?;
    let Eliminator { classes, places, outermost, bound_by_program, .. } = survey;
    let mut planned = plan(&classes, &places, &outermost);
    if planned.is_empty() {
        return Ok(false);
    }
    planned.reverse();
    let available = vec![None; classes.len()];
    Eliminator { rewrites: true, classes, places, bound_by_program, planned, available, ..start() }
        .mutate(root)
}

/// What may happen to the expressions at some point.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Freedom {
    /// They may be bound at the current place.
    Open,
    /// No statement can take a binding here, so each outermost operator becomes a place of its own,
    /// where a `Let` can go.
    #[default]
    Closed,
    /// They stay as they are.
    Frozen,
}

/// What holds for the children of the current node.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    mode: Freedom,
    /// Whether a body shares a zone with the current place.
    shares_zone: bool,
    is_conditional: bool,
    /// The height of the operand stack from which operands are conditional.
    lazy_from: usize,
    /// The current place, and the number of barriers before it.
    place: Option<(Place, u32)>,
}

#[derive(Default)]
struct Eliminator<'a> {
    held: Option<Held<'a>>,
    has_blocks: bool,
    /// Whether this is the second run, which makes the bindings.
    rewrites: bool,
    classes: Classes,
    places: Places,
    around: Surroundings,
    next_place: Place,
    /// How many unknown nodes have been passed.
    barriers: u32,
    /// The class of each finished operand of the nodes that are being traversed.
    operands: Vec<Option<Class>>,
    outermost: Vec<(Class, Evaluation)>,
    /// The places where the program already has a `Bind` of a class, whose variable can be reused.
    bound_by_program: FxHashMap<Place, Class>,
    /// The bindings still to be made, last first.
    planned: Vec<(Place, Class)>,
    /// By class, its latest binding.
    available: Vec<Option<(Place, PrimExpr)>>,
    names: usize,
}

#[ir_mutator]
impl Eliminator<'_> {
    #[ir(entry)]
    fn any(&mut self, node: &mut Edit<Object>, cx: &mut Mutate<Self>) -> Result<Option<Value>> {
        if node.is::<PrimType>() {
            return Ok(None);
        }
        // A `dag` node is rewritten once, and the result is used wherever the node occurs, so a
        // binding inside it would be defined several times. Such a node is left alone, as is one
        // that TVM needs unchanged.
        if node.node_type().equality() == EqualityKind::Dag
            || self.held.as_mut().is_some_and(|held| held.holds_back(node))
        {
            let (outer, first) = (self.around, self.operands.len());
            self.enter(Motion::Barrier, usize::MAX);
            return Ok(self.leave(node, Motion::Barrier, outer, first));
        }
        let is_code = node.is::<StmtNode>() || self.around.mode != Freedom::Frozen;
        if !node.is_node() || !is_code {
            return cx.dispatch(self, node).map(|()| None);
        }
        let mobility = Mobility::of(node);
        let (mut motion, first_lazy) = (mobility.motion(node), mobility.first_lazy());
        // TVM matches the loops around a block as a nest, which a binding between them would break.
        if self.has_blocks && motion == Motion::Plain && node.is::<For>() {
            motion = Motion::Fixed;
        }
        if self.around.mode == Freedom::Closed
            && (motion == Motion::Operator || node.is::<Let>())
            && let Some(expr) = node.cast_ref::<PrimExpr>()
        {
            return Ok(Some(self.expression_scope(expr, false, cx)?.as_value().clone()));
        }
        let (outer, first) = (self.around, self.operands.len());
        // Half of all nodes are these, and there is nothing to meet below them.
        if node.is::<IntImm>()
            || node.is::<VarNode>() && cx.region() == Region::Use && !cx.remaps_any()
        {
            return Ok(self.leave(node, motion, outer, first));
        }
        let original = self.rewrites.then(|| Ref::clone(node));
        self.enter(motion, first_lazy);
        cx.dispatch(self, node)?;
        Ok(self.leave(original.as_ref().unwrap_or(node), motion, outer, first))
    }

    fn sequence(&mut self, node: &mut Edit<SeqStmt>, cx: &mut Mutate<Self>) -> Result<()> {
        SeqStmt::canonicalize(node);
        let (outer, first, height) = (self.around, self.next_place, self.operands.len());
        let mut previous = outer.place.filter(|_| outer.shares_zone);
        let mut statements = Vec::new();
        for old in &node.seq {
            let place = self.open_place(outer, first, previous);
            previous = self.around.place;
            let own = self.bind_before(place, &mut statements, cx)?;
            let new = cx.mutate(self, old)?.or_original(old);
            if let (Some(class), Some(bind)) = (own, new.downcast_ref::<Bind>()) {
                self.available[class as usize] = Some((place, bind.var.clone().try_into()?));
            }
            statements.extend(self.rewrites.then_some(new));
            self.operands.truncate(height);
        }
        self.close_scope(outer, first);
        let is_same = statements.len() == node.seq.len() && statements.iter().eq(&node.seq);
        if self.rewrites && !is_same {
            node.set(SeqStmt::SEQ, statements.into());
        }
        Ok(())
    }

    fn local(&mut self, node: &mut Edit<Let>, cx: &mut Mutate<Self>) -> Result<()> {
        if self.around.mode != Freedom::Open {
            return cx.descend(self, node);
        }
        cx.mutate_field(self, node, Let::VALUE)?;
        node.set(Let::BODY, self.expression_scope(&node.body, true, cx)?);
        Ok(())
    }
}

impl Eliminator<'_> {
    /// Sets the surroundings for the children of the current node.
    #[inline]
    fn enter(&mut self, motion: Motion, first_lazy: usize) {
        let (around, height) = (&mut self.around, self.operands.len());
        around.is_conditional |= height >= around.lazy_from;
        around.lazy_from = height.saturating_add(first_lazy);
        match motion {
            Motion::Operator | Motion::Plain => {}
            Motion::Leaf | Motion::Fixed => around.mode = Freedom::Frozen,
            Motion::Enclosure => (around.mode, around.shares_zone) = (Freedom::Frozen, false),
            _ => {
                (around.mode, around.shares_zone) = (Freedom::Closed, false);
                self.barriers += 1;
            }
        }
    }

    /// Finishes `node`, whose operands are those from `first` on, and returns its replacement.
    #[inline(never)]
    fn leave(
        &mut self,
        node: &Value,
        motion: Motion,
        outer: Surroundings,
        first: usize,
    ) -> Option<Value> {
        let inner = std::mem::replace(&mut self.around, outer);
        let (Freedom::Open, Some((place, _))) = (outer.mode, outer.place) else {
            self.operands.truncate(first);
            return None;
        };
        let class = node.cast_ref::<PrimExpr>().and_then(|expr| match motion {
            Motion::Leaf => self.classes.of_leaf(expr),
            Motion::Operator => {
                self.classes.of_operation(expr, &self.operands[first..], self.places.zone(place))
            }
            _ => None,
        });
        if class.is_none() {
            self.note_operands(node, first, inner);
        }
        self.operands.truncate(first);
        if node.is::<ExprNode>() {
            self.operands.push(class);
        }
        let (bound_at, variable) = self.available.get(class? as usize)?.as_ref()?;
        self.places.reaches(*bound_at, place).then(|| variable.as_value().clone())
    }

    /// Records the operands from `first` on as outermost evaluations. `node` has no class, so they
    /// are not part of a larger expression that could be bound.
    fn note_operands(&mut self, node: &Value, first: usize, inner: Surroundings) {
        let (false, Some((place, barriers))) = (self.rewrites, inner.place) else { return };
        for (height, class) in self.operands.iter().enumerate().skip(first) {
            let Some(class) = class.filter(|class| !self.classes.get(*class).is_leaf()) else {
                continue;
            };
            // An unknown Op earlier in the same expression may leave the function before this
            // operand is evaluated.
            let follows_unknown = self.barriers != barriers && node.is::<ExprNode>();
            let is_conditional =
                inner.is_conditional || height >= inner.lazy_from || follows_unknown;
            self.outermost.push((class, Evaluation { place, is_conditional }));
            if node.downcast_ref::<Bind>().is_some_and(|bind| bind.var.ty.same_as(&bind.value.ty)) {
                self.bound_by_program.insert(place, class);
            }
        }
    }

    /// Goes to the next place, in the scope that starts at `first`. It is in the zone of
    /// `previous`, unless there has been a barrier since.
    fn open_place(
        &mut self,
        outer: Surroundings,
        first: Place,
        previous: Option<(Place, u32)>,
    ) -> Place {
        let place = self.next_place;
        self.next_place += 1;
        if !self.rewrites {
            let unbroken = previous.filter(|(_, barriers)| *barriers == self.barriers);
            let zone = unbroken.map_or(place, |(previous, _)| self.places.zone(previous));
            self.places.add(outer.place.map(|(parent, _)| parent), first, zone);
        }
        self.around = Surroundings {
            mode: Freedom::Open,
            shares_zone: true,
            is_conditional: false,
            lazy_from: usize::MAX,
            place: Some((place, self.barriers)),
        };
        place
    }

    fn close_scope(&mut self, outer: Surroundings, first: Place) {
        if !self.rewrites {
            self.places.close(first);
        }
        self.around = outer;
    }

    /// Appends to `statements` the bindings planned for `place`. If the statement at `place` is
    /// itself a `Bind` of a planned class, that class is returned and is not bound again.
    #[inline(never)]
    fn bind_before(
        &mut self,
        place: Place,
        statements: &mut Vec<Stmt>,
        cx: &mut Mutate<'_, '_, Self>,
    ) -> Result<Option<Class>> {
        let mut own = None;
        while let Some((_, class)) = self.planned.pop_if(|(planned, _)| *planned == place) {
            if self.bound_by_program.get(&place) == Some(&class) {
                own = Some(class);
            } else {
                let (variable, value) = self.bind(place, class, cx)?;
                statements.push(Bind::new(variable, value.into())?.upcast());
            }
        }
        Ok(own)
    }

    /// Rewrites `expr` as a scope of its own, within the `Let`s that are planned for it.
    #[inline(never)]
    fn expression_scope(
        &mut self,
        expr: &PrimExpr,
        shares_zone: bool,
        cx: &mut Mutate<'_, '_, Self>,
    ) -> Result<PrimExpr> {
        let (outer, first, height) = (self.around, self.next_place, self.operands.len());
        let place = self.open_place(outer, first, outer.place.filter(|_| shares_zone));
        let mut bindings = Vec::new();
        while let Some((_, class)) = self.planned.pop_if(|(planned, _)| *planned == place) {
            bindings.push(self.bind(place, class, cx)?);
        }
        let body = cx.mutate(self, expr)?.or_original(expr);
        self.note_operands(expr.as_value(), height, self.around);
        self.operands.truncate(height);
        self.close_scope(outer, first);
        bindings
            .into_iter()
            .rev()
            .try_fold(body, |body, (variable, value)| Ok(Let::new(variable, value, body)?.into()))
    }

    /// A new variable for `class` from `place` on, and its value.
    fn bind(
        &mut self,
        place: Place,
        class: Class,
        cx: &mut Mutate<'_, '_, Self>,
    ) -> Result<(Var, PrimExpr)> {
        let (example, height) = (self.classes.get(class).example.clone(), self.operands.len());
        let value = cx.mutate(self, &example)?.or_original(&example);
        self.operands.truncate(height);
        self.names += 1;
        let variable =
            VarNode::new(value.ty.clone(), format!("cse_{}", self.names).as_str().into());
        self.available[class as usize] = Some((place, variable.clone().try_into()?));
        Ok((variable, value))
    }
}
