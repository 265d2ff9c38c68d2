//! Modules and the names of their functions.

use ir_core::{Array, Equality, Hasher, Map, Ref, Result, Str, Unequal, ir_node};

use super::{DictAttrs, Expr};

/// The name of a function of the module. Two are equal only if they are paired, like variables.
#[ir_node(key = "ir.GlobalVar", parent = Expr, equality = var, compare = [name_hint], visit = [])]
pub struct GlobalVar {
    /// The function's name.
    pub name_hint: Str,
}

/// A function of any dialect.
#[ir_node(key = "ir.BaseFunc", parent = Expr, base, handle = BaseFunc)]
pub struct BaseFuncNode {
    /// Settings such as `global_symbol` and `target`.
    #[ir(default = DictAttrs::empty(), required)]
    pub attrs: Ref<DictAttrs>,
}

/// Something that a dialect records for a whole module.
#[ir_node(key = "ir.GlobalInfo", open)]
pub struct GlobalInfo {}

/// A function of the host program, by name.
#[ir_node(key = "ir.EnvFunc", interned, bare)]
pub struct EnvFunc {
    /// The name under which TVM finds it.
    pub name: Str,
}

/// Functions by name. Their order does not matter to equality.
#[ir_node(key = "ir.IRModule", infer = index_names, equal_with = equal, hash_with = hash)]
pub struct IRModule {
    /// The functions.
    pub functions: Map<Ref<GlobalVar>, BaseFunc>,
    /// The keys of `functions`, by name.
    #[ir(rename = "global_var_map_", default, required)]
    pub global_var_map: Map<Str, Ref<GlobalVar>>,
    /// Settings of the module.
    #[ir(default = DictAttrs::empty(), required)]
    pub attrs: Ref<DictAttrs>,
    /// What dialects record for the module, by kind.
    #[ir(default, required)]
    pub global_infos: Map<Str, Array<Ref<GlobalInfo>>>,
}

impl IRModule {
    /// The function with this name.
    pub fn function(&self, name: &str) -> Option<&BaseFunc> {
        self.functions.get(self.global_var_map.get_str(name)?)
    }

    /// Every function, in the order of the names.
    pub fn functions_by_name(&self) -> Vec<(&Ref<GlobalVar>, &BaseFunc)> {
        let mut functions: Vec<(&Ref<GlobalVar>, &BaseFunc)> = self.functions.iter().collect();
        functions.sort_by_key(|(name, _)| &name.name_hint);
        functions
    }
}

fn index_names(module: &mut IRModule) -> Result<()> {
    let names = module.functions.iter().map(|(name, _)| (name.name_hint.clone(), name.clone()));
    module.global_var_map = names.collect();
    ensure!(module.global_var_map.len() == module.functions.len(), "two functions have one name");
    Ok(())
}

fn equal(left: &IRModule, right: &IRModule, equality: &mut Equality) -> Result<(), Unequal> {
    equality.field("attrs", &left.attrs, &right.attrs)?;
    equality.field("global_infos", &left.global_infos, &right.global_infos)?;
    let mut others = right.functions_by_name().into_iter().map(|(name, _)| name).peekable();
    for (name, _) in left.functions_by_name() {
        while others.next_if(|other| other.name_hint < name.name_hint).is_some() {}
        if let Some(other) = others.next_if(|other| other.name_hint == name.name_hint) {
            equality.definition("functions", name, other)?;
        }
    }
    equality.field("functions", &left.functions, &right.functions)
}

fn hash(module: &IRModule, hasher: &mut Hasher) {
    hasher.field(&module.attrs);
    hasher.field(&module.global_infos);
    let functions: Vec<(&Ref<GlobalVar>, &BaseFunc)> = module.functions_by_name();
    functions.iter().for_each(|(name, _)| hasher.definition(*name));
    let fold =
        |hasher: &mut Hasher| functions.iter().for_each(|(_, function)| hasher.field(*function));
    if functions.len() > 1 { hasher.reordered(fold) } else { fold(hasher) }
}
