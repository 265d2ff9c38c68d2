//! Each Markdown file at the repository's root and in `docs/` is a module here, so its Rust examples
//! run as doctests: `cargo test -p ir-manual`.
#![forbid(unsafe_code)]

include!(concat!(env!("OUT_DIR"), "/pages.rs"));

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    fn root() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
    }

    fn pages_in(folder: &str, nested: bool, pages: &mut Vec<String>) {
        for entry in fs::read_dir(root().join(folder)).unwrap() {
            let name = format!("{folder}{}", entry.unwrap().file_name().to_str().unwrap());
            if name.ends_with(".md") {
                pages.push(name);
            } else if nested && root().join(&name).is_dir() {
                pages_in(&format!("{name}/"), true, pages);
            }
        }
    }

    #[test]
    fn no_page_is_left_out() {
        let mut pages = Vec::new();
        pages_in("", false, &mut pages);
        pages_in("docs/", true, &mut pages);
        pages.retain(|page| !super::PAGES.contains(&&**page));
        assert!(pages.is_empty(), "{pages:?} are not tested; touch tests/manual/build.rs");
    }

    #[test]
    fn no_example_is_ignored() {
        for page in super::PAGES {
            let text = fs::read_to_string(root().join(page)).unwrap();
            let ignored = |line: &str| line.trim().starts_with("```") && line.contains("ignore");
            assert!(!text.lines().any(ignored), "{page} has an example that is not compiled");
        }
    }

    #[test]
    fn links_lead_to_files() {
        for page in super::PAGES {
            let file = root().join(page);
            let text = fs::read_to_string(&file).unwrap();
            let prose = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2));
            for link in prose.flat_map(|part| part.split("](").skip(1)) {
                let target = link.split([')', '#']).next().unwrap();
                let exists = target.contains("://") || file.with_file_name(target).exists();
                assert!(exists, "{page} links to {target}, which does not exist");
            }
        }
    }
}
