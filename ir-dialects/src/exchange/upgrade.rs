//! Opens the modules in which irkit 0.1 carried Relax without reading it.
//!
//! Such a module has a `ForeignFunction` for each Relax function, and one `ForeignNodes` with the
//! part of TVM 0.27's file that they stand for.

use ir_core::json::{RawGraph, RawNode};
use ir_core::{Array, Error, Map, Ref, Result, Str, Upgrade, Value, ir_node, register};
use rustc_hash::FxHashMap;

use super::Release;
use super::import::Importer;
use super::modules::mark_if_rootless;
use crate::ir::{BaseFunc, GlobalInfo, GlobalVar, IRModule, Var};
use crate::relax;

/// The key of [`ForeignNodes`] in a module's `global_infos`.
const KEY: &str = "tvm27.foreign";

/// A Relax function, in a file of irkit 0.1.
#[ir_node(key = "tvm27.ForeignFunction", parent = BaseFunc, visit = [])]
struct ForeignFunction {
    /// The function's index in the table of the module's [`ForeignNodes`].
    index: i64,
}

/// What a module of TVM 0.27 held beside its TIR functions, in a file of irkit 0.1.
#[ir_node(key = "tvm27.ForeignNodes", parent = GlobalInfo, visit = [])]
struct ForeignNodes {
    /// A JSON graph with the nodes that may be needed, at their old indices.
    table: Str,
    /// The index of each function's `GlobalVar`, by its name.
    names: Map<Str, Value>,
    /// The index of each TIR function's type, by its name.
    types: Map<Str, Value>,
    /// The index of each entry of `global_infos`.
    infos: Map<Str, Value>,
    /// The TIR functions whose body was a root block.
    #[ir(default)]
    rooted: Array<Str>,
    /// The variables that the table shares with TIR functions.
    #[ir(ignore)]
    variables: Array<Var>,
    /// The index of each of those.
    #[ir(ignore)]
    variable_indices: Array<Value>,
}

register!(IRModule as dyn Upgrade);

impl Upgrade for IRModule {
    fn upgraded(&self) -> Result<Option<Value>> {
        let carried = self.global_infos.get_str(KEY).and_then(|it| it.first()?.downcast_ref());
        let read = |carried: &Ref<ForeignNodes>| with_relax(self, carried).map(Ref::into_value);
        carried.map(read).transpose().map_err(|error| error.context("the carried Relax table"))
    }
}

fn with_relax(module: &IRModule, carried: &ForeignNodes) -> Result<Ref<IRModule>> {
    let graph = RawGraph::parse(carried.table.as_bytes())?;
    let nodes: Vec<RawNode<'_>> = graph.nodes().collect();
    let node = |index: &Value| -> Result<RawNode<'_>> {
        let index: i64 = index.cast()?;
        let found = usize::try_from(index).ok().and_then(|at| nodes.get(at)).copied();
        found.ok_or_else(|| Error::new(format_args!("it has no node {index}")))
    };
    let mut importer = Importer::new(Release::Tvm27, &graph);
    for (var, index) in carried.variables.iter().zip(&carried.variable_indices) {
        importer.take_as_read(node(index)?, var.as_value().clone());
    }
    let has_relax = module.functions.iter().any(|(_, it)| it.is::<ForeignFunction>());
    let (mut functions, mut typed_names) = (Vec::new(), FxHashMap::default());
    for (name, function) in module.functions.iter() {
        if let Some(index) = carried.names.get(&name.name_hint) {
            let typed: Ref<GlobalVar> = importer.value(node(index)?)?.cast()?;
            typed_names.insert(name.clone(), typed);
        }
        let mut function = match function.downcast_ref::<ForeignFunction>() {
            Some(foreign) => importer.value(node(&foreign.index.into())?)?.cast()?,
            None => function.clone(),
        };
        if has_relax && !carried.rooted.contains(&name.name_hint) {
            mark_if_rootless(&mut function);
        }
        functions.push((name.clone(), function));
    }
    let mut infos = module.global_infos.without(&KEY.into());
    for (name, index) in carried.infos.iter() {
        infos = infos.with(name.clone(), importer.value(node(index)?)?.cast()?);
    }
    let read = IRModule::new(functions.into_iter().collect())?
        .with(IRModule::ATTRS, module.attrs.clone())
        .with(IRModule::GLOBAL_INFOS, infos);
    relax::with_names(&read, typed_names)
}
