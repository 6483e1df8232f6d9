//! Spreading independent work over threads. Results keep the order of their items.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

/// With fewer items than this, starting threads costs more than `map` would save.
const FEWEST_WORTH_SHARING: usize = 16;
const MOST_CORES: usize = 8;

/// Locks a mutex whose data stays sound even if a holder panicked.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps `items` on as many threads as there are cores. It is for work that keeps a core busy.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    // Counting the cores reads several files.
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let threads = if items.len() < FEWEST_WORTH_SHARING { 1 } else { CORES.min(MOST_CORES) };
    map_on(threads, items, work)
}

/// Maps up to `threads` of `items` at a time, however many cores there are. It is for work that mostly waits.
pub fn map_on<T: Sync, R: Send>(threads: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if threads < 2 || items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let span = tracing::Span::current();
    let work = |item: &T| span.in_scope(|| work(item));
    if items.len() <= threads {
        return map_all_at_once(items, &work);
    }
    match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
        // One item to a job, so that a slow item holds up no other.
        Ok(pool) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
        Err(_) => items.iter().map(&work).collect(),
    }
}

/// Gives each item a thread of its own, which needs no pool.
fn map_all_at_once<T: Sync, R: Send>(items: &[T], work: &(impl Fn(&T) -> R + Sync)) -> Vec<R> {
    std::thread::scope(|scope| {
        let running: Vec<_> = items.iter().map(|item| scope.spawn(move || work(item))).collect();
        running
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn results_keep_their_order_and_the_limit_holds() {
        for count in [0, 1, 3, 40] {
            let (items, running) = (Vec::from_iter(0..count), AtomicUsize::new(0));
            let mapped = map_on(3, &items, |item| {
                assert!(running.fetch_add(1, Ordering::SeqCst) < 3);
                std::thread::sleep(std::time::Duration::from_millis(1));
                running.fetch_sub(1, Ordering::SeqCst);
                *item
            });
            assert_eq!(mapped, items);
        }
    }
}
