//! A progress bar for long work on files. It is drawn on standard error, and only if that is a terminal.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

const BAR: &str = "{prefix} {wide_bar} {bytes}/{total_bytes}, {eta} left  {msg}";
const SPINNER: &str = "{prefix} {spinner} {msg}";
const TICK: Duration = Duration::from_millis(200);

/// It leaves the screen when it is dropped, so drop it before printing the result.
pub(super) struct Progress {
    bar: ProgressBar,
    files_done: AtomicU64,
}

impl Progress {
    /// `label` says what is going on, such as `Importing`.
    pub fn start(label: &'static str, total_bytes: u64) -> Self {
        Self::show(ProgressBar::new(total_bytes), BAR, label)
    }

    /// For work whose size is not known yet.
    pub fn without_total(label: &'static str) -> Self {
        Self::show(ProgressBar::new_spinner(), SPINNER, label)
    }

    pub fn set_total(&self, bytes: u64) {
        self.bar.set_length(bytes);
    }

    /// Keeps the bar out of the way of what `print` prints.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    /// Adds to what is done.
    pub fn advance(&self, files: u64, bytes: u64) {
        let files_done = self.files_done.fetch_add(files, Ordering::Relaxed) + files;
        self.bar.set_message(format!("{} files", HumanCount(files_done)));
        self.bar.inc(bytes);
    }

    fn show(bar: ProgressBar, template: &str, label: &'static str) -> Self {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = bar.with_style(style).with_prefix(label).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        Self { bar, files_done: AtomicU64::new(0) }
    }
}
