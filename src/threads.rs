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

/// Runs `first` on a thread of its own while this one runs `second`.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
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
    let results: Vec<_> = items.iter().map(|_| Mutex::new(None)).collect();
    run_each(threads, items.len(), &|at| *locked(&results[at]) = Some(work(&items[at])));
    results.iter().filter_map(|result| locked(result).take()).collect()
}

/// Calls `work` with each number below `count`. It is not generic, so that rayon's part is compiled once.
fn run_each(threads: usize, count: usize, work: &(dyn Fn(usize) + Sync)) {
    let span = tracing::Span::current();
    let work = &|at| span.in_scope(|| work(at));
    if count <= threads {
        // Each gets a thread of its own, which needs no pool.
        return std::thread::scope(|scope| (0..count).for_each(|at| _ = scope.spawn(move || work(at))));
    }
    match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
        // One number to a job, so that a slow one holds up no other.
        Ok(pool) => pool.install(|| (0..count).into_par_iter().with_max_len(1).for_each(work)),
        Err(_) => (0..count).for_each(work),
    }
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
