//! Runs the system's C compiler.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use ir_core::{Error, Result, bail, ensure};
use tempfile::TempDir;

/// The flags of every library. gcc's generic tuning makes faster kernels than that for the processor.
const COMMON: &[&str] = &[
    "-std=gnu11",
    "-shared",
    "-fPIC",
    "-pipe",
    "-w",
    "-fvisibility=hidden",
    "-fno-math-errno",
    // Nothing is optimized at link time, and loading the plugin takes a twentieth of a small build.
    "-fno-use-linker-plugin",
    // The linker then has one shared library less to read, and the result needs one less.
    #[cfg(target_os = "linux")]
    "-static-libgcc",
    #[cfg(target_arch = "x86_64")]
    "-march=native",
    #[cfg(target_arch = "x86_64")]
    "-mtune=generic",
    #[cfg(target_arch = "aarch64")]
    "-mcpu=native",
];

pub(crate) const FAST: &[&str] = &["-O3", "-ffp-contract=fast"];
pub(crate) const EXACT: &[&str] = &["-O3", "-ffp-contract=off"];

/// This lets more loops become vectors. But with it, gcc 12 takes a cast to an integer and back for
/// `trunc`, which keeps the sign of a zero.
pub(crate) const WITHOUT_TRAPS: &str = "-fno-trapping-math";

/// Checked code computes sizes before it checks them, and relies on the last two flags: an overflow
/// wraps around, and a frame cannot reach past the stack's guard page.
pub(crate) const CHECKED: &[&str] =
    &["-O2", "-ffp-contract=off", "-fno-strict-aliasing", "-fwrapv", "-fstack-clash-protection"];

/// A shared library, in a folder that is removed with this.
pub(crate) struct Built {
    pub path: PathBuf,
    _folder: TempDir,
}

/// The bytes of this machine's widest vectors.
pub(crate) fn vector_bytes() -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512dq") {
            return 64;
        } else if is_x86_feature_detected!("avx2") {
            return 32;
        }
    }
    16
}

/// The words of `CC`, or else `cc`.
fn compiler() -> Result<Vec<String>> {
    let text = std::env::var_os("CC").unwrap_or_default();
    match text.to_str().and_then(shlex::split) {
        Some(words) if words.is_empty() => Ok(vec!["cc".to_owned()]),
        Some(words) => Ok(words),
        None => bail!("CC is not a command: {text:?}"),
    }
}

pub(crate) fn build(source: &str, flags: &[&str]) -> Result<Built> {
    const MOST_LINES: usize = 20;
    let words = compiler()?;
    let name = words[0].escape_debug();
    let cannot_write = |error| Error::new(format_args!("cannot write a temporary file: {error}"));
    let folder = tempfile::Builder::new().prefix("irkit-").tempdir().map_err(cannot_write)?;
    let (file, path) = (folder.path().join("program.c"), folder.path().join("program.so"));
    std::fs::write(&file, source).map_err(cannot_write)?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args(COMMON).args(flags).arg(&file).arg("-o").arg(&path);
    let output = command.args(["-lm", "-pthread"]).stdin(Stdio::null()).output().map_err(|error| {
        Error::new(format_args!("cannot run the C compiler `{name}`: {error}; install gcc or clang, or name one in CC"))
    })?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let said: String = said
            .lines()
            .take(MOST_LINES)
            .map(|line| format!("\n  {}", ir_core::text::visible(line)))
            .collect();
        bail!("the C compiler `{name}` failed, with {}{said}", output.status);
    }
    ensure!(
        path.metadata().is_ok_and(|it| it.len() > 0),
        "the C compiler `{name}` wrote no library"
    );
    Ok(Built { path, _folder: folder })
}
