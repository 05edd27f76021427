//! Names with `*` in them, as resources and field paths have in a map.

/// Whether `text` is one of the names that `glob` stands for.
///
/// `*` is any run of bytes, dots included, and `\` makes the next byte plain. A glob also
/// matches itself, because recorded shapes hold globs.
#[inline]
pub fn matches(glob: &str, text: &[u8]) -> bool {
    let glob = glob.as_bytes();
    if glob == text {
        return true;
    }
    let (mut in_glob, mut in_text) = (0, 0);
    let mut last_star = None;
    while let Some(byte) = text.get(in_text) {
        let escaped = usize::from(matches!(glob[in_glob..], [b'\\', _, ..]));
        match glob.get(in_glob + escaped) {
            Some(b'*') if escaped == 0 => {
                in_glob += 1;
                last_star = Some((in_glob, in_text));
            }
            Some(wanted) if wanted == byte => {
                (in_glob, in_text) = (in_glob + escaped + 1, in_text + 1)
            }
            _ => {
                let Some((after_star, taken)) = last_star else {
                    return false;
                };
                (in_glob, in_text) = (after_star, taken + 1);
                last_star = Some((in_glob, in_text));
            }
        }
    }
    glob[in_glob..].iter().all(|&byte| byte == b'*')
}

pub fn is_plain(glob: &str) -> bool {
    !glob.contains(['*', '\\'])
}

/// The glob that matches `name` alone.
pub fn escape(name: &str) -> String {
    name.replace('\\', r"\\").replace('*', r"\*")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_any_run_unless_escaped() {
        assert!(matches("tenant_*.orders", b"tenant_7.orders"));
        assert!(matches("*a*b", b"aab"));
        assert!(matches("prefs.*", b"prefs."));
        assert!(!matches("tenant_*.orders", b"tenant_7.orders2"));
        assert!(matches(&escape(r"a*\"), br"a*\"));
        assert!(!matches(&escape("a*"), b"ab"));
    }
}
