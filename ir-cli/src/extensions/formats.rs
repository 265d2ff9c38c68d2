//! The formats of TVM's other releases.

use ir_core::{Result, Value, register};
use ir_dialects::Release;
use ir_tool::{Decoded, FileFormat};

struct FilesOf(Release);

register!(name "json-0.25" as dyn FileFormat = &FilesOf(Release::Tvm25));
register!(name "json-0.26" as dyn FileFormat = &FilesOf(Release::Tvm26));
register!(name "json-0.27" as dyn FileFormat = &FilesOf(Release::Tvm27));

impl FileFormat for FilesOf {
    fn summary(&self) -> &'static str {
        match self.0 {
            Release::Tvm25 => "the JSON of TVM 0.25 or TileLang",
            Release::Tvm26 => {
                "TVM's JSON in the schema of release 0.26; what that cannot hold is refused"
            }
            _ => "TVM's JSON in the schema of release 0.27; what that cannot hold is refused",
        }
    }

    fn extension(&self) -> &'static str {
        "json"
    }

    fn recognizes(&self, text: &str) -> bool {
        Release::of(text.as_bytes()) == Some(self.0)
    }

    fn read(&self, text: &str) -> Result<Decoded> {
        Ok(self.0.read(text.as_bytes())?.into())
    }

    fn is_writable(&self) -> bool {
        self.0 != Release::Tvm25
    }

    fn write(&self, root: &Value) -> Result<Vec<String>> {
        self.0.write_in_pieces(root)
    }
}
