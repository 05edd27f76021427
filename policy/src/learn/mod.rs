//! Writes patterns for recorded shapes.

mod general;
mod name;
mod print;

use crate::{Notation, Shape};

/// The entry under `patterns` that would map a canonical shape, ready to paste.
pub fn pattern_yaml(notation: &dyn Notation, shape: &Shape) -> String {
    let shape = general::generalise(shape);
    let [name, ..] = name::choices(&shape);
    let lines = print::pattern(&name, notation.engine(), &notation.write(&shape));
    lines.iter().map(|line| format!("  {line}\n")).collect()
}
