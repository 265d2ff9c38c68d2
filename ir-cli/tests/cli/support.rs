//! Runs the binary in a scratch folder that holds the samples.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const IRKIT: &str = env!("CARGO_BIN_EXE_irkit");

/// How a command ended.
#[derive(Debug)]
pub(crate) struct Ran {
    /// The exit code, or -1 after a signal.
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    /// The output of a command that must have succeeded without a message.
    #[track_caller]
    pub(crate) fn output(self) -> String {
        assert_eq!((self.code, &*self.stderr), (0, ""), "{}", self.stdout);
        self.stdout
    }
}

/// A scratch folder with a copy of `samples/`.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/samples");
        for sample in std::fs::read_dir(samples).unwrap().map(Result::unwrap) {
            std::fs::copy(sample.path(), folder.0.path().join(sample.file_name())).unwrap();
        }
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn irkit(&self, arguments: &[&str]) -> Ran {
        self.irkit_with_input(arguments, "")
    }

    pub(crate) fn irkit_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        self.run(Command::new(IRKIT).args(arguments), input.as_ref())
    }

    /// Runs a shell script that finds `irkit` on its path.
    pub(crate) fn shell(&self, script: &str) -> Ran {
        let binaries = Path::new(IRKIT).parent().unwrap().display();
        let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
        self.run(Command::new("sh").args(["-c", script]).env("PATH", path), b"")
    }

    fn run(&self, command: &mut Command, input: &[u8]) -> Ran {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.current_dir(self.0.path()).spawn().unwrap();
        // A command that fails early does not read its input.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        Ran {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// Runs one command on the samples.
pub(crate) fn irkit(arguments: &[&str]) -> Ran {
    Folder::new().irkit(arguments)
}
