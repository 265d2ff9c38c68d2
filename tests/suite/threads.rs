//! What may cross threads is part of the API.

use ir_core::text::{Diagnostic, Diff, Source};
use ir_core::{Finding, PassContext, Renaming};
use ir_dialects::sym::{Analyzer, ConstraintContext, Rule};
use ir_passes::generate::Generator;
use ir_passes::interpret::{Case, Failure, Outcome, Program};
use ir_passes::validate::{Validator, Verdict};
use ir_passes::{BoundsReport, PassManager, WellFormedness};

fn shareable<T: Send + Sync>() {}

const _: [fn(); 4] = [
    shareable::<(Diagnostic, Diff, Source, Finding, PassContext, Renaming)>,
    shareable::<(Analyzer, ConstraintContext, Rule)>,
    shareable::<(Generator, Case, Failure, Outcome, Program, Validator, Verdict)>,
    shareable::<(BoundsReport, PassManager, WellFormedness)>,
];
