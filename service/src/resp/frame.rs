//! Requests, which are flat arrays of strings, parsed where they lie.

use super::reply::{Error, push_bulk, push_number};

/// No count or length is over `i32::MAX`, which has this many.
const MAX_DIGITS: usize = 10;

/// Why there is no frame.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Incomplete,
    Malformed(&'static str),
}

/// The strings of a whole frame.
#[derive(Clone, Debug, Default)]
pub(super) struct Args<'a> {
    left: usize,
    bytes: &'a [u8],
}

/// The frame at the start of `bytes`, and what follows it.
#[inline]
pub(super) fn parse(bytes: &[u8]) -> Result<(Args<'_>, &[u8]), Stop> {
    let (count, mut rest) = count(bytes)?;
    let args = Args { left: count, bytes: rest };
    for _ in 0..count {
        let (len, body) = length(rest)?;
        rest = match body.get(len..) {
            Some([b'\r', b'\n', rest @ ..]) => rest,
            Some([_, _, ..]) => return Err(Stop::Malformed("expected CRLF after a string")),
            _ => return Err(Stop::Incomplete),
        };
    }
    Ok((args, rest))
}

/// The number of strings in the frame at the start of `bytes`, and what follows that line.
#[inline]
pub(super) fn count(bytes: &[u8]) -> Result<(usize, &[u8]), Stop> {
    const INVALID: &str = "invalid multibulk length";
    match bytes {
        [b'*', b'-', digits @ ..] => number(digits, INVALID).map(|(_, rest)| (0, rest)),
        [b'*', digits @ ..] => number(digits, INVALID),
        _ => Err(Stop::Incomplete),
    }
}

/// The length of the string at the start of `bytes`, and what follows that line.
#[inline]
pub(super) fn length(bytes: &[u8]) -> Result<(usize, &[u8]), Stop> {
    match bytes {
        [b'$', digits @ ..] => number(digits, "invalid bulk length"),
        [] => Err(Stop::Incomplete),
        _ => Err(Stop::Malformed("expected '$'")),
    }
}

#[inline]
fn number<'a>(mut bytes: &'a [u8], invalid: &'static str) -> Result<(usize, &'a [u8]), Stop> {
    let mut number = 0;
    for digits in 0..=MAX_DIGITS {
        match bytes {
            [digit @ b'0'..=b'9', rest @ ..] => {
                (number, bytes) = (number * 10 + u64::from(digit - b'0'), rest);
            }
            [b'\r', b'\n', rest @ ..] if digits > 0 && number <= i32::MAX as u64 => {
                return Ok((number as usize, rest));
            }
            [] | [b'\r'] => return Err(Stop::Incomplete),
            _ => break,
        }
    }
    Err(Stop::Malformed(invalid))
}

/// Appends the frame of these strings.
pub(super) fn push(out: &mut Vec<u8>, words: &[impl AsRef<[u8]>]) {
    push_number(out, b'*', words.len());
    words.iter().for_each(|word| push_bulk(out, word.as_ref()));
}

/// An integer as Redis takes one: with no plus sign, leading zero or space.
pub(super) fn integer(word: &[u8]) -> Result<i64, Error> {
    let is_plain = matches!(word, b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    let number = str::from_utf8(word).ok().filter(|_| is_plain).and_then(|text| text.parse().ok());
    number.ok_or(Error::fixed("ERR value is not an integer or out of range"))
}

impl<'a> Args<'a> {
    /// The next string, which the command's arity says is there.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.next().unwrap_or_default()
    }
}

impl<'a> Iterator for Args<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.left = self.left.checked_sub(1)?;
        let (len, body) = length(self.bytes).ok()?;
        self.bytes = &body[len + 2..];
        Some(&body[..len])
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Args<'_> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_incomplete_until_its_last_byte() {
        let bytes = b"*3\r\n$3\r\nSET\r\n$0\r\n\r\n$12\r\n*1\r\n$2\r\nno\r\n\r\n";
        for len in 0..bytes.len() {
            assert_eq!(parse(&bytes[..len]).unwrap_err(), Stop::Incomplete, "{len}");
        }
        let (args, rest) = parse(bytes).unwrap();
        assert_eq!(args.collect::<Vec<_>>(), [&b"SET"[..], b"", b"*1\r\n$2\r\nno\r\n"]);
        assert!(rest.is_empty());
    }

    #[test]
    fn what_can_never_be_a_frame_is_malformed_at_once() {
        let cases = [
            "*\r\n",
            "*x",
            "*00000000000",
            "*2147483648\r\n",
            "*1\r\n*",
            "*1\r\n$-",
            "*1\r\n$1\r\nabc",
        ];
        for bytes in cases {
            assert!(matches!(parse(bytes.as_bytes()), Err(Stop::Malformed(_))), "{bytes:?}");
        }
    }
}
