use proptest::prelude::*;

use super::*;
use crate::error::Error;
use crate::json::Document;
use crate::testing::seeded;

fn show(expr: Expr) -> String {
    let children = || expr.children().map(show).collect::<Vec<_>>();
    match expr.term() {
        Term::Name(name) => name.to_string(),
        Term::Path => children().join("/"),
        Term::Value(value) => format!("{:?}:{}", value.kind, value.text),
        Term::Test(test) => format!("{test:?}({})", children().join(" ")),
        term => format!("{term:?}({})", children().join(" ")),
    }
}

fn expression(source: &str) -> Result<String> {
    let mut document = Document::default();
    let json = document
        .parse(br##"{"#a": "x.y", ":s": {"S": "s"}, ":n": {"N": "1"}}"##)
        .ok();
    let bindings = Bindings {
        names: json,
        values: json,
    };
    let mut tree = Tree::default();
    let root = if source.starts_with("SET") {
        tree.changes(source, Dialect::Expression, bindings)?
    } else {
        tree.condition(source, Dialect::Expression, bindings)?
    };
    Ok(show(tree.get(root)))
}

fn pinned(condition: &str) -> Result<Option<usize>> {
    let source = format!("SELECT * FROM t WHERE {condition}");
    let mut tree = Tree::default();
    let statement = tree.statement(&source, Dialect::Statement, Bindings::default())?;
    Ok(pinned_values(tree.get(statement.condition.unwrap()), "PK"))
}

#[test]
fn expressions_keep_their_precedence_and_resolve_their_placeholders() {
    for (source, parsed) in [
        (
            "a = :s or not b < :n AND c <> :n",
            "Or(Equal(a String:s) And(Not(Less(b Number:1)) NotEqual(c Number:1)))",
        ),
        (
            "#a[2].b BETWEEN :n AND :n and c in (:s,d)",
            "And(Between(x.y/2/b Number:1 Number:1) In(c String:s d))",
        ),
        ("((size(size)>:n))", "Greater(Call(Size)(size) Number:1)"),
        (
            "SET a=a-:n, b=list_append(b,:s) remove c, d ADD e :n",
            "And(Change(Set)(a Call(Arithmetic)(a Number:1)) Change(Set)(b Call(ListAppend)(b String:s)) \
             Change(Remove)(c) Change(Remove)(d) Change(Add)(e Number:1))",
        ),
    ] {
        assert_eq!(expression(source).unwrap(), parsed);
    }
}

#[test]
fn an_error_says_where_and_holds_none_of_the_text() {
    let message = expression("a = :secret").unwrap_err().to_string();
    assert_eq!(
        message,
        "expected a value from ExpressionAttributeValues at byte 4 of the expression or statement"
    );
}

#[test]
fn legacy_conditions_read_as_their_expression() {
    let mut document = Document::default();
    let legacy = br#"{"a": {"Exists": false}, "b": {"Value": {"N": "1"}},
        "c": {"ComparisonOperator": "NOT_CONTAINS", "AttributeValueList": [{"S": "s"}]}}"#;
    let mut tree = Tree::default();
    let root = legacy::conditions(&mut tree, document.parse(legacy).unwrap(), Some("OR")).unwrap();
    let modern = expression("attribute_not_exists(a) OR b = :n OR NOT contains(c, :s)");
    assert_eq!(show(tree.get(root)), modern.unwrap());
}

#[test]
fn every_form_of_statement_has_its_verb() {
    for (source, verb) in [
        (
            r#"select a.b[0], "c" from "t"."i" order by a desc;"#,
            Verb::Select,
        ),
        (
            "EXISTS(SELECT * FROM t WHERE a IS NOT MISSING)",
            Verb::Exists,
        ),
        (
            "INSERT INTO t VALUE {'a':-1.5e3,'b':<<.5>>,'c':[{},[],null]}",
            Verb::Insert,
        ),
        (
            "UPDATE t SET a=set_add(a,<<'x'>>) SET b=1 REMOVE c[1] WHERE a=1 RETURNING ALL NEW *",
            Verb::Update,
        ),
        ("FROM t WHERE a = 1 REMOVE b", Verb::Update),
        ("DELETE FROM t WHERE a = 1 AND b IS NOT NULL", Verb::Delete),
    ] {
        let statement = Tree::default().statement(source, Dialect::Statement, Bindings::default());
        assert_eq!(
            statement.map(|statement| (statement.verb, statement.table)),
            Ok((verb, "t".into())),
            "{source}"
        );
    }
}

#[test]
fn text_that_parsers_could_split_differently_is_refused() {
    for condition in [
        "PK = 'a' -- note\rOR b = 1",
        "PK = 'a' /* /* */ OR b = 1 -- */",
        "PK = 'a' /* /*/ OR b = 1 -- */",
        "PK = 'a' /* OR b = 1",
        "PK = 'a'; SELECT * FROM t",
        "PK = 'a' UNION SELECT * FROM t",
        "PK = 'a' = false",
        "PK = `a`",
        "PK = 'a'\u{a0}OR b = 1",
        "PK = ?",
    ] {
        assert!(
            matches!(pinned(condition), Err(Error::Syntax { .. })),
            "{condition}"
        );
    }
    assert_eq!(pinned("PK = 'a' -- note\r\n/**/"), Ok(Some(1)));
}

#[test]
fn doubtful_plans_count_as_scans() {
    for condition in [
        "'a' = PK",
        "NOT NOT PK = 'a'",
        "PK = 'a' AND PK = 'b'",
        "PK = true",
        "PK = 1 + 1",
        "(PK = 'a') = false",
        "pk = 'a'",
        "PK = 'a' OR 1=1",
    ] {
        assert_eq!(pinned(condition), Ok(None), "{condition}");
    }
}

#[test]
fn nesting_is_capped_above_what_dynamodb_takes() {
    let nested = |depth| pinned(&format!("{}PK = 1{}", "(".repeat(depth), ")".repeat(depth)));
    assert_eq!(nested(150), Ok(Some(1)));
    let joined = |joints: [&str; 2]| {
        let join = |left, n: usize| format!("({left} {} PK = 1)", joints[n % 2]);
        pinned(&(0..150).fold("PK = 1".to_owned(), join))
    };
    assert_eq!(joined(["OR", "OR"]), Ok(Some(151)));
    assert_eq!(joined(["OR", "AND"]), Err(Error::TooDeep(32)));
    assert_eq!(pinned(&format!("a = 1{}", "+1".repeat(10_000))), Ok(None));
    assert_eq!(nested(5000), Err(Error::TooDeep(160)));
    assert_eq!(pinned(&"NOT ".repeat(5000)), Err(Error::TooDeep(160)));
    assert_eq!(
        pinned(&format!("a = {}", "[".repeat(5000))),
        Err(Error::TooDeep(160))
    );
}

/// A condition, and for each value of the attribute `a` whether it holds outside partitions 1 to 3.
fn condition() -> impl Strategy<Value = (String, [bool; 2])> {
    let leaves = [
        ("PK = 1", [false; 2]),
        ("PK IN [2, 3]", [false; 2]),
        ("PK <> 1", [true; 2]),
        ("a = 0", [true, false]),
        ("a = 1", [false, true]),
    ];
    let leaf =
        prop::sample::select(leaves.to_vec()).prop_map(|(text, holds)| (text.to_owned(), holds));
    leaf.prop_recursive(4, 16, 2, |inner| {
        (inner.clone(), inner, 0..3).prop_map(|((left, l), (right, r), joint)| match joint {
            0 => (
                format!("({left} AND {right})"),
                [l[0] && r[0], l[1] && r[1]],
            ),
            1 => (format!("({left} OR {right})"), [l[0] || r[0], l[1] || r[1]]),
            _ => (format!("NOT {left}"), l.map(|holds| !holds)),
        })
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_pinned_condition_holds_in_no_other_partition((text, holds_elsewhere) in condition()) {
        prop_assert!(pinned(&text).unwrap().is_none() || holds_elsewhere == [false; 2]);
    }

    #[test]
    fn any_text_is_one_value_once_its_quotes_are_doubled(text in "[a'\"\\\\*/ é\r\n-]{0,12}") {
        let source = format!("a = '{}'", text.replace('\'', "''"));
        let mut tree = Tree::default();
        let root = tree.condition(&source, Dialect::Statement, Bindings::default()).unwrap();
        prop_assert_eq!(show(tree.get(root)), format!("Equal(a String:{text})"));
    }

    #[test]
    fn errors_point_into_the_text(text in "(PK|=|1e|é|OR|IN|[-'\"()<>{}.,:/* \\[\\]]){0,12}") {
        if let Err(Error::Syntax { at, .. }) = pinned(&text) {
            let statement = format!("SELECT * FROM t WHERE {text}");
 prop_assert!(statement.is_char_boundary(at));
        }
    }
}
