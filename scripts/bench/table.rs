//! Medians, and the tables that show them.

use std::time::Duration;

#[derive(Clone, Default)]
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn push(&mut self, sample: Duration) {
        self.0.push(sample);
    }

    pub fn median(&self) -> Duration {
        let mut sorted = self.0.clone();
        sorted.sort();
        (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2
    }

    pub fn slowest(&self) -> Duration {
        self.0.iter().copied().max().expect("a sample")
    }
}

pub fn heading(title: &str, columns: &[&str]) {
    println!();
    row(title, columns);
    println!("{}", "-".repeat(60 + 16 * columns.len()));
}

pub fn row(label: &str, cells: &[impl AsRef<str>]) {
    let cells: String = cells.iter().map(|cell| format!("{:>16}", cell.as_ref())).collect();
    println!("{label:60}{cells}");
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1e3)
}

pub fn ratio(time: Duration, unit: Duration) -> String {
    format!("{:.2}x", time.div_duration_f64(unit))
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

/// For a figure that only Linux gives.
pub fn if_known<T>(figure: Option<T>, show: impl FnOnce(T) -> String) -> String {
    figure.map_or("n/a".into(), show)
}
