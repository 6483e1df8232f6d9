//! Lengths of time as people type and read them.

use std::time::Duration;

/// What to say when `parse` fails.
pub const EXPECTED: &str = "expected a number and a unit, such as 90s, 30m, 12h, 7d or 2w";

/// Reads digits and a unit: `s`, `m`, `h`, `d` or `w`.
pub fn parse(text: &str) -> Option<Duration> {
    const UNITS: [(char, u64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let (digits, unit) = UNITS.iter().find_map(|(letter, seconds)| Some((text.strip_suffix(*letter)?, seconds)))?;
    let count: u64 = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
    Some(Duration::from_secs(count.checked_mul(*unit)?))
}

/// Writes a length of time briefly: `45s`, `14m`, `2h` or `1h05m`.
pub fn spell(length: Duration) -> String {
    match (length.as_secs() / 3600, length.as_secs() / 60 % 60) {
        (0, 0) => format!("{}s", length.as_secs()),
        (0, minutes) => format!("{minutes}m"),
        (hours, 0) => format!("{hours}h"),
        (hours, minutes) => format!("{hours}h{minutes:02}m"),
    }
}
