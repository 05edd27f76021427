use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::error::Error;
use crate::testing::seeded;

fn error_of(text: &str) -> Option<Error> {
    Document::default().parse(text.as_bytes()).err()
}

fn to_value(json: Json) -> Value {
    if json.object().is_some() {
        json.entries()
            .map(|member| (member.name(), to_value(member)))
            .collect()
    } else if json.array().is_some() {
        json.entries().map(to_value).collect()
    } else {
        json.string()
            .map_or_else(|| json.source().parse().unwrap(), Value::from)
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = "[a-c\"\\\\/\n\u{1}é😀]{0,50}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::btree_map(text, inner, 0..6).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn a_repeated_key_is_refused_at_any_depth_however_it_is_escaped() {
    assert_eq!(
        error_of(r#"{"a":1,"b":2,"a":1}"#),
        Some(Error::DuplicateKey(0))
    );
    assert_eq!(
        error_of(r#"[{"N":1,"\u004e":null}]"#),
        Some(Error::DuplicateKey(1))
    );
    assert_eq!(
        error_of(r#"{"😀":1,"\ud83d\ude00":2}"#),
        Some(Error::DuplicateKey(0))
    );
    assert_eq!(error_of(r#"{"a":{"a":1},"A":{"a":1}}"#), None);
}

#[test]
fn what_only_lenient_parsers_take_is_refused() {
    let texts = [
        "",
        "{",
        "{}{}",
        "{a:1}",
        "{'a':1}",
        "[1,]",
        "[NaN]",
        "[1.]",
        "[01]",
        "/**/{}",
        "\u{feff}{}",
    ];
    for text in texts
        .into_iter()
        .chain([r#""\x41""#, r#""\u+041""#, r#""\"#, r#""\é""#])
    {
        assert!(matches!(error_of(text), Some(Error::Json(_))), "{text}");
    }
    assert_eq!(
        Document::default().parse(b"\"\xff\"").err(),
        Some(Error::Utf8)
    );
}

#[test]
fn deep_nesting_is_refused() {
    assert_eq!(error_of(&"[".repeat(200_000)), Some(Error::TooDeep(100)));
}

#[test]
fn half_a_surrogate_pair_is_text() {
    let mut document = Document::default();
    let json = document.parse(br#""a\ud83d\u0041\ude00""#).unwrap();
    assert_eq!(json.string(), Some("a\u{fffd}A\u{fffd}"));
}

#[test]
fn a_member_is_cut_out_with_one_comma() {
    for (object, rest) in [
        (r#"{"x":[1]}"#, "{}"),
        (r#"{"x":1 ,"a":2}"#, r#"{"a":2}"#),
        (r#"{"a":{"x":1}, "\u0078":1}"#, r#"{"a":{"x":1}}"#),
        (r#" {"a":1,"x":1,"b":2}"#, r#" {"a":1,"b":2}"#),
        (r#"{"a":1}"#, r#"{"a":1}"#),
    ] {
        assert_eq!(
            without_member(object.as_bytes(), "x").unwrap(),
            rest.as_bytes()
        );
    }
}

#[test]
fn a_member_is_set_last_with_a_comma_only_after_another() {
    for (object, changed) in [
        ("{}", r#"{"x":"v"}"#),
        (" { } ", r#" { "x":"v"} "#),
        (r#"{ "x":1 }"#, r#"{ "x":"v"}"#),
        (r#"{"x":1,"a":{}}"#, r#"{"a":{},"x":"v"}"#),
        (r#"{"a":1}"#, r#"{"a":1,"x":"v"}"#),
    ] {
        assert_eq!(
            with_member(object.as_bytes(), "x", "v").unwrap(),
            changed.as_bytes()
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn reads_what_serde_json_wrote(value in any_value(), pretty: bool) {
        let text = if pretty { format!("{value:#}") } else { value.to_string() };
        prop_assert_eq!(to_value(Document::default().parse(text.as_bytes()).unwrap()), value);
    }

    #[test]
    fn damaged_text_is_refused_or_read_as_serde_json_reads_it(
        value in any_value(),
        at: prop::sample::Index,
        byte in prop::sample::select(&b"\"\\{}[],:u0 \xc3"[..]),
    ) {
        let mut text = value.to_string().into_bytes();
        *at.get_mut(&mut text) = byte;
        let mut document = Document::default();
        if let (Ok(ours), Ok(theirs)) = (document.parse(&text), serde_json::from_slice::<Value>(&text)) {
            prop_assert_eq!(to_value(ours), theirs);
        }
    }

    #[test]
    fn setting_a_member_changes_nothing_else(a in any_value(), old in any_value()) {
        let edited = with_member(json!({"a": a, "x": old}).to_string().as_bytes(), "x", "new").unwrap();
        let edited = to_value(Document::default().parse(&edited).unwrap());
        prop_assert_eq!(edited, json!({"a": a, "x": "new"}));
    }
}
