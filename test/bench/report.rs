//! Progress for stderr, and tables for stdout.

use std::{
    fmt,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

/// A count that stands still for this long fails the scenario.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) fn log_progress(message: impl fmt::Display) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    eprintln!("[{:4} s] {message}", START.elapsed().as_secs());
}

/// Polls a count once a `period` until it reaches `goal`, and logs the progress.
#[track_caller]
pub(crate) fn until_count(what: &str, goal: usize, period: Duration, mut count: impl FnMut() -> usize) {
    let mut last = 0;
    let mut changed_at = Instant::now();
    let mut logged_at = Instant::now();
    loop {
        match count() {
            now if now >= goal => return,
            now if now != last => {
                last = now;
                changed_at = Instant::now();
            }
            _ => {
                assert!(changed_at.elapsed() < STALL_TIMEOUT, "{what}: stuck at {last} of {goal} for {STALL_TIMEOUT:?}")
            }
        }
        if logged_at.elapsed() >= PROGRESS_INTERVAL {
            log_progress(format_args!("{what}: {last} of {goal}"));
            logged_at = Instant::now();
        }
        thread::sleep(period);
    }
}

pub(crate) fn median(times: &[Duration]) -> Duration {
    let mut times = times.to_vec();
    times.sort();
    times[times.len() / 2]
}

pub(crate) fn seconds(time: Duration) -> String {
    format!("{:.2} s", time.as_secs_f64())
}

pub(crate) fn millis(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1000.0)
}

pub(crate) fn mib(kib: f64) -> String {
    format!("{:.1} MiB", kib / 1024.0)
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.3}% of a core", share * 100.0)
}

/// What a scenario measured at one size.
pub(crate) struct Figures {
    size: String,
    values: Vec<(String, f64)>,
}

impl Figures {
    pub(crate) fn new(size: String) -> Self {
        Self { size, values: Vec::new() }
    }

    pub(crate) fn add(&mut self, name: &str, value: f64) {
        log_progress(format_args!("{}: {name}: {}", self.size, rounded(value)));
        self.values.push((name.into(), value));
    }
}

fn rounded(value: f64) -> String {
    format!("{value:.*}", if value.fract() == 0.0 { 0 } else { 2 })
}

pub(crate) struct Table {
    title: String,
    rows: Vec<Vec<String>>,
    note: &'static str,
}

impl Table {
    /// `note` says how the figures come about.
    pub(crate) fn new(title: String, columns: &[&str], note: &'static str) -> Self {
        log_progress(&title);
        Self { title, rows: vec![["Figure"].iter().chain(columns).map(|&name| name.into()).collect()], note }
    }

    /// A column for each size, and the last one's figures divided by the first's.
    pub(crate) fn of_sizes(title: String, sizes: &[Figures], note: &'static str) -> Self {
        let columns: Vec<&str> = sizes.iter().map(|it| it.size.as_str()).chain(["Ratio"]).collect();
        let mut table = Self::new(title, &columns, note);
        for (row, (name, first)) in sizes[0].values.iter().enumerate() {
            let last = sizes[sizes.len() - 1].values[row].1;
            let ratio = if *first > 0.0 { format!("{:.1}×", last / first) } else { String::new() };
            let values = sizes.iter().map(|it| rounded(it.values[row].1));
            table.rows.push([name.clone()].into_iter().chain(values).chain([ratio]).collect());
        }
        table
    }

    /// Adds a row, and logs it at once in case the scenario does not finish.
    pub(crate) fn row<const N: usize>(&mut self, figure: &str, values: [String; N]) {
        assert_eq!(N + 1, self.rows[0].len());
        log_progress(format_args!("{figure}: {}", values.join(", ")));
        self.rows.push([figure.into()].into_iter().chain(values).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        let rule: Vec<_> = widths.iter().map(|&width| "-".repeat(width)).collect();
        writeln!(f, "## {}\n", self.title)?;
        for row in [&self.rows[0], &rule].into_iter().chain(&self.rows[1..]) {
            row.iter().zip(&widths).try_for_each(|(cell, &width)| write!(f, "| {cell:width$} "))?;
            writeln!(f, "|")?;
        }
        writeln!(f, "\n{}", self.note)
    }
}
