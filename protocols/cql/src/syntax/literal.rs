//! Recognises the literals that have no quotes. As on the server, the longest match wins.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralKind {
    String,
    Integer,
    Float,
    Boolean,
    Uuid,
    Blob,
    Duration,
}

type Match = Option<(LiteralKind, usize)>;

/// The literal at the start of a text that starts with a digit or a minus.
pub fn numeric(text: &[u8]) -> Match {
    let sign = usize::from(text[0] == b'-');
    let unsigned = &text[sign..];
    let whole = digits(unsigned);
    let (kind, length) = match unsigned[whole..] {
        _ if whole == 0 => named_number(unsigned).or_else(|| iso_duration(unsigned))?,
        [b'x' | b'X', ..] if text[..=sign + whole].eq_ignore_ascii_case(b"0x") => {
            let hex = text[2..].iter().take_while(|byte| byte.is_ascii_hexdigit());
            (LiteralKind::Blob, 2 + hex.count())
        }
        _ => uuid(text)
            .or_else(|| duration(unsigned))
            .unwrap_or_else(|| number(unsigned, whole)),
    };
    Some((kind, sign + length))
}

/// The literal at the start of a text whose first `word` bytes could also be a name.
#[inline]
pub fn wordlike(text: &[u8], word: usize) -> Match {
    if word == 8 && text.get(8) == Some(&b'-') && uuid(text).is_some() {
        return uuid(text);
    }
    let found = match text[0] {
        b'P' => iso_duration(text),
        b't' | b'T' => keyword(text, b"true", LiteralKind::Boolean),
        b'f' | b'F' => keyword(text, b"false", LiteralKind::Boolean),
        b'n' | b'N' | b'i' | b'I' => named_number(text),
        _ => None,
    };
    found.filter(|&(_, length)| length >= word)
}

fn keyword(text: &[u8], word: &[u8], kind: LiteralKind) -> Match {
    text.get(..word.len())?
        .eq_ignore_ascii_case(word)
        .then_some((kind, word.len()))
}

fn named_number(text: &[u8]) -> Match {
    keyword(text, b"nan", LiteralKind::Float)
        .or_else(|| keyword(text, b"infinity", LiteralKind::Float))
}

fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// An integer or a float, whose first `whole` bytes are digits.
fn number(text: &[u8], whole: usize) -> (LiteralKind, usize) {
    let mut length = match &text[whole..] {
        [b'.', b'.', b'.', ..] => return (LiteralKind::Float, whole + 1),
        [b'.', b'.', ..] => return (LiteralKind::Integer, whole),
        [b'.', fraction @ ..] => whole + 1 + digits(fraction),
        _ => whole,
    };
    if let [b'e' | b'E', exponent @ ..] = &text[length..] {
        let sign = usize::from(matches!(exponent, [b'+' | b'-', ..]));
        match digits(&exponent[sign..]) {
            0 => {}
            count => length += 1 + sign + count,
        }
    }
    let kind = if length == whole {
        LiteralKind::Integer
    } else {
        LiteralKind::Float
    };
    (kind, length)
}

fn uuid(text: &[u8]) -> Match {
    const FORM: &[u8] = b"########-####-####-####-############";
    fits(text, FORM, u8::is_ascii_hexdigit).then_some((LiteralKind::Uuid, FORM.len()))
}

/// Whether the text starts like `form`, in which `#` stands for any digit.
fn fits(text: &[u8], form: &[u8], is_digit: impl Fn(&u8) -> bool) -> bool {
    let same = |(byte, wanted): (&u8, &u8)| match wanted {
        b'#' => is_digit(byte),
        _ => byte == wanted,
    };
    text.len() >= form.len() && text.iter().zip(form).all(same)
}

/// A duration such as `1h30m`.
fn duration(text: &[u8]) -> Match {
    let mut length = 0;
    loop {
        let amount = digits(&text[length..]);
        let lower = |offset| {
            text.get(length + amount + offset)
                .map_or(0, u8::to_ascii_lowercase)
        };
        length += match [lower(0), lower(1)] {
            _ if amount == 0 => break,
            [b'm', b'o'] | [b'm' | b'u' | b'n', b's'] => amount + 2,
            [b'y' | b'w' | b'd' | b'h' | b'm' | b's', _] => amount + 1,
            // The micro sign, in UTF-8.
            [0xC2, 0xB5] if lower(2) == b's' => amount + 3,
            _ => break,
        };
    }
    (length > 0).then_some((LiteralKind::Duration, length))
}

/// A duration in one of the forms of ISO 8601, which are upper case only.
fn iso_duration(text: &[u8]) -> Match {
    const ALTERNATIVE: &[u8] = b"P####-##-##T##:##:##";
    if fits(text, ALTERNATIVE, u8::is_ascii_digit) {
        return Some((LiteralKind::Duration, ALTERNATIVE.len()));
    }
    let period = text.strip_prefix(b"P")?;
    let mut length = amounts(period, b"W");
    if length == 0 {
        length = amounts(period, b"YMD");
        match period[length..]
            .strip_prefix(b"T")
            .map(|time| amounts(time, b"HMS"))
        {
            None | Some(0) => {}
            Some(time) => length += 1 + time,
        }
    }
    (length > 0).then_some((LiteralKind::Duration, 1 + length))
}

/// The length of a run of numbers with some of these units, in this order.
fn amounts(text: &[u8], units: &[u8]) -> usize {
    units
        .iter()
        .fold(0, |length, unit| match digits(&text[length..]) {
            amount @ 1.. if text.get(length + amount) == Some(unit) => length + amount + 1,
            _ => length,
        })
}
