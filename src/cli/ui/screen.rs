//! The bottom of stderr, where a progress bar or a band of live rows is redrawn in place.
//!
//! Messages and log lines both go through `print`, which puts them above whatever is live. The state is global
//! because the terminal is.

use std::io::Write;
use std::sync::Mutex;

use console::Term;
use indicatif::{ProgressBar, ProgressStyle};

use crate::text::escape;
use crate::threads::locked;

static LIVE: Mutex<Live> = Mutex::new(Live { bar: None, band_height: 0 });

/// What is now drawn below the ordinary lines.
struct Live {
    bar: Option<ProgressBar>,
    band_height: usize,
}

impl Live {
    fn clear_band(&mut self) {
        if self.band_height > 0 {
            let _ = Term::stderr().clear_last_lines(std::mem::take(&mut self.band_height));
        }
    }
}

/// Writes whole lines to stderr. The bar comes back at once, and the band when it is next drawn.
pub fn print(lines: &str) {
    let mut live = locked(&LIVE);
    live.clear_band();
    let write = || _ = anstream::stderr().write_all(lines.as_bytes());
    match &live.bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

pub fn clear_band() {
    locked(&LIVE).clear_band();
}

/// Replaces the band's rows. Each is cut to the window, since one that wrapped could not be erased.
pub fn draw_band(rows: &[String]) {
    let mut live = locked(&LIVE);
    let screen = Term::buffered_stderr();
    let (height, width) = screen.size();
    let rows = &rows[..rows.len().min(usize::from(height).saturating_sub(1))];
    let _ = screen.clear_last_lines(std::mem::replace(&mut live.band_height, rows.len()));
    for row in rows {
        let _ = screen.write_line(&console::truncate_str(&escape(row), usize::from(width).saturating_sub(1), "…"));
    }
    let _ = screen.flush();
}

/// Shows how many bytes have been received. The bar draws itself only on a terminal.
pub fn draw_bar(bytes: u64, total: Option<u64>) {
    let mut live = locked(&LIVE);
    let bar = live.bar.get_or_insert_with(|| new_bar(total));
    bar.set_position(bytes);
    bar.tick();
}

pub fn clear_bar() {
    if let Some(bar) = locked(&LIVE).bar.take() {
        bar.finish_and_clear();
    }
}

fn new_bar(total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "   Receiving [{bar:30}] {bytes}/{total_bytes}, {bytes_per_sec}",
        None => "   Receiving {spinner} {bytes}, {elapsed}",
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style.progress_chars("=> "))
}
