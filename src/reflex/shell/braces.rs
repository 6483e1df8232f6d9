//! Brace expansion: `a{b,c}` is `ab` and `ac`. Sequences such as `{1..9}` stay as they are.

const MAX_WORDS: usize = 1000;
const MAX_BYTES: usize = 4 << 20;

/// The words that `written` stands for. They are still as written, quotes and all.
pub fn expand(written: &str) -> Result<Vec<String>, String> {
    let (mut done, mut ahead, mut bytes) = (Vec::new(), vec![written.to_owned()], 0);
    while let Some(word) = ahead.pop() {
        let Some(marks) = first_group(word.as_bytes()) else {
            done.push(word);
            continue;
        };
        let (before, after) = (&word[..marks[0]], &word[marks[marks.len() - 1] + 1..]);
        for pair in marks.windows(2).rev() {
            let choice = [before, &word[pair[0] + 1..pair[1]], after].concat();
            bytes += choice.len();
            ahead.push(choice);
            if done.len() + ahead.len() > MAX_WORDS || bytes > MAX_BYTES {
                return Err("the braces in the command make too many words to read".to_owned());
            }
        }
    }
    Ok(done)
}

/// Where the braces and commas of the leftmost group are.
fn first_group(word: &[u8]) -> Option<Vec<usize>> {
    let (mut open, mut first) = (Vec::<Vec<usize>>::new(), None::<Vec<usize>>);
    for at in bare_positions(word) {
        match word[at] {
            b'{' => open.push(vec![at]),
            b',' => {
                if let Some(marks) = open.last_mut() {
                    marks.push(at);
                }
            }
            b'}' => {
                let is_leftmost = |marks: &Vec<usize>| first.as_ref().is_none_or(|first| marks[0] < first[0]);
                if let Some(marks) = open.pop().filter(|marks| marks.len() > 1).filter(is_leftmost) {
                    first = Some([marks, vec![at]].concat());
                }
            }
            _ => {}
        }
    }
    first
}

/// The bytes that are not quoted, escaped, or part of a substitution.
fn bare_positions(word: &[u8]) -> Vec<usize> {
    let (mut bare, mut closers, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(&byte) = word.get(at) {
        let (closer, next) = (closers.last().copied(), word.get(at + 1));
        match byte {
            _ if closer == Some(byte) => _ = closers.pop(),
            _ if closer == Some(b'\'') => {}
            b'\\' => at += 1,
            b'$' if matches!(next, Some(b'(' | b'{')) => {
                closers.push(if next == Some(&b'(') { b')' } else { b'}' });
                at += 1;
            }
            b'(' if closer == Some(b')') => closers.push(b')'),
            b'\'' if closer == Some(b'"') => {}
            b'\'' | b'"' | b'`' => closers.push(byte),
            _ if closer.is_none() => bare.push(at),
            _ => {}
        }
        at += 1;
    }
    bare
}

#[cfg(test)]
mod tests {
    #[test]
    fn gives_the_words_that_bash_gives() {
        let printed = |words: &str, flags: &[&str]| {
            let script = format!("x=1,2; printf '<%s>' {words}");
            crate::process::output(crate::process::command("bash").env_clear().args(flags).args(["-c", &script]))
                .unwrap()
                .stdout
        };
        let words = r#"a{b,c}d{e,f} {a,{b,c}} {a,"b,c}",'{d,e}'} {x}{a,b} {{a,b}} {a,b {a\,b} \{a,b} "{a,b}" é{,ü}
            ${x,,}{a,b} {"it's",b} {`echo$IFS,`,b} {${x:-a,b},c} {}"#;
        for word in words.split_whitespace() {
            // `+B` leaves the braces that we have not expanded.
            assert_eq!(printed(&super::expand(word).unwrap().join(" "), &["+B"]), printed(word, &[]), "{word}");
        }
        assert_eq!(super::expand("{$(a {b,c} (d,e)),f}").unwrap(), ["$(a {b,c} (d,e))", "f"]);
    }
}
