//! Every target on its seeds, and on the same few thousand mutations of them each time.

use std::panic::catch_unwind;

use fastrand::Rng;
use shapegate_fuzz::TARGETS;

const MUTATIONS: usize = 600;

#[test]
fn properties_hold_for_seeds_and_their_mutations() {
    let mut broken = Vec::new();
    for target in TARGETS {
        let (seeds, mut rng) = ((target.seeds)(), Rng::with_seed(1));
        assert!(seeds.len() > 4, "{} has too few seeds", target.name);
        let mutants: Vec<_> = (0..MUTATIONS).map(|_| mutate(&seeds, &mut rng)).collect();
        let failing = seeds
            .iter()
            .chain(&mutants)
            .filter(|input| catch_unwind(|| (target.check)(input)).is_err());
        broken.extend(
            failing
                .take(3)
                .map(|input| format!("{}: {}", target.name, input.escape_ascii())),
        );
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}

/// One seed with a byte changed, or with a few bytes replaced by some of another seed.
fn mutate(seeds: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let (mut input, other) = (
        seeds[rng.usize(..seeds.len())].clone(),
        &seeds[rng.usize(..seeds.len())],
    );
    let mut span = |length: usize| {
        let start = rng.usize(..length);
        start..length.min(start + rng.usize(..12))
    };
    let (from, to) = (span(other.len()), span(input.len()));
    if rng.bool() {
        input[to.start] = rng.u8(..);
    } else {
        input.splice(to, other[from].iter().copied());
    }
    input
}
