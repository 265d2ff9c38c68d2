//! Modules, which hold the functions of every dialect.

use ir_core::text::Trigger::Starts;
use ir_core::text::{Parser, Printer};
use ir_core::{Array, Field, Map, Ref, Str, Value, match_node, structural_equal};
use rustc_hash::FxHashSet;

use crate::ir::syntax::statements::{parse_attrs, write_attrs};
use crate::ir::{
    BaseFunc, Call, DictAttrs, ExprNode, GlobalInfo, GlobalVar, IRModule, MissingType,
};
use crate::syntax::form::{Parsed, done, optional, require};
use crate::tirx::syntax::functions::{parse_function, write_function};
use crate::{relax, tirx};

syntax!(IRModule, [Starts("module"), Starts("fn"), Starts("relax"), Starts("declare")], print_module, parse: |input| input.scoped(parse_module));

fn print_module(module: &Ref<IRModule>, out: &mut Printer) -> Option<()> {
    require(out.can_unpack(&module.functions) && IRModule::new(module.functions.clone()).is_ok())?;
    // The parser makes the index of names anew.
    let is_indexed = |name: &Ref<GlobalVar>| {
        module.global_var_map.get_str(&name.name_hint).is_some_and(|found| found.same_as(name))
    };
    require(module.global_var_map.len() == module.functions.len())?;
    require(module.functions.iter().all(|(name, _)| is_indexed(name)))?;
    let mut is_first = true;
    let mut paragraph = |out: &mut Printer, word: &str| {
        if !std::mem::take(&mut is_first) {
            out.newline().newline();
        }
        out.write(word);
    };
    if module.functions.is_empty()
        || !module.attrs.dict.is_empty()
        || !module.global_infos.is_empty()
    {
        paragraph(out, "module");
        write_attrs(out, &module.attrs.dict);
        if !module.global_infos.is_empty() {
            out.write(" infos ").value(&module.global_infos);
        }
    }
    done(out.scoped(|out| {
        let implied = names_with_implied_types(module);
        for (name, _) in module.functions.iter() {
            if !implied.contains(name) || !out.can_unpack(name) {
                paragraph(out, "declare ");
                out.define(name);
            }
        }
        module.functions.iter().fold(&mut *out, |out, (name, _)| out.hoist(name));
        for (name, function) in module.functions.iter() {
            match_node!(match function {
                own @ relax::Function(..) if out.can_unpack(own) => {
                    paragraph(out, "relax fn ");
                    relax::syntax::write_function(out.value(name), own)
                }
                own @ tirx::Function(..) if out.can_unpack(own) => {
                    paragraph(out, "fn ");
                    write_function(out.value(name), own)
                }
                _ => {
                    paragraph(out, "fn ");
                    out.value(name).write(" = ").value(function)
                }
            });
        }
        out
    }))
}

fn parse_module(input: &mut Parser<'_>) -> Parsed {
    let has_header = input.eat("module");
    let attrs = DictAttrs::new(if has_header { parse_attrs(input)? } else { Map::new() });
    let infos: Option<Map<Str, Array<Ref<GlobalInfo>>>> =
        if has_header { optional(input, "infos")? } else { None };
    let mut declared = FxHashSet::default();
    while input.eat("declare") {
        declared.insert(input.define::<Ref<GlobalVar>>()?);
    }
    input.hoist::<Ref<GlobalVar>>("fn")?;
    let mut functions = Vec::new();
    let mut names = FxHashSet::default();
    let mut entry = |input: &mut Parser<'_>| {
        let is_relax = input.peek() == "relax" && input.eat("relax");
        input.expect("fn")?;
        let start = input.mark();
        if matches!(input.peek(), "(" | "<") {
            return Err(input.expected("the function's name"));
        }
        let name: Ref<GlobalVar> = input.operand(u8::MAX)?;
        if !names.insert(name.clone()) {
            return Err(input.error_from(
                start,
                format_args!("the function `{}` is defined twice", name.name_hint),
            ));
        }
        let function: Value = if is_relax {
            relax::syntax::parse_function(input).map(|function| input.located(start, function))?
        } else if input.eat("=") {
            input.value::<BaseFunc>()?.to_value()
        } else {
            parse_function(input).map(|function| input.located(start, function))?
        };
        Ok((name, function.cast()?))
    };
    while matches!(input.peek(), "fn" | "relax") {
        functions.extend(input.recovering(&mut entry)?);
    }
    let module = IRModule::new(functions.into_iter().collect())?
        .with(IRModule::ATTRS, attrs)
        .with(IRModule::GLOBAL_INFOS, infos.unwrap_or_default());
    if !relax::occurs_in(&module) {
        return Ok(module.into_value());
    }
    // A `var` line may have given the name its type, too.
    let typed = |(name, function): (&Ref<GlobalVar>, &BaseFunc)| {
        let is_open = !declared.contains(name) && name.ty.is::<MissingType>();
        let ty = is_open.then(|| relax::type_of(function)).filter(|ty| !ty.is::<MissingType>())?;
        Some((name.clone(), name.clone().with(ExprNode::TY, ty)))
    };
    let replacements = module.functions.iter().filter_map(typed).collect();
    Ok(relax::with_names(&module, replacements)?.into_value())
}

/// The names that need no `declare`. Beside Relax, the parser gives such a name the type of its
/// function. It does so only at the end, which is too late for a node whose own type follows from it.
fn names_with_implied_types(module: &IRModule) -> FxHashSet<&Ref<GlobalVar>> {
    let all = module.functions.iter();
    if !relax::occurs_in(module) {
        return all.map(|(name, _)| name).filter(|name| name.ty.is::<MissingType>()).collect();
    }
    let usual = all.filter(|(name, function)| {
        let mentions_name = || name.ty.as_value().distinct().any(|part| part.is::<GlobalVar>());
        structural_equal(&name.ty, &relax::type_of(function)) && !mentions_name()
    });
    let mut implied: FxHashSet<_> = usual.map(|(name, _)| name).collect();
    let is_holder = |it: &&Value| it.is_node() && !it.is::<Call>();
    for node in module.functions.as_value().distinct().filter(is_holder) {
        let parts =
            node.parts().flat_map(|(_, it)| it.as_items().unwrap_or(std::slice::from_ref(it)));
        for name in parts.filter_map(Value::downcast_ref::<GlobalVar>) {
            implied.remove(name);
        }
        // The parser would give the name its type once for each module.
        for (name, _) in node.downcast_ref::<IRModule>().iter().flat_map(|it| it.functions.iter()) {
            implied.remove(name);
        }
    }
    implied
}
