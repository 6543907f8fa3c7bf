//! The commands on one key that take options or numbers.

use ragfs_host::Millis;

use super::{Parsed, is};
use crate::resp::frame::{Args, integer};
use crate::resp::op::{ExpireIf, Expiry, Op, Set, wall_clock};
use crate::resp::reply::{Error, quote};

pub(super) const SECOND: i64 = 1000;

/// `SET`'s options that take a time: the name, the unit, and whether it counts from now.
const TIMES: [(&str, i64, bool); 4] =
    [("px", 1, true), ("ex", SECOND, true), ("pxat", 1, false), ("exat", SECOND, false)];

pub(super) fn set(mut args: Args<'_>) -> Parsed<'_> {
    let key = args.word();
    let mut set = Set { value: args.word(), ..Set::default() };
    let mut time = None;
    while let Some(word) = args.next() {
        // An option may be repeated, but not contradicted.
        if let Some(option) = TIMES.iter().find(|(name, ..)| is(word, name))
            && set.expiry != Expiry::Keep
            && time.is_none_or(|(earlier, _)| earlier == option)
        {
            time = Some((option, args.next().ok_or(Error::SYNTAX)?));
        } else if is(word, "nx") && set.must_exist != Some(true) {
            set.must_exist = Some(false);
        } else if is(word, "xx") && set.must_exist != Some(false) {
            set.must_exist = Some(true);
        } else if is(word, "get") {
            set.returns_old = true;
        } else if is(word, "keepttl") && time.is_none() {
            set.expiry = Expiry::Keep;
        } else {
            return Err(Error::SYNTAX);
        }
    }
    if let Some((&(_, unit, is_relative), word)) = time {
        let millis = positive_millis(word, unit, is_relative, "set")?;
        set.expiry = if is_relative { Expiry::In(millis) } else { Expiry::At(millis) };
    }
    Ok((key, Op::Set(set)))
}

pub(super) fn setex<'a>(mut args: Args<'a>, unit: i64, command: &str) -> Parsed<'a> {
    let key = args.word();
    let expiry = Expiry::In(positive_millis(args.word(), unit, true, command)?);
    Ok((key, Op::Set(Set { value: args.word(), expiry, ..Set::default() })))
}

pub(super) fn expire<'a>(mut args: Args<'a>, unit: i64, command: &str) -> Parsed<'a> {
    let (key, time) = (args.word(), args.word());
    let mut only = ExpireIf::default();
    for word in args {
        *match () {
            () if is(word, "nx") => &mut only.nx,
            () if is(word, "xx") => &mut only.xx,
            () if is(word, "gt") => &mut only.gt,
            () if is(word, "lt") => &mut only.lt,
            () => return Err(Error::new(format_args!("Unsupported option {}", quote(word)))),
        } = true;
    }
    if only.nx && (only.xx || only.gt || only.lt) {
        return Err(Error::new("NX and XX, GT or LT options at the same time are not compatible"));
    }
    if only.gt && only.lt {
        return Err(Error::new("GT and LT options at the same time are not compatible"));
    }
    let ttl = millis(integer(time)?, unit, true).ok_or_else(|| invalid_time(command))?;
    Ok((key, Op::Expire(ttl, only)))
}

fn positive_millis(
    word: &[u8],
    unit: i64,
    is_relative: bool,
    command: &str,
) -> Result<Millis, Error> {
    let millis = millis(integer(word)?, unit, is_relative).filter(|&millis| millis > 0);
    millis.map(i64::unsigned_abs).ok_or_else(|| invalid_time(command))
}

/// `None` if the time that it comes to doesn't fit 63 bits.
fn millis(count: i64, unit: i64, is_relative: bool) -> Option<i64> {
    // Only a time that is millions of years away needs a look at the clock.
    let fits =
        |millis: i64| millis < i64::MAX / 2 || millis.checked_add_unsigned(wall_clock()).is_some();
    count.checked_mul(unit).filter(|&millis| !is_relative || fits(millis))
}

fn invalid_time(command: &str) -> Error {
    Error::new(format_args!("invalid expire time in '{command}' command"))
}
