//! Tells whether two programs compute the same, by running both on the same inputs.

use std::fmt;

use ir_core::{Error, Field, Ref, Result, Value};
use ir_dialects::tirx::{Function, functions};
use rustc_hash::FxHashSet;

use crate::interpret::{Argument, Case, Failure, FailureKind, Limits, Outcome, Program};
use crate::{PassManager, PassObserver, PassRun};

/// Compares a program with what was made of it. An input counts only if the original runs on it to
/// its end and does nothing undefined; the other must then leave the same tensors and result.
///
/// ```
/// use ir_passes::generate::Generator;
/// use ir_passes::validate::{Validator, Verdict};
/// use ir_passes::PassManager;
///
/// let mut program = Generator::new().program(1)?;
/// let passes = PassManager::new().with_pass("simplify")?;
/// let checked = Validator::new().run_passes(&passes, &mut program)?;
/// assert!(matches!(checked[0].verdict, Some(Verdict::Same { .. })));
/// # Ok::<(), ir_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Validator {
    seed: u64,
    inputs: usize,
    limits: Limits,
    tolerance: f64,
    function: Option<String>,
    arguments: Option<Vec<Argument>>,
}

/// The answer of a [`Validator`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// Every function ran, and no input showed a difference.
    #[non_exhaustive]
    Same {
        /// How many runs were compared.
        inputs: usize,
    },
    /// An input shows a difference.
    Differs(Box<Difference>),
    /// No difference was seen, but some function could not be run, for this reason.
    NotValidated(Error),
}

/// An input on which two programs differ.
#[derive(Debug)]
#[non_exhaustive]
pub struct Difference {
    /// What differs, as in `B[2] is 5, not 7`, or how the second program failed.
    pub message: String,
    /// The function and its arguments, with what the first program leaves and returns.
    pub case: Case,
}

/// What one pass did to the results of a program.
#[derive(Debug)]
#[non_exhaustive]
pub struct ValidatedPass {
    /// The name of the pass.
    pub name: String,
    /// The program that it was given.
    pub before: Value,
    /// None if it left the program alone.
    pub verdict: Option<Verdict>,
}

/// What the runs of one function showed.
enum Finding {
    Same(usize),
    Differs(Difference),
    Unknown(Error),
}

/// The second program may take this many times the limits of the first.
const HEADROOM: u64 = 4;
/// It counts as running away if it also took this many times the steps of the first.
const RUNAWAY: u64 = 100;
/// A run that meets a limit or an unknown Op is costly, and the next is likely to do the same.
const MOST_DEAD_ENDS: usize = 2;

impl Validator {
    /// Compares exactly, on 8 random inputs for each function, with 100 million steps for a run.
    pub fn new() -> Validator {
        let limits: Limits = Limits::new().with_max_steps(100_000_000);
        Validator { seed: 0, inputs: 8, limits, tolerance: 0.0, function: None, arguments: None }
    }

    /// Sets the seed of the first random input.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Validator {
        Validator { seed, ..self }
    }

    /// Sets how many usable inputs to look for. At most four times as many are tried.
    #[must_use]
    pub fn with_inputs(self, inputs: usize) -> Validator {
        Validator { inputs, ..self }
    }

    /// Sets the limits of each run of the first program. The second gets four times as much.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Validator {
        Validator { limits, ..self }
    }

    /// The limits of each run of the first program.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Lets floats differ by this much, both relative and absolute.
    #[must_use]
    pub fn with_tolerance(self, tolerance: f64) -> Validator {
        Validator { tolerance, ..self }
    }

    /// Runs only the function of this name.
    #[must_use]
    pub fn with_function(self, name: &str) -> Validator {
        Validator { function: Some(name.to_owned()), ..self }
    }

    /// Runs one function, on these arguments alone.
    #[must_use]
    pub fn with_arguments(self, arguments: Vec<Argument>) -> Validator {
        Validator { arguments: Some(arguments), ..self }
    }

    /// Runs each function of `before`, and the one of the same name in `after`. A function that
    /// cannot be run by itself is validated if one that can has called it.
    pub fn compare(&self, before: &impl Field, after: &impl Field) -> Verdict {
        self.compare_values(&before.to_value(), &after.to_value())
    }

    fn compare_values(&self, before: &Value, after: &Value) -> Verdict {
        let all: [Vec<(&str, &Ref<Function>)>; 2] = [functions(before), functions(after)];
        let runs_one: bool =
            self.function.is_some() || self.arguments.is_some() || all[0].len() < 2;
        let compile = |at: usize| match runs_one {
            true => Program::compile_within(before, self.function.as_deref(), &self.limits),
            false => Program::compile_among(before, &all[0], at, &self.limits),
        };
        let mut entered: FxHashSet<String> = FxHashSet::default();
        let mut unknown: Vec<(String, Error)> = Vec::new();
        let mut inputs: usize = 0;
        for at in 0..if runs_one { 1 } else { all[0].len() } {
            let first: Program = match compile(at) {
                Ok(program) => program,
                Err(error) => return Verdict::NotValidated(error),
            };
            let twin: Option<usize> = match (&*all[0], &*all[1]) {
                ([_], [_]) => Some(0),
                (_, others) => others.binary_search_by_key(&first.name(), |other| other.0).ok(),
            };
            let finding: Finding =
                match twin.map(|at| Program::compile_among(after, &all[1], at, &self.limits)) {
                    Some(Ok(second)) => self.compare_functions(&first, &second, &mut entered),
                    Some(Err(error)) => Finding::Unknown(error),
                    None => Finding::Unknown(Error::new("the second program has no such function")),
                };
            match finding {
                Finding::Same(count) => inputs += count,
                Finding::Differs(difference) => return Verdict::Differs(difference.into()),
                Finding::Unknown(error) => unknown.push((first.name().to_owned(), error)),
            }
        }
        match unknown.into_iter().find(|(name, _)| !entered.contains(name)) {
            Some((name, error)) => Verdict::NotValidated(error.context(format_args!("`{name}`"))),
            None => Verdict::Same { inputs },
        }
    }

    fn compare_functions(
        &self,
        first: &Program,
        second: &Program,
        entered: &mut FxHashSet<String>,
    ) -> Finding {
        let (mut compared, mut called): (usize, Vec<String>) = (0, Vec::new());
        let (mut discarded, mut unknown): (Option<Error>, Option<Error>) = (None, None);
        let tries: usize = self.arguments.as_ref().map_or(self.inputs.saturating_mul(4), |_| 1);
        let mut dead_ends: usize = 0;
        for seed in (0..tries as u64).map(|turn| self.seed.wrapping_add(turn)) {
            if compared >= self.inputs || dead_ends >= MOST_DEAD_ENDS + compared {
                break;
            }
            let (args, expected): (Vec<Argument>, Outcome) = match self.baseline(first, seed) {
                Ok(ran) => ran,
                Err((kind, error)) => {
                    use FailureKind::{MemoryLimit, StepLimit, Unsupported};
                    dead_ends +=
                        usize::from(matches!(kind, Some(StepLimit | MemoryLimit | Unsupported)));
                    let reason: &mut Option<Error> =
                        if kind == Some(Unsupported) { &mut unknown } else { &mut discarded };
                    reason.get_or_insert(error);
                    continue;
                }
            };
            match self.difference(first, &expected, second, &args) {
                Ok(None) => compared += 1,
                Ok(Some(message)) => {
                    let mut case: Case = Case::new(first.name(), args);
                    (case.after, case.result) = (Some(expected.after), expected.result);
                    return Finding::Differs(Difference { message, case });
                }
                Err(error) => {
                    (unknown, dead_ends) = (Some(error), dead_ends + 1);
                    continue;
                }
            }
            called.extend(expected.entered);
        }
        match unknown {
            Some(error) => Finding::Unknown(error),
            None if compared == 0 => {
                let reason: Error = discarded.unwrap_or_else(|| Error::new("none was asked for"));
                Finding::Unknown(reason.context("no input was usable"))
            }
            None => {
                entered.extend(called);
                Finding::Same(compared)
            }
        }
    }

    /// An input with what the first program does on it, or why it is of no use.
    fn baseline(
        &self,
        first: &Program,
        seed: u64,
    ) -> Result<(Vec<Argument>, Outcome), (Option<FailureKind>, Error)> {
        let random = || first.random_arguments(seed, &self.limits).map_err(|error| (None, error));
        let arguments: Vec<Argument> = self.arguments.clone().map_or_else(random, Ok)?;
        let ran: Result<Outcome, Failure> = first.run(&arguments, &self.limits);
        let mut outcome: Outcome = ran.map_err(|failure| (Some(failure.kind()), failure.into()))?;
        outcome.undefined.take().map_or(Ok((arguments, outcome)), |error| Err((None, error)))
    }

    /// How the second program's run differs; an error if it could not be completed.
    fn difference(
        &self,
        first: &Program,
        expected: &Outcome,
        second: &Program,
        arguments: &[Argument],
    ) -> Result<Option<String>> {
        let limits: Limits = Limits::new()
            .with_max_steps(self.limits.max_steps.saturating_mul(HEADROOM))
            .with_max_memory(self.limits.max_memory.saturating_mul(HEADROOM));
        let found: Outcome = match second.run(arguments, &limits) {
            Ok(outcome) => outcome,
            Err(failure) => {
                let runs_away: bool = expected.steps < limits.max_steps / RUNAWAY;
                return match failure.kind() {
                    FailureKind::StepLimit if !runs_away => Err(failure.into()),
                    FailureKind::Unsupported | FailureKind::MemoryLimit => Err(failure.into()),
                    _ => Ok(Some(format!("the run fails: {failure}"))),
                };
            }
        };
        let names = first.function().params.iter().map(|param| &*param.name);
        let mut tensors = names.zip(expected.after.iter().zip(&found.after));
        let in_tensor: Option<String> =
            tensors.find_map(|(name, (a, b))| a.difference(b, name, self.tolerance));
        Ok(in_tensor.or_else(|| match (&expected.result, &found.result) {
            (Some(a), Some(b)) => a.difference(b, "the result", self.tolerance),
            (Some(a), None) => Some(format!("there is no result, not {a}")),
            (None, Some(b)) => Some(format!("the result is {b}, not none")),
            (None, None) => None,
        }))
    }

    /// Runs `passes` on `root`, and compares the program before and after each. The first pass that
    /// changes a result is the last to run.
    pub fn run_passes(&self, passes: &PassManager, root: &mut Value) -> Result<Vec<ValidatedPass>> {
        let mut watch: Watch<'_> = Watch { validator: self, last: root.clone(), done: Vec::new() };
        let ended: Result<Vec<PassRun>> = passes.run_observed(root, &mut watch);
        match watch.done.last() {
            Some(ValidatedPass { verdict: Some(Verdict::Differs(_)), .. }) => Ok(watch.done),
            _ => ended.map(|_| watch.done),
        }
    }
}

impl Default for Validator {
    fn default() -> Validator {
        Validator::new()
    }
}

struct Watch<'a> {
    validator: &'a Validator,
    last: Value,
    done: Vec<ValidatedPass>,
}

impl PassObserver for Watch<'_> {
    fn after(&mut self, run: &PassRun, root: &Value) -> Result<()> {
        // A wrong pass may also be wrong about whether it changed anything.
        let before: Value = std::mem::replace(&mut self.last, root.clone());
        let verdict: Option<Verdict> =
            (!before.same_as(root)).then(|| self.validator.compare(&before, root));
        let differs: bool = matches!(verdict, Some(Verdict::Differs(_)));
        self.done.push(ValidatedPass { name: run.name.clone(), before, verdict });
        if differs { Err(Error::new("a result changed")) } else { Ok(()) }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Verdict::Same { inputs: 1 } => write!(f, "the same results on 1 input"),
            Verdict::Same { inputs } => write!(f, "the same results on {inputs} inputs"),
            Verdict::Differs(difference) => difference.fmt(f),
            Verdict::NotValidated(reason) => write!(f, "not validated: {reason}"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in `{}`, {}", self.case.function.as_deref().unwrap_or("main"), self.message)
    }
}
