//! The markers that git leaves in a file which it could not merge.

/// A file as each side of a merge has it.
#[derive(Debug, PartialEq, Eq)]
pub struct Sides {
    /// Only git's `diff3` styles show the base.
    pub base: Option<String>,
    pub ours: String,
    pub theirs: String,
}

pub fn is_marker(line: &str) -> bool {
    ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark))
}

/// Whether a line opens a conflict.
pub fn has_conflict(bytes: &[u8]) -> bool {
    bytes.starts_with(b"<<<<<<<") || memchr::memmem::find(bytes, b"\n<<<<<<<").is_some()
}

pub fn sides(marked: &str) -> Sides {
    let (mut base, mut ours, mut theirs) = (String::new(), String::new(), String::new());
    let (mut marker, mut has_base) = ('>', false);
    for line in marked.split_inclusive('\n') {
        if is_marker(line) {
            marker = line.chars().next().unwrap_or(marker);
            has_base |= marker == '|';
            continue;
        }
        for (side, own) in [(&mut ours, '<'), (&mut base, '|'), (&mut theirs, '=')] {
            if marker == own || marker == '>' {
                side.push_str(line);
            }
        }
    }
    Sides { base: has_base.then_some(base), ours, theirs }
}
