//! The twin of the C++ benchmark in `peer/`, whose README defines the workloads and the output.

mod closed;
mod workloads;

use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use ir_core::{Error, Result};

use crate::timing::Measured;

type Workload = (&'static str, fn(&str) -> Result<Measured>);

/// Names the one workload that a child process is to run.
const CHILD: &str = "IR_BENCH_WORKLOAD";
const CLOSED_ENUM: &str = "--closed-enum";

/// Runs each workload on each file of the command line, every one in a process of its own.
pub fn main() -> ExitCode {
    let mut files: Vec<String> = std::env::args().skip(1).collect();
    let flag: Option<String> =
        files.first().is_some_and(|first| first == CLOSED_ENUM).then(|| files.remove(0));
    let all: &[Workload] = if flag.is_some() { closed::WORKLOADS } else { workloads::WORKLOADS };
    let child: Option<String> = std::env::var(CHILD).ok();
    let wanted: Option<String> = child.clone().or_else(|| std::env::var("PEER_WORKLOADS").ok());
    let is_wanted = |(name, _): &&Workload| {
        wanted.as_ref().is_none_or(|list| list.split(',').any(|one| one == *name))
    };
    let chosen: Vec<&Workload> = all.iter().filter(is_wanted).collect();
    if chosen.is_empty() || files.first().is_none_or(|first| first == "-h" || first == "--help") {
        eprintln!(
            "usage: ir-bench [{CLOSED_ENUM}] FILE.json...    (PEER_WORKLOADS must name a workload)"
        );
        return ExitCode::from(2);
    }
    let mut passed: bool = true;
    for (file, workload) in
        files.iter().flat_map(|file| chosen.iter().map(move |workload| (file, workload)))
    {
        passed &= if child.is_some() {
            run(file, workload)
        } else {
            run_isolated(flag.as_deref(), file, workload.0)
        };
    }
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn print(file: &str, workload: &str, fields: &Result<String>) -> bool {
    let name: serde_json::Value =
        Path::new(file).file_name().unwrap_or_default().to_string_lossy().into();
    let failure =
        |error: &Error| format!("\"error\":{}", serde_json::Value::from(error.to_string()));
    let text: String = fields.as_ref().map_or_else(failure, String::clone);
    println!("{{\"file\":{name},\"workload\":\"{workload}\",{text}}}");
    fields.is_ok()
}

fn run(file: &str, (name, workload): &Workload) -> bool {
    let fields: Result<String> = std::fs::read_to_string(file).map_err(Error::new).and_then(|text| {
        let Measured { nanos, check, bytes } = workload(&text)?;
        let (least, median, runs): (i64, i64, usize) = (nanos[0], nanos[nanos.len() / 2], nanos.len());
        // Inside a string the quotes would be escaped, and no node has a field of this name.
        let nodes: usize = text.matches("\"type\":").count();
        let bytes: String = bytes.map(|bytes| format!(",\"bytes\":{bytes}")).unwrap_or_default();
        Ok(format!(
            "\"ns_min\":{least},\"ns_median\":{median},\"nodes\":{nodes},\"check\":{check},\"runs\":{runs}{bytes}"
        ))
    });
    print(file, name, &fields)
}

fn run_isolated(flag: Option<&str>, file: &str, workload: &str) -> bool {
    let status: std::io::Result<ExitStatus> = std::env::current_exe()
        .and_then(|this| Command::new(this).args(flag).arg(file).env(CHILD, workload).status());
    match status {
        Ok(status) if matches!(status.code(), Some(0 | 1)) => status.success(),
        Ok(status) => print(file, workload, &Err(Error::new(status))),
        Err(error) => print(file, workload, &Err(Error::new(error))),
    }
}
