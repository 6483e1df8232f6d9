//! A library for LD_PRELOAD that stops a program at its Nth change to the file system. So `pack` needs no such code.
//!
//! FAULT_AT is N. With FAULT=kill the program is killed there; otherwise the disk is full from there on.
//! The folder FAULT_MARK is made when that happens.

#![cfg(target_os = "linux")]
#![expect(unsafe_code, reason = "it stands between a program and the C library")]

use std::ffi::{CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicUsize, Ordering};

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn __errno_location() -> *mut c_int;
    fn mkdirat(folder: c_int, path: *const c_char, mode: u32) -> c_int;
    fn raise(signal: c_int) -> c_int;
    fn lseek(file: c_int, offset: i64, whence: c_int) -> i64;
}

const NEXT_LIBRARY: *mut c_void = -1_isize as *mut c_void;
const CURRENT_FOLDER: c_int = -100;
const CREATE: c_int = 0o100;
const NO_SPACE: c_int = 28;

/// Counts a step, and says whether it fails.
fn fails(needs_space: bool) -> bool {
    static STEPS: AtomicUsize = AtomicUsize::new(1);
    let Some(at) = std::env::var("FAULT_AT").ok().and_then(|at| at.parse().ok()) else { return false };
    if STEPS.fetch_add(1, Ordering::SeqCst) < at {
        return false;
    }
    let mark = CString::new(std::env::var_os("FAULT_MARK").unwrap_or_default().into_vec()).unwrap_or_default();
    // SAFETY: the path ends in a zero byte, and errno is this thread's.
    unsafe {
        mkdirat(CURRENT_FOLDER, mark.as_ptr(), 0o700);
        if std::env::var_os("FAULT").is_some_and(|kind| kind == "kill") {
            raise(9);
        }
        *__errno_location() = NO_SPACE;
    }
    needs_space
}

/// Pipes and sockets are no part of the file system.
fn is_file(file: c_int) -> bool {
    // SAFETY: asking for the position changes nothing.
    file > 2 && unsafe { lseek(file, 0, 1) } >= 0
}

macro_rules! intercept {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty, if $is_step:expr, needs_space: $needs_space:literal;)*) => {$(
        /// # Safety
        /// As the C function of this name.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $kind),*) -> $result {
            if $is_step && fails($needs_space) {
                return -1;
            }
            // SAFETY: the next library's function of this name has this signature.
            unsafe {
                let real = dlsym(NEXT_LIBRARY, concat!(stringify!($name), "\0").as_ptr().cast());
                std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($kind),*) -> $result>(real)($($argument),*)
            }
        }
    )*};
}

intercept! {
    open64(path: *const c_char, flags: c_int, mode: u32) -> c_int, if flags & CREATE != 0, needs_space: true;
    write(file: c_int, bytes: *const c_void, count: usize) -> isize, if is_file(file), needs_space: true;
    openat64(folder: c_int, path: *const c_char, flags: c_int, mode: u32) -> c_int, if flags & CREATE != 0, needs_space: true;
    writev(file: c_int, parts: *const c_void, count: c_int) -> isize, if is_file(file), needs_space: true;
    copy_file_range(from: c_int, at: *mut i64, to: c_int, to_at: *mut i64, count: usize, flags: u32) -> isize, if true, needs_space: true;
    sendfile64(to: c_int, from: c_int, at: *mut i64, count: usize) -> isize, if is_file(to), needs_space: true;
    symlink(target: *const c_char, path: *const c_char) -> c_int, if true, needs_space: true;
    pwrite64(file: c_int, bytes: *const c_void, count: usize, at: i64) -> isize, if true, needs_space: true;
    ftruncate64(file: c_int, length: i64) -> c_int, if true, needs_space: true;
    fsync(file: c_int) -> c_int, if true, needs_space: true;
    fdatasync(file: c_int) -> c_int, if true, needs_space: true;
    mkdir(path: *const c_char, mode: u32) -> c_int, if true, needs_space: true;
    rename(from: *const c_char, to: *const c_char) -> c_int, if true, needs_space: true;
    chmod(path: *const c_char, mode: u32) -> c_int, if true, needs_space: false;
    fchmod(file: c_int, mode: u32) -> c_int, if true, needs_space: false;
    futimens(file: c_int, times: *const c_void) -> c_int, if true, needs_space: false;
    rmdir(path: *const c_char) -> c_int, if true, needs_space: false;
    unlink(path: *const c_char) -> c_int, if true, needs_space: false;
    unlinkat(folder: c_int, path: *const c_char, flags: c_int) -> c_int, if true, needs_space: false;
}
