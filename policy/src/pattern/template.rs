//! Text with holes in it: `CUS#<string>`.

use crate::{Mistake, Type, Types};

/// Fixed text, numbers and UUIDs in runs, with any text between one run and the next.
#[derive(Debug, PartialEq)]
pub(crate) struct Template {
    runs: Vec<Vec<Piece>>,
}

#[derive(Debug, PartialEq)]
enum Piece {
    Text(String),
    Number,
    Uuid,
}

impl Template {
    pub fn parse(mut text: &str) -> Result<Self, Mistake> {
        let (mut runs, mut run) = (Vec::new(), Vec::new());
        while let Some((before, name, after)) = next_hole(text) {
            run.extend((!before.is_empty()).then(|| Piece::Text(before.to_owned())));
            match parse_types(name)? {
                types if types == Types::of(Type::Number) => run.push(Piece::Number),
                types if types == Types::of(Type::Uuid) => run.push(Piece::Uuid),
                types if types.has(Type::String) => runs.push(std::mem::take(&mut run)),
                _ => {
                    let message = "a hole inside text is <string>, <number> or <uuid>";
                    return Err(Mistake::new(message).near(name));
                }
            }
            text = after;
        }
        run.extend((!text.is_empty()).then(|| Piece::Text(text.to_owned())));
        runs.push(run);
        Ok(Self { runs })
    }

    /// Each run takes its leftmost place, so there is no backtracking for a client to exploit.
    pub fn matches(&self, text: &[u8]) -> bool {
        let Some((last, earlier)) = self.runs.split_last() else {
            return false;
        };
        let Some((first, middle)) = earlier.split_first() else {
            return strip(last, text).is_some_and(<[u8]>::is_empty);
        };
        let rest = strip(first, text).and_then(|rest| {
            middle.iter().try_fold(rest, |rest, run| {
                (0..=rest.len()).find_map(|start| strip(run, &rest[start..]))
            })
        });
        rest.is_some_and(|rest| {
            let ends_text = |start| strip(last, &rest[start..]).is_some_and(<[u8]>::is_empty);
            (0..=rest.len()).rev().any(ends_text)
        })
    }

    pub fn has_holes(&self) -> bool {
        !matches!(&self.runs[..], [run] if matches!(run[..], [] | [Piece::Text(_)]))
    }

    /// The text that every match starts with.
    pub fn prefix(&self) -> &[u8] {
        match self.runs.first().and_then(|run| run.first()) {
            Some(Piece::Text(text)) => text.as_bytes(),
            _ => &[],
        }
    }

    /// How much it pins down: a byte of text or a typed hole counts one.
    pub fn weight(&self) -> usize {
        let weigh = |piece: &Piece| {
            if let Piece::Text(text) = piece {
                text.len()
            } else {
                1
            }
        };
        self.runs.iter().flatten().map(weigh).sum()
    }
}

/// Splits at the first `<word>` or `<word|word>`. Any other `<` is plain text.
pub(super) fn next_hole(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('<').find_map(|(at, _)| {
        let (name, after) = text[at + 1..].split_once('>')?;
        let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
        name.split('|')
            .map(str::trim)
            .all(is_word)
            .then_some((&text[..at], name, after))
    })
}

pub(super) fn parse_types(union: &str) -> Result<Types, Mistake> {
    Types::parse(union)
        .map_err(|name| Mistake::unknown("type", name, Types::named().map(|(name, _)| name)))
}

/// What is left of `text` after `run`, if it starts with it.
fn strip<'a>(run: &[Piece], text: &'a [u8]) -> Option<&'a [u8]> {
    run.iter().try_fold(text, |text, piece| match piece {
        Piece::Text(fixed) => text.strip_prefix(fixed.as_bytes()),
        Piece::Number => {
            let whole = strip_digits(text.strip_prefix(b"-").unwrap_or(text))?;
            Some(
                whole
                    .strip_prefix(b".")
                    .and_then(strip_digits)
                    .unwrap_or(whole),
            )
        }
        Piece::Uuid => {
            let (uuid, rest) = text.split_at_checked(36)?;
            let fits = |(at, byte): (usize, &u8)| match at {
                8 | 13 | 18 | 23 => *byte == b'-',
                _ => byte.is_ascii_hexdigit(),
            };
            uuid.iter().enumerate().all(fits).then_some(rest)
        }
    })
}

fn strip_digits(text: &[u8]) -> Option<&[u8]> {
    // The cap keeps a search through a long run of digits linear.
    const MOST_DIGITS: usize = 64;
    let digits = text
        .iter()
        .take(MOST_DIGITS)
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    (digits > 0).then(|| &text[digits..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_take_their_own_kind_of_text() {
        for (template, text, expected) in [
            ("PROFILE", "PROFILE", true),
            ("PROFILE", "PROFILES", false),
            ("a < b", "a < b", true),
            ("CUS#<string>", "CUS#7", true),
            ("CUS#<string>", "ORD#7", false),
            ("T#<string>#U#<string>", "T#a#b#U#c", true),
            ("T#<string>#U#<string>", "T#a", false),
            ("<string>#END", "a#END#END", true),
            ("v<number>", "v-1.5", true),
            ("v<number>", "v1x", false),
            ("U#<uuid>", "U#123e4567-e89b-12d3-a456-426614174000", true),
            ("U#<uuid>", "U#123e4567", false),
        ] {
            let matches = Template::parse(template).unwrap().matches(text.as_bytes());
            assert_eq!(matches, expected, "{template} on {text}");
        }
    }
}
