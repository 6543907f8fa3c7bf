//! Finds what an unknown name was most likely meant to be.

use strsim::normalized_damerau_levenshtein as similarity;

use super::keys::split;

/// The dotted name nearest to `unknown`. The last part counts most, so that a right key in
/// the wrong section beats that section's own keys.
pub(super) fn nearest_name<'a>(unknown: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    let unknown = unknown.to_lowercase();
    let (section, last) = split(&unknown);
    best(known, |name| {
        let (known_section, known_last) = split(name);
        4.0 * similarity(last, known_last) + similarity(section, known_section)
    })
}

/// The variable nearest to `unknown`. Shared letter pairs, unlike edit distance, still find a
/// key whose section was left out.
pub(super) fn nearest_variable(unknown: &str, known: impl Iterator<Item = String>) -> String {
    let unknown = unknown.to_uppercase();
    best(known, |name| strsim::sorensen_dice(&unknown, name))
}

fn best<T: Default>(candidates: impl Iterator<Item = T>, score: impl Fn(&T) -> f64) -> T {
    let best = candidates.max_by(|a, b| score(a).total_cmp(&score(b)));
    best.unwrap_or_default()
}
