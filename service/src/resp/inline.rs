//! Inline commands: a line of words, as a person types it, with Redis's quoting.

use super::frame;
use super::reply::Error;

/// Appends the frame that the line stands for. An error ends the connection.
pub(super) fn push_frame(out: &mut Vec<u8>, line: &[u8]) -> Result<(), Error> {
    // Any web page can have a browser post here, and the body's lines would pass for commands.
    if is_http(line) {
        return Err(Error::protocol("this port speaks RESP, not HTTP"));
    }
    let (mut rest, mut words) = (line.trim_ascii_start(), Vec::new());
    while !rest.is_empty() {
        words.push(word(&mut rest).ok_or_else(|| Error::protocol("unbalanced quotes in request"))?);
        rest = rest.trim_ascii_start();
    }
    frame::push(out, &words);
    Ok(())
}

fn is_http(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    matches!(line.last_chunk(), Some([b' ', b'H', b'T', b'T', b'P', b'/', _, b'.', _]))
        || line.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"host:"))
}

/// Takes one word off `rest`. `None` if a quote isn't closed, or text follows it.
fn word(rest: &mut &[u8]) -> Option<Vec<u8>> {
    let mut word = Vec::new();
    while let Some(&byte) = rest.split_off_first().filter(|byte| !byte.is_ascii_whitespace()) {
        if matches!(byte, b'"' | b'\'') {
            quoted(rest, byte, &mut word)?;
            return rest.first().is_none_or(u8::is_ascii_whitespace).then_some(word);
        }
        word.push(byte);
    }
    Some(word)
}

fn quoted(rest: &mut &[u8], quote: u8, word: &mut Vec<u8>) -> Option<()> {
    loop {
        let byte = match *rest.split_off_first()? {
            byte if byte == quote => return Some(()),
            b'\\' if quote == b'"' => escaped(rest)?,
            b'\\' if rest.first() == Some(&quote) => *rest.split_off_first()?,
            byte => byte,
        };
        word.push(byte);
    }
}

fn escaped(rest: &mut &[u8]) -> Option<u8> {
    let hex = |digit: u8| char::from(digit).to_digit(16);
    if let &[b'x', high, low, ..] = *rest
        && let Some((high, low)) = hex(high).zip(hex(low))
    {
        *rest = &rest[3..];
        return Some((high << 4 | low) as u8);
    }
    Some(match *rest.split_off_first()? {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 8,
        b'a' => 7,
        byte => byte,
    })
}
