//! The limit: the visit and the rewrites, written by hand over a closed enum.
//!
//! Its nodes are shared and counted as irkit's are, and hold the same data. It has no hooks, no
//! errors and no stack checks, and it skips nothing.

use std::sync::Arc;

use ir_core::{DType, Ref, Region, Result, Value, ValueRef};
use ir_dialects::ir::{
    Bind, Call, For, IntImm, PrimExpr, PrimType, SeqStmt, TensorLoad, TensorStore, VarNode,
};
use ir_dialects::prim::{BinaryOp, Let};
use rustc_hash::FxHashMap;

use super::Workload;
use super::workloads::{bodies, is_doubled};
use crate::timing::{Measured, measure, measure_counting};

pub(super) const WORKLOADS: &[Workload] =
    &[("visit", visit), ("rewrite_copy", rewrite_copy), ("rewrite_inplace", rewrite_inplace)];

type Link = Arc<Node>;
type Links = Box<[Link]>;

/// `loc` and `kept` stand for what a copy of a node takes along.
#[derive(Clone)]
#[allow(dead_code, reason = "the workloads copy some fields without reading them")]
enum Node {
    Int { loc: Value, dtype: DType, value: i64 },
    Var { kept: Value, ty: Option<Link> },
    Binary { loc: Value, op: BinaryOp, dtype: DType, a: Link, b: Link },
    Load { loc: Value, dtype: DType, source: Link, indices: Links },
    Call { kept: Value, ty: Option<Link>, operands: Links },
    Let { loc: Value, var: Link, value: Link, body: Link },
    Bind { loc: Value, var: Link, value: Link },
    Store { loc: Value, dest: Link, indices: Links, value: Link },
    For { kept: Value, var: Link, begin: Link, end: Link, step: Link, body: Link },
    Seq { loc: Value, items: Links },
    Other { kept: Value, defined: Links, children: Links },
}

#[derive(Default)]
struct Converter(FxHashMap<usize, Link>);

impl Converter {
    fn link<T>(&mut self, node: &Ref<T>) -> Link {
        if let Some(link) = self.0.get(&node.address()) {
            return link.clone();
        }
        let link: Link = Arc::new(self.node(node.as_value()));
        self.0.insert(node.address(), link.clone());
        link
    }

    fn links(&mut self, value: &Value, links: &mut Vec<Link>) {
        match (value.as_items(), value.as_entries()) {
            (Some(items), _) => items.iter().for_each(|item| self.links(item, links)),
            (_, Some(entries)) => entries.iter().for_each(|(_, item)| self.links(item, links)),
            _ if value.is_node() && !value.is::<PrimType>() => links.push(self.link(value)),
            _ => {}
        }
    }

    fn all(&mut self, values: &[&Value]) -> Links {
        let mut links: Vec<Link> = Vec::new();
        values.iter().for_each(|value| self.links(value, &mut links));
        links.into()
    }

    fn node(&mut self, value: &Value) -> Node {
        let kept: Value = value.clone();
        let loc: Value = value.get_field("loc").unwrap_or_else(|_| Value::none());
        if let Some(node) = value.downcast_ref::<IntImm>() {
            Node::Int { loc, dtype: node.dtype(), value: node.value.to_i64().unwrap_or(0) }
        } else if let Some(node) = value.downcast_ref::<VarNode>() {
            Node::Var { kept, ty: self.all(&[node.ty.as_value()]).first().cloned() }
        } else if let Some((op, a, b)) = value.cast_ref::<PrimExpr>().and_then(PrimExpr::as_binary)
        {
            Node::Binary { loc, op, dtype: a.dtype(), a: self.link(a), b: self.link(b) }
        } else if let Some(node) = value.downcast_ref::<TensorLoad>() {
            let source: Link = self.link(&node.source);
            Node::Load {
                loc,
                dtype: node.dtype(),
                source,
                indices: self.all(&[node.indices.as_value()]),
            }
        } else if let Some(node) = value.downcast_ref::<Call>() {
            let ty: Option<Link> = self.all(&[node.ty.as_value()]).first().cloned();
            Node::Call {
                kept,
                ty,
                operands: self.all(&[node.args.as_value(), node.ty_args.as_value()]),
            }
        } else if let Some(node) = value.downcast_ref::<Let>() {
            Node::Let {
                loc,
                var: self.link(&node.var),
                value: self.link(&node.value),
                body: self.link(&node.body),
            }
        } else if let Some(node) = value.downcast_ref::<Bind>() {
            Node::Bind { loc, var: self.link(&node.var), value: self.link(&node.value) }
        } else if let Some(node) = value.downcast_ref::<TensorStore>() {
            let (dest, indices): (Link, Links) =
                (self.link(&node.dest), self.all(&[node.indices.as_value()]));
            Node::Store { loc, dest, indices, value: self.link(&node.value) }
        } else if let Some(node) = value.downcast_ref::<For>() {
            let [begin, end, step]: [Link; 3] =
                [&node.begin, &node.end, &node.step].map(|bound| self.link(bound));
            Node::For {
                kept,
                var: self.link(&node.var),
                begin,
                end,
                step,
                body: self.link(&node.body),
            }
        } else if let Some(node) = value.downcast_ref::<SeqStmt>() {
            Node::Seq { loc, items: self.all(&[node.seq.as_value()]) }
        } else {
            let (mut defined, mut children): (Vec<Link>, Vec<Link>) = (Vec::new(), Vec::new());
            let visited: Vec<&str> =
                value.node_type().visited_fields().iter().map(|field| field.name()).collect();
            for (field, child) in
                value.fields().filter(|(field, _)| visited.contains(&field.name()))
            {
                if let ValueRef::Object(child) = child {
                    self.links(
                        child,
                        if field.region() == Region::Use { &mut children } else { &mut defined },
                    );
                }
            }
            Node::Other { kept, defined: defined.into(), children: children.into() }
        }
    }
}

fn closed_bodies(text: &str) -> Result<Vec<Link>> {
    let (bodies, mut converter): (Vec<Ref<SeqStmt>>, Converter) =
        (bodies(text)?, Converter::default());
    Ok(bodies.iter().map(|body| converter.link(body)).collect())
}

fn count_definition(var: &Node) -> i64 {
    if let Node::Var { ty: Some(ty), .. } = var { 1 + count_vars(ty) } else { 1 }
}

fn count_vars(node: &Node) -> i64 {
    let each = |links: &Links| links.iter().map(|link| count_vars(link)).sum::<i64>();
    match node {
        Node::Int { .. } => 0,
        Node::Var { .. } => 1,
        Node::Binary { a, b, .. } | Node::Let { value: a, body: b, .. } => {
            count_vars(a) + count_vars(b)
        }
        Node::Load { source, indices, .. } => count_vars(source) + each(indices),
        Node::Call { operands: links, .. } | Node::Seq { items: links, .. } => each(links),
        Node::Bind { var, value, .. } => count_vars(value) + count_definition(var),
        Node::Store { dest, indices, value, .. } => {
            count_vars(dest) + each(indices) + count_vars(value)
        }
        Node::For { begin, end, step, body, .. } => {
            [begin, end, step, body].iter().map(|link| count_vars(link)).sum()
        }
        Node::Other { defined, children, .. } => {
            defined.iter().map(|var| count_definition(var)).sum::<i64>() + each(children)
        }
    }
}

/// Doubles constants. A variable whose type changes is replaced, and its uses follow.
#[derive(Default)]
struct Doubler {
    count: i64,
    remap: FxHashMap<*const Node, (Link, Link)>,
}

/// The node made of the new children and the old ones, if any child is new.
macro_rules! rebuilt {
    ($variant:ident { $($kept:ident),*; $($child:ident: $new:expr),+ }) => {
        match ($($new.ok_or($child),)+) {
            ($($child @ Err(_),)+) => { $(let _ = $child;)+ return None }
            ($($child,)+) => Node::$variant { $($kept: $kept.clone(),)* $($child: $child.unwrap_or_else(Clone::clone)),+ },
        }
    };
}

impl Doubler {
    fn define(&mut self, var: &Link) -> Option<Link> {
        if let Some((_, new)) = self.remap.get(&Arc::as_ptr(var)) {
            return Some(new.clone());
        }
        let Node::Var { kept, ty: Some(ty) } = &**var else { return None };
        let new: Link = Arc::new(Node::Var { ty: Some(self.copy(ty)?), kept: kept.clone() });
        self.remap.insert(Arc::as_ptr(var), (var.clone(), new.clone()));
        Some(new)
    }

    fn copy_each(
        &mut self,
        links: &Links,
        rewrite: fn(&mut Self, &Link) -> Option<Link>,
    ) -> Option<Links> {
        let (first, new): (usize, Link) =
            links.iter().enumerate().find_map(|(at, link)| Some((at, rewrite(self, link)?)))?;
        let rest = links[first + 1..]
            .iter()
            .map(|link| rewrite(self, link).unwrap_or_else(|| link.clone()));
        Some(links[..first].iter().cloned().chain([new]).chain(rest).collect())
    }

    fn copy(&mut self, link: &Link) -> Option<Link> {
        let node: Node = match &**link {
            Node::Int { loc, dtype, value } => {
                is_doubled(*dtype, *value).then(|| self.count += 1)?;
                Node::Int { loc: loc.clone(), dtype: *dtype, value: value * 2 }
            }
            Node::Var { .. } => {
                return self.remap.get(&Arc::as_ptr(link)).map(|(_, new)| new.clone());
            }
            Node::Binary { loc, op, dtype, a, b } => {
                rebuilt!(Binary { loc, op, dtype; a: self.copy(a), b: self.copy(b) })
            }
            Node::Load { loc, dtype, source, indices } => {
                rebuilt!(Load { loc, dtype; source: self.copy(source), indices: self.copy_each(indices, Self::copy) })
            }
            Node::Call { kept, ty, operands } => rebuilt!(Call { kept;
                ty: ty.as_ref().and_then(|ty| self.copy(ty)).map(Some), operands: self.copy_each(operands, Self::copy) }),
            Node::Let { loc, var, value, body } => {
                rebuilt!(Let { loc, var; value: self.copy(value), body: self.copy(body) })
            }
            Node::Bind { loc, var, value } => {
                rebuilt!(Bind { loc; value: self.copy(value), var: self.define(var) })
            }
            Node::Store { loc, dest, indices, value } => rebuilt!(Store { loc;
                dest: self.copy(dest), indices: self.copy_each(indices, Self::copy), value: self.copy(value) }),
            Node::For { kept, var, begin, end, step, body } => rebuilt!(For { kept, var;
                begin: self.copy(begin), end: self.copy(end), step: self.copy(step), body: self.copy(body) }),
            Node::Seq { loc, items } => {
                rebuilt!(Seq { loc; items: self.copy_each(items, Self::copy) })
            }
            Node::Other { kept, defined, children } => rebuilt!(Other { kept;
                defined: self.copy_each(defined, Self::define), children: self.copy_each(children, Self::copy) }),
        };
        Some(Arc::new(node))
    }

    fn define_in_place(&mut self, var: &mut Link) {
        if let Some(new) = self.define(var) {
            *var = new;
        }
    }

    fn edit(&mut self, link: &mut Link) {
        // Testing the count first spares a shared node the locked instruction in `get_mut`.
        let is_shared: bool = Arc::strong_count(link) > 1 || matches!(**link, Node::Var { .. });
        let Some(node) = (!is_shared).then(|| Arc::get_mut(link)).flatten() else {
            if let Some(new) = self.copy(link) {
                *link = new;
            }
            return;
        };
        match node {
            Node::Int { dtype, value, .. } if is_doubled(*dtype, *value) => {
                (self.count, *value) = (self.count + 1, *value * 2)
            }
            Node::Int { .. } | Node::Var { .. } => {}
            Node::Binary { a, b, .. } | Node::Let { value: a, body: b, .. } => {
                self.edit_each([a, b])
            }
            Node::Load { source, indices, .. } => {
                self.edit_each([source].into_iter().chain(indices))
            }
            Node::Call { ty, operands, .. } => self.edit_each(ty.iter_mut().chain(operands)),
            Node::Bind { var, value, .. } => {
                self.edit(value);
                self.define_in_place(var);
            }
            Node::Store { dest, indices, value, .. } => {
                self.edit_each([dest].into_iter().chain(indices).chain([value]))
            }
            Node::For { begin, end, step, body, .. } => self.edit_each([begin, end, step, body]),
            Node::Seq { items, .. } => self.edit_each(items),
            Node::Other { defined, children, .. } => {
                defined.iter_mut().for_each(|var| self.define_in_place(var));
                self.edit_each(children);
            }
        }
    }

    #[inline(always)]
    fn edit_each<'a>(&mut self, links: impl IntoIterator<Item = &'a mut Link>) {
        links.into_iter().for_each(|link| self.edit(link));
    }
}

fn visit(text: &str) -> Result<Measured> {
    let bodies: Vec<Link> = closed_bodies(text)?;
    measure_counting(|| Ok(((), bodies.iter().map(|body| count_vars(body)).sum())))
}

fn rewrite_copy(text: &str) -> Result<Measured> {
    let bodies: Vec<Link> = closed_bodies(text)?;
    measure_counting(|| {
        let mut doubler: Doubler = Doubler::default();
        let copy = |body: &Link| {
            doubler.remap.clear();
            doubler.copy(body)
        };
        let copies: Vec<Option<Link>> = bodies.iter().map(copy).collect();
        Ok((copies, doubler.count))
    })
}

fn rewrite_inplace(text: &str) -> Result<Measured> {
    let rewrite = |bodies: &mut Vec<Link>| {
        let mut doubler: Doubler = Doubler::default();
        for body in bodies {
            doubler.remap.clear();
            doubler.edit(body);
        }
        Ok(doubler.count)
    };
    measure(|| closed_bodies(text), rewrite, |count| Ok(*count))
}
