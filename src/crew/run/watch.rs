//! The thread that runs beside a run's work: it listens for Ctrl-C and `pack crew stop`, and keeps the live rows fresh.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::crew::record::recorder::Recorder;
use crate::crew::record::{lead_lock, live};
use crate::process;
use crate::process::signal::Interruption;

const TICK: Duration = Duration::from_millis(100);

/// Watches for as long as `work` runs.
pub fn during<T>(recorder: &Recorder<'_>, interruption: &Interruption, work: impl FnOnce() -> T) -> T {
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if interruption.is_signalled() || lead_lock::is_stop_requested(&recorder.folder) {
                    recorder.cancellation.set();
                    process::end_groups();
                }
                recorder.watcher.show_live(&recorder.read(live::all_rows));
            }
            recorder.watcher.show_live(&[]);
        });
        let result = work();
        drop(working);
        result
    })
}
