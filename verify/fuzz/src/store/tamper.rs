//! One act of damage or forgery to each kind of stored thing.

use ragfs_core::Key;
use ragfs_sim::store::Machine;

use super::format::{Checkpoint, Mark, RECORD_ALIGN, Record, Role, Summary};
use super::{Image, KEYS, LAYOUT, Model};
use crate::input::Input;

pub fn record(image: &Image, input: &mut Input, model: &mut Model) {
    let Some((position, stored)) = choose(image, input, Role::Value) else { return };
    if input.any() {
        return damage(image, input, Role::Value, position, stored);
    }
    let old = parse(image, Role::Value, &stored, position).expect("it was just found");
    let key = if input.any() { some_key(input).as_bytes() } else { old.key };
    let len = input.vary(old.value.len() as u64) as usize % LAYOUT.max_record;
    let value = "!".repeat(len);
    let role = if input.below(8) == 7 { Role::Summary } else { Role::Value };
    let mut new = Record::new::<&Machine>(role, key, value.as_bytes());
    (new.expires, new.space) = (input.vary(old.expires), input.vary(old.space));

    let bytes = image.encode(&new, position);
    assert_eq!(parse(image, role, &bytes, position), Some(new));
    assert_eq!(parse(image, role, &bytes, position + LAYOUT.log_bytes), None);
    assert_eq!(parse(image, role, &bytes[..bytes.len() - 1], position), None);
    let is_a_value = role == Role::Value && new.space == Key::PUBLIC;
    let head = Record::parse_head(&bytes, key.into(), image.seed, position);
    assert_eq!(head, is_a_value.then_some((len, new.expires)));
    image.write(position, &bytes);
    if is_a_value {
        model.of(&String::from_utf8_lossy(key)).values.push(value);
    }
}

pub fn summary(image: &Image, input: &mut Input, model: &mut Model) {
    let Some((position, stored)) = choose(image, input, Role::Summary) else { return };
    if input.any() {
        return damage(image, input, Role::Summary, position, stored);
    }
    let number = parse(image, Role::Summary, &stored, position).expect("it was just found").space;
    let old = Summary::parse::<&Machine>(number, &stored, image.seed, position).expect("it is one");
    let mut marks: Vec<_> = old.marks.iter().map(Mark::decode).collect();
    let count = input.vary(marks.len() as u64) as usize % (2 * LAYOUT.segment_marks);
    marks.resize(count, Mark::from_shape(0, 0));
    let marks: Vec<_> = marks.into_iter().map(|mark| vary(image, input, mark).encode()).collect();
    let (start, number) = (input.vary(old.start), input.vary(number));

    let key = start.to_le_bytes();
    let record = Summary::record::<&Machine>(number, &key, marks.as_flattened());
    let bytes = image.encode(&record, position);
    let parse = |number| Summary::parse::<&Machine>(number, &bytes, image.seed, position);
    assert!(parse(number).is_some_and(|new| (new.start, new.marks) == (start, &marks[..])));
    assert!(parse(number ^ 1).is_none());
    image.write(position, &bytes);
    image.journal.set_summary(&image.machine, number, position % LAYOUT.log_bytes, count);
    model.revive_all();
}

pub fn journal(image: &Image, input: &mut Input, model: &mut Model) {
    let Image { machine, journal, checkpoint: old, next_mark, .. } = image;
    match input.below(7) {
        0 => return machine.tamper(|data, _| data[input.below(LAYOUT.block)] ^= input.any::<u8>()),
        1 => {
            let (word, bit) = (input.below(LAYOUT.journal_words()), input.below(64));
            let flips = u64::from(input.any::<u8>()) << bit;
            return machine.tamper(|_, words| words[word] ^= flips);
        }
        // The directory has no checks, so that any entry is mere damage.
        2 => {
            let segment = old.first_segment + input.below(LAYOUT.directory_len) as u64;
            let (offset, marks) = journal.summary(machine, input.vary(segment));
            let (offset, marks) = (input.vary(offset), input.vary(marks as u64));
            return journal.set_summary(machine, segment, offset, marks as usize);
        }
        3 => {
            let mut new = image.superblock;
            (new.run, new.clean) = (input.vary(new.run), input.any());
            new.boot_id = input.vary(new.boot_id as u64).into();
            new.layout = new.layout.map(|word| input.vary(word));
            machine.tamper(|data, _| new.encode::<&Machine>(&mut data[..LAYOUT.block]));
        }
        4 => {
            let new = Checkpoint {
                run: input.vary(old.run),
                time: input.vary(old.time),
                tail: input.vary(old.tail),
                written: input.vary(old.written),
                first_segment: input.vary(old.first_segment),
                open_segment: input.vary(old.open_segment),
                open_start: input.vary(old.open_start),
                first_mark: input.vary(old.first_mark),
            };
            journal.publish(machine, &new);
        }
        // The mark becomes the last.
        5 => {
            let number = input.vary(*next_mark).min(u64::MAX - 1);
            let mark = vary(image, input, Mark::from_shape(0, 0));
            journal.push(machine, number, mark);
            assert_eq!(journal.mark(machine, number), Some(mark));
        }
        _ => {
            let number = old.first_mark + input.below(LAYOUT.journal_marks) as u64;
            let Some(mark) = journal.mark(machine, number) else { return };
            journal.amend(machine, number, Mark { hash: mark.hash, ..vary(image, input, mark) });
        }
    }
    model.revive_all();
}

fn parse<'a>(image: &Image, role: Role, bytes: &'a [u8], position: u64) -> Option<Record<'a>> {
    Record::parse::<&Machine>(role, bytes, image.seed, position)
}

/// The position and bytes of one of the log's whole records.
fn choose(image: &Image, input: &mut Input, role: Role) -> Option<(u64, Vec<u8>)> {
    let (tail, log) = (image.checkpoint.tail, image.read(image.checkpoint.tail));
    let (mut at, mut found) = (0, Vec::new());
    while at < (image.head - tail) as usize {
        let position = tail + at as u64;
        let whole = |role| parse(image, role, &log[at..], position);
        let record = whole(Role::Value).or_else(|| whole(Role::Summary));
        found.extend(record.filter(|record| record.role == role).map(|record| (position, record)));
        at += record.map_or(RECORD_ALIGN, |record| record.stored_len() as usize);
    }
    input.pick(&found).map(|(position, record)| (position, image.encode(&record, position)))
}

fn damage(image: &Image, input: &mut Input, role: Role, position: u64, stored: Vec<u8>) {
    let mut bytes = stored.clone();
    input.edit(&mut bytes);
    assert_eq!(parse(image, role, &bytes, position).is_some(), bytes.starts_with(&stored));
    image.write(position, &bytes);
}

fn vary(image: &Image, input: &mut Input, mark: Mark) -> Mark {
    let named = input.any::<bool>().then(|| some_key(input).as_bytes());
    let hash = named.map_or(mark.hash, |key| image.superblock.secret.hash(key));
    let new = Mark::from_shape(input.vary(hash), input.vary(mark.shape().into()) as u32);
    assert_eq!(Mark::decode(&new.encode()), new);
    new
}

fn some_key(input: &mut Input) -> &'static str {
    &KEYS[input.below(KEYS.len())..][..1]
}
