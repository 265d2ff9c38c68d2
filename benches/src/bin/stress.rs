//! `stress [COUNT [FIRST_SEED]]`: validates every pass on generated programs, and shows each fault
//! reduced.
#![forbid(unsafe_code)]

use std::error::Error;
use std::process::ExitCode;

use ir_bench::stress::Tally;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MOST_FAULTS: usize = 20;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let argument =
        |at: usize, usual: u64| std::env::args().nth(at).map_or(Ok(usual), |it| it.parse());
    let (count, first): (u64, u64) = (argument(1, 100_000)?, argument(2, 0)?);
    let mut tally: Tally = Tally::default();
    for seed in first..first.saturating_add(count) {
        let shown: usize = tally.faults.len();
        tally.try_seed(seed).map_err(|error| error.context(format_args!("seed {seed}")))?;
        tally.faults[shown..].iter().for_each(|fault| println!("{fault}"));
        if tally.faults.len() >= MOST_FAULTS {
            break;
        }
        if tally.programs.is_multiple_of(10_000) {
            eprintln!("{} programs, {} faults", tally.programs, tally.faults.len());
        }
    }
    let Tally { programs, not_validated, runs, validated, faults } = tally;
    println!("{programs} programs ({not_validated} not fully validated), {runs} pairs of runs");
    validated.iter().for_each(|(pass, count)| println!("{count:>8} validated changes by {pass}"));
    println!("{} faults", faults.len());
    Ok(if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
