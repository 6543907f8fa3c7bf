//! Models of the store. In each, every key's requests must be linearizable, and so must what a
//! restart finds after a kill at each acknowledgement, and after a clean stop.

mod machine;
mod reads;
mod rig;
mod writes;

use ragfs_core::{Layout, Plan};

/// So small that two marks seal a segment, three fill the journal, and seven fillers make a lap.
const LAYOUT: Layout = Layout {
    block: 512,
    logs: 1,
    log_bytes: 4096,
    segment_bytes: 512,
    segment_marks: 2,
    journal_marks: 4,
    directory_len: 16,
    max_record: 1984,
};

/// Two stripes share the log. A value of over 512 bytes comes in pieces.
const DISK_ONLY: Plan = Plan {
    layout: Some(LAYOUT),
    stripes: 2,
    ram_bytes: 0,
    index_buckets: 4,
    tag_bits: 32,
    chunk_bytes: 1024,
};

const BOTH_TIERS: Plan = Plan { ram_bytes: 4096, ..DISK_ONLY };

const RAM_ONLY: Plan = Plan { layout: None, stripes: 1, ram_bytes: 1024, ..DISK_ONLY };
