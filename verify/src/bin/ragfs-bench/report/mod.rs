//! Markdown tables of ragfs beside a peer, and charts of their ratios.

mod chart;

use std::fmt;

pub use self::chart::Chart;

/// The median of some rounds, and their range.
#[derive(Clone, Copy)]
pub struct Spread {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

pub fn spread(samples: impl IntoIterator<Item = f64>) -> Spread {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    Spread { median: samples[samples.len() / 2], low: samples[0], high: samples[samples.len() - 1] }
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    spread(samples).median
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [median, low, high] = [self.median, self.low, self.high].map(figure);
        write!(f, "{median} ({low}-{high})")
    }
}

/// With about as many digits as the noise leaves meaning in.
pub fn figure(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

pub fn header(columns: &[&str]) {
    println!("\n| {} |\n{}|", columns.join(" | "), "|---".repeat(columns.len()));
}

pub fn line(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

/// What a table's figures are in.
#[derive(Clone, Copy)]
pub enum Unit {
    /// More is better.
    Rate(&'static str),
    /// Less is better.
    Cost(&'static str),
}

/// How many times as good as its peer ragfs is at some work.
pub struct Ratio {
    work: String,
    peer: String,
    spread: Spread,
    target: Option<f64>,
}

pub struct Table {
    title: String,
    unit: Unit,
    ratios: Vec<Ratio>,
}

impl Table {
    pub fn new(title: &str, unit: Unit) -> Self {
        Self::with_columns(title, unit, &[])
    }

    pub fn with_columns(title: &str, unit: Unit, more: &[&str]) -> Self {
        let (Unit::Rate(name) | Unit::Cost(name)) = unit;
        let columns = [title, name, "peer", "its", "times as good (range)", "target"];
        header(&[&columns, more].concat());
        Self { title: title.into(), unit, ratios: Vec::new() }
    }

    /// Each round has our figure and then the peer's.
    pub fn row(
        &mut self,
        work: &str,
        peer: &str,
        rounds: impl IntoIterator<Item = [f64; 2]>,
        target: Option<f64>,
    ) {
        self.row_with(work, peer, rounds, target, &[]);
    }

    pub fn row_with(
        &mut self,
        work: &str,
        peer: &str,
        rounds: impl IntoIterator<Item = [f64; 2]>,
        target: Option<f64>,
        more: &[String],
    ) {
        let rounds = Vec::from_iter(rounds);
        let [ours, theirs] = [0, 1].map(|at| figure(median(rounds.iter().map(|pair| pair[at]))));
        let spread = spread(rounds.iter().map(|[ours, theirs]| match self.unit {
            Unit::Rate(_) => ours / theirs,
            Unit::Cost(_) => theirs / ours,
        }));
        let ratio = Ratio { work: work.into(), peer: peer.into(), spread, target };
        let judged = target.map(|target| format!("{} {}", figure(target), verdict(ratio.is_met())));
        let cells = [
            work.into(),
            ours,
            peer.into(),
            theirs,
            spread.to_string(),
            judged.unwrap_or_default(),
        ];
        line(&[&cells, more].concat());
        self.ratios.push(ratio);
    }
}

impl Ratio {
    fn is_met(&self) -> bool {
        self.target.is_none_or(|target| self.spread.median >= target)
    }
}
