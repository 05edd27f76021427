use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn parse(text: &str) -> Result<Tree, SyntaxError> {
    super::parse(text, Dialect::Traffic)
}

fn data(text: &str) -> Data {
    match parse(text).map(|tree| tree.statement) {
        Ok(Statement::Data(data)) => *data,
        other => panic!("{text}: {other:?}"),
    }
}

fn outline(text: &str) -> Option<Vec<u8>> {
    let mut outline = Outline::default();
    outline.read(text.as_bytes()).ok().map(|()| outline.key)
}

const VALID: &[&str] = &[
    "SELECT JSON DISTINCT a, b AS c, count(*), cast(a AS text), ttl(m['k']), u.f FROM k.t",
    "SELECT json, distinct FROM t",
    "SELECT JSON DISTINCT * FROM t",
    "SELECT json AS j, (int) ? , -a * 2 % 3, s[..'m'], s['a'..], {a: b}, (a, b), k.f() FROM t",
    "SELECT * FROM t WHERE (a, b) IN ? AND token(a, b) >= token(?, :b) AND expr(i, 'x')",
    "SELECT * FROM t WHERE a = ('x') AND (b, c) > (1, 2) AND m CONTAINS KEY 1 AND n LIKE 'a%'",
    "SELECT * FROM t WHERE a = ('x') GROUP BY a, floor(t, 1h) ORDER BY b DESC, c ASC",
    "SELECT * FROM t WHERE a BETWEEN 1 AND 2 AND b IS NOT NULL AND c NOT IN (1) LIMIT :n",
    "SELECT * FROM t ORDER BY v ANN OF [1.5] PER PARTITION LIMIT ? LIMIT 2 ALLOW FILTERING",
    "SELECT * FROM t ALLOW FILTERING BYPASS CACHE USING TIMEOUT 500ms",
    "SELECT * FROM MUTATION_FRAGMENTS(k.t) WHERE a = 1",
    "INSERT INTO t (a, b, c) VALUES ({f: {1: (2, null)}}, (frozen<map<int, text>>) ?, now() - 1d)",
    "INSERT INTO t JSON ? DEFAULT UNSET IF NOT EXISTS USING TTL ? AND TIMESTAMP 1",
    "UPDATE t USING TTL 1 SET a = a -1, b = ? + b, c -= {1}, d[0] = 1, e.f = 2 WHERE k = 1 IF EXISTS",
    "UPDATE t SET a = 1 WHERE k = 1 IF exists = 1 AND m['k'] IN ? AND u.f != null",
    "DELETE a, m['k'], u.f FROM t USING TIMESTAMP 1 WHERE k IN () IF EXISTS",
    "BEGIN BATCH USING TIMESTAMP 1 DELETE FROM t WHERE k = 1 IF EXISTS INSERT INTO t JSON '{}'; APPLY BATCH;;",
    "USE \"Blog\"",
];

#[test]
fn the_whole_grammar_parses() {
    for text in VALID {
        assert_eq!(parse(text).err(), None, "{text}");
    }
}

#[test]
fn what_is_not_one_statement_is_an_error() {
    let texts = [
        "",
        "SELEC * FROM t",
        "SELECT * FROM t WHERE",
        "SELECT * FROM t WHERE a = 1 OR b = 2",
        "SELECT * FROM t WHERE a = b",
        "SELECT * FROM t; TRUNCATE t",
        "SELECT * FROM t -- no line break",
        "CREATE TYPE t (a int); DROP TABLE t",
        "BEGIN BATCH SELECT * FROM t APPLY BATCH",
    ];
    for text in texts {
        assert!(parse(text).is_err(), "{text}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    for opening in [
        "SELECT * FROM t WHERE ",
        "SELECT * FROM t WHERE a = ",
        "SELECT ",
    ] {
        for bracket in ["(", "[", "{", "f(", "a["] {
            assert!(parse(&format!("{opening}{}", bracket.repeat(100_000))).is_err());
        }
    }
}

#[test]
fn markers_and_literals_are_numbered_through_the_whole_text() {
    let select = data("SELECT f(?, 1) FROM t WHERE a = {'k': :v} AND b = 'x' LIMIT ?");
    assert_eq!(
        select.relations[1].operand,
        Operand::One(Term::Literal(LiteralKind::String, 2))
    );
    assert_eq!(select.limit, Some(Term::Marker(2)));
}

#[test]
fn assignments_tell_growth_from_replacement() {
    let update =
        data("UPDATE t SET a = ?, b = b + ?, c = ? + c, d += ?, e = e - ?, f = f -1 WHERE k = ?");
    let actions: Vec<_> = update.changes.iter().map(|change| change.action).collect();
    use Action::{Add, Set, Subtract};
    assert_eq!(actions, [Set, Add, Add, Add, Subtract, Subtract]);
}

#[test]
fn only_compared_and_stored_values_count_as_inline() {
    assert!(!data("SELECT m['k'] FROM t WHERE a = ? AND b = true LIMIT 10").inline);
    assert!(!data("UPDATE t USING TTL 60 SET n = n + 1, a = null, s = {} WHERE k = ?").inline);
    assert!(data("SELECT * FROM t WHERE a IN (?, 'x')").inline);
    assert!(data("UPDATE t SET s = s + {'x'} WHERE k = ?").inline);
}

#[test]
fn commands_are_known_by_their_effect() {
    let cases = [
        ("CREATE CUSTOM INDEX ON t (a) USING 'sai'", Effect::Harmless),
        ("ALTER TABLE IF EXISTS t ADD a int", Effect::Harmless),
        ("DESC TABLES", Effect::Harmless),
        ("ALTER TABLE t DROP a", Effect::Destroys),
        ("DROP INDEX k.i", Effect::Destroys),
        ("DROP SCHEMA k", Effect::Destroys),
        ("ALTER TABLE t ALTER a DROP MASKED", Effect::Administers),
        ("CREATE ROLE r WITH PASSWORD = 'DROP'", Effect::Administers),
        (
            "CREATE FUNCTION f(language int) RETURNS int LANGUAGE JavaScript AS $$1$$",
            Effect::Scripts,
        ),
    ];
    for (text, effect) in cases {
        let statement = parse(text).unwrap().statement;
        assert!(
            matches!(statement, Statement::Command(it) if it.effect == effect),
            "{text}"
        );
    }
}

#[test]
fn values_and_comments_are_no_part_of_an_outline() {
    let first = outline("/* trace 1 */ SELECT * FROM t WHERE a = 'x' AND b = 1");
    assert_eq!(
        first,
        outline("/* trace 22 */ SELECT * FROM t WHERE a = $$y'$$ AND b = -20")
    );
    assert_ne!(
        first,
        outline("/* trace 1 */ SELECT * FROM t WHERE a = 'x' AND c = 1")
    );
}

/// A valid statement with a few troublesome pieces put in.
fn mutated() -> impl Strategy<Value = String> {
    let pieces = [
        "'", "\"", "$$", "/*", "*/", "--", "\n", " ", "1", "-", ".", "(", ")", "?", "é",
    ];
    let edit = (
        any::<prop::sample::Index>(),
        prop::sample::select(pieces.to_vec()),
    );
    (
        prop::sample::select(VALID),
        prop::collection::vec(edit, 0..4),
    )
        .prop_map(|(text, edits)| {
            edits
                .into_iter()
                .fold(text.to_owned(), |mut text, (place, piece)| {
                    text.insert_str(text.floor_char_boundary(place.index(text.len())), piece);
                    text
                })
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn texts_with_one_outline_have_one_tree(texts in prop::collection::vec(mutated(), 40)) {
        let mut trees = std::collections::HashMap::new();
        for text in texts {
            let tree = parse(&text).ok();
            match outline(&text) {
                Some(key) => assert_eq!(*trees.entry(key).or_insert(tree.clone()), tree, "{text}"),
                None => assert_eq!(tree, None, "{text}"),
            }
        }
    }

    #[test]
    fn any_name_reads_back_once_quoted(name in "\\PC{1,8}|[a-zP][a-z0-9]{0,5}|from|true|nan") {
        assert_eq!(data(&format!("SELECT * FROM {}", quote_name(&name))).table.name, name);
    }
}
