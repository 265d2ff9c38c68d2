//! One file of C, and the tables that Rust needs to run it.

use std::fmt::Write;

use ir_core::{Behaviors, DType, Error, Result, Value, ensure};
use ir_dialects::tirx::functions;
use ir_passes::interpret::engine::WordFunction;
use ir_passes::interpret::{FailureKind, Runnable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::text::stem;
use super::{Emitter, Linker, export};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub is_checked: bool,
    /// Whether floats have to be what the interpreter computes.
    pub is_exact: bool,
    /// Whether a run records which ways its branches go.
    pub is_traced: bool,
    /// The width of the machine's vectors.
    pub vector_bytes: usize,
    /// The most nodes and lanes to translate for one module.
    pub max_work: u64,
}

/// What the numbers in a checked unit stand for.
#[derive(Default)]
pub(crate) struct Tables {
    /// The name and the node of each translated function.
    pub functions: Vec<(String, Value)>,
    /// Each statement, with the position of the one around it. That of a function is its own.
    pub sites: Vec<(Value, usize)>,
    pub problems: Vec<Reported>,
    /// The node of each traced branch, with its function. That of a function marks its entry.
    pub branches: Vec<(Value, usize)>,
    /// The functions that C asks Rust to compute, each with its number of operands.
    pub hosted: Vec<(Hosted, usize)>,
}

pub(crate) struct Reported {
    pub kind: FailureKind,
    /// That of undefined behaviour. C writes the message of a failure.
    pub message: String,
    pub function: usize,
    pub site: usize,
}

pub(crate) enum Hosted {
    Math(fn(f64, f64) -> f64),
    Meaning(WordFunction),
}

/// A function of a checked unit that Rust may call, and how much it reads and writes.
pub(crate) struct Entry {
    pub symbol: String,
    pub inputs: usize,
    pub arguments: usize,
    pub result: DType,
}

pub(crate) struct Unit {
    pub(super) settings: Settings,
    pub(super) tables: Tables,
    /// The types and functions that are defined on first use, and their names.
    helpers: String,
    helper_names: FxHashSet<String>,
    pub(super) prototypes: String,
    pub(super) definitions: String,
    /// Whether any float is cast to an integer.
    pub(crate) truncates: bool,
    /// Whether these parts of the runtime are used. gcc would compile them even if not.
    pub(super) allocates: bool,
    pub(super) takes_pointers: bool,
    /// How many names of functions have been given out.
    named: usize,
}

impl Unit {
    pub(crate) fn new(settings: Settings) -> Unit {
        Unit {
            settings,
            tables: Tables::default(),
            helpers: String::new(),
            helper_names: FxHashSet::default(),
            prototypes: String::new(),
            definitions: String::new(),
            truncates: false,
            allocates: settings.is_checked,
            takes_pointers: false,
            named: 0,
        }
    }

    /// Adds the text that defines `name`, unless it is there.
    pub(super) fn need(&mut self, name: &str, text: impl FnOnce() -> String) {
        if !self.helper_names.contains(name) {
            self.helper_names.insert(name.to_owned());
            let _ = writeln!(self.helpers, "{}", text());
        }
    }

    pub(super) fn need_halves(&mut self) {
        self.need("ir_to_f16", || include_str!("../runtime/half.h").to_owned());
    }

    /// A name for a function. It ends in `role`, as no variable does.
    pub(super) fn function_name(&mut self, name: &str, role: &str) -> String {
        self.named += 1;
        format!("{}_{}_{role}", stem(name), self.named)
    }

    /// Adds the functions of `root` that `exports` lists, each with its symbol, and all that they
    /// call.
    pub(crate) fn export(&mut self, root: &Value, exports: &[(String, String)]) -> Result<()> {
        let mut linker = Linker::new(root, self)?;
        let called = export::called_names(root)?;
        let names = linker.functions.iter().map(|(name, _)| *name);
        linker.uncalled = names.filter(|name| !called.contains(*name)).collect();
        let mut linked = Vec::new();
        for (name, _) in exports {
            let found = linker.find(name)?;
            linked.push(linker.link(found, self));
        }
        linker.translate_wanted(self)?;
        for ((name, symbol), at) in exports.iter().zip(linked) {
            let (function, c_name) = &linker.wanted[at];
            let function = linker.functions[*function].1;
            let entry = export::entry(self, symbol, c_name, function, linker.results[at]);
            self.definitions += &entry.map_err(|error| in_function(error, name))?;
        }
        Ok(())
    }

    /// Adds an entry for the function `name` of `root`, and all that it calls. After an error the
    /// unit holds none of them.
    pub(crate) fn add_entry(&mut self, root: &Value, name: &str) -> Result<Entry> {
        let lengths = (self.prototypes.len(), self.definitions.len());
        let mut add = || {
            let mut linker = Linker::new(root, self)?;
            let (found, c_name) = (linker.find(name)?, self.function_name(name, "entry"));
            let emitter = Emitter::new(self, &mut linker, found, c_name, None);
            let entry = emitter.entry().map_err(|error| in_function(error, name))?;
            linker.translate_wanted(self).map(|()| entry)
        };
        add().inspect_err(|_| {
            self.prototypes.truncate(lengths.0);
            self.definitions.truncate(lengths.1);
        })
    }

    /// The whole text, and the tables.
    pub(crate) fn finish(self) -> (String, Tables) {
        let switches = [
            (self.settings.is_checked, "#define IR_CHECKED\n"),
            (self.allocates, "#define IR_ALLOCATES\n"),
            (self.takes_pointers, "#define IR_TAKES_POINTERS\n"),
        ];
        let switches: String = switches.iter().filter(|it| it.0).map(|it| it.1).collect();
        let edge = if self.settings.is_checked {
            include_str!("../runtime/checked.h")
        } else {
            include_str!("../runtime/ffi.h")
        };
        let parts = [
            &format!("/* Written by irkit. The program follows its runtime. */\n{switches}"),
            include_str!("../runtime/base.h"),
            include_str!("../runtime/memory.h"),
            edge,
            &self.helpers,
            "/* The program. */\n",
            &self.prototypes,
            &self.definitions,
        ];
        (parts.join("\n"), self.tables)
    }
}

fn in_function(error: Error, name: &str) -> Error {
    error.context(format_args!("in `{}`", ir_core::text::visible(name)))
}

impl<'a> Linker<'a> {
    fn new(root: &'a Value, unit: &Unit) -> Result<Linker<'a>> {
        Behaviors::<dyn Runnable>::get().check()?;
        Ok(Linker {
            functions: functions(root),
            wanted: Vec::new(),
            linked: FxHashMap::default(),
            uncalled: FxHashSet::default(),
            results: Vec::new(),
            expected: Vec::new(),
            budget: unit.settings.max_work,
        })
    }

    /// The position in `functions` of the one with this name.
    pub(super) fn find(&self, name: &str) -> Result<usize> {
        self.functions.binary_search_by_key(&name, |(name, _)| name).map_err(|_| {
            Error::new(format_args!("`{}` is not a function of the module", name.escape_debug()))
        })
    }

    /// The position in `wanted` that `functions[found]` has from now on.
    pub(super) fn link(&mut self, found: usize, unit: &mut Unit) -> usize {
        *self.linked.entry(found).or_insert_with(|| {
            self.wanted.push((found, unit.function_name(self.functions[found].0, "fn")));
            self.wanted.len() - 1
        })
    }

    pub(super) fn charge(&mut self, work: usize) -> Result<()> {
        const REFUSAL: &str =
            "the program is too large to compile once its shared nodes and vectors are written out";
        self.budget = self.budget.checked_sub(work as u64).ok_or_else(|| Error::new(REFUSAL))?;
        Ok(())
    }

    fn translate_wanted(&mut self, unit: &mut Unit) -> Result<()> {
        while let Some((found, c_name)) = self.wanted.get(self.results.len()).cloned() {
            let (name, at) = (self.functions[found].0, self.results.len());
            let result = Emitter::new(unit, self, found, c_name, Some(at)).callee();
            self.results.push(result.map_err(|error| in_function(error, name))?);
        }
        // The caller has room only for the lanes that it expects.
        self.expected.iter().try_for_each(|(callee, expected, statement)| {
            let check = || {
                let returned = self.results[*callee].unwrap_or(*expected);
                ensure!(
                    returned == *expected,
                    "the call is {expected}, but {returned} is returned"
                );
                Ok(())
            };
            check().map_err(|error: Error| error.with_node(statement))
        })
    }
}

impl<'a, 'b> Emitter<'a, 'b> {
    fn new(
        unit: &'b mut Unit,
        linker: &'b mut Linker<'a>,
        found: usize,
        name: String,
        linked_as: Option<usize>,
    ) -> Emitter<'a, 'b> {
        let (own_name, function) = linker.functions[found];
        let Tables { functions, sites, .. } = &mut unit.tables;
        let (record, site) = (functions.len(), sites.len());
        functions.push((own_name.to_owned(), function.as_value().clone()));
        sites.push((function.as_value().clone(), site));
        Emitter {
            is_eager: unit.settings.is_checked,
            has_no_alias: !unit.settings.is_checked && function.promises_no_aliases(),
            unit,
            linker,
            writer: Default::default(),
            name,
            record,
            linked_as,
            site,
            tensors: Vec::new(),
            tuples: Vec::new(),
            variables: FxHashMap::default(),
            definitions: Vec::new(),
            computed: FxHashMap::default(),
            epoch: 0,
            is_sizing: false,
            tentative: None,
            slots: 0,
            stack_bytes: 0,
            loops: Default::default(),
            outer_checks: String::new(),
            epilogue: Vec::new(),
            result: None,
        }
    }
}
