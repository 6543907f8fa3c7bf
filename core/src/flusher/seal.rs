//! Sealing: moving a segment's marks from the journal to the disk.

use core::mem;

use super::Flusher;
use crate::format::{Checkpoint, Kind, Mark, Summary};
use crate::log::Append;
use crate::{Disk, Platform};

impl<P: Platform> Flusher<'_, P> {
    pub(super) async fn seal(&mut self, disk: &mut impl Disk) {
        let (log, platform) = (self.log, self.platform());
        let (open, held) = {
            let state = log.state.lock();
            // A stream's mark is not final.
            (state.checkpoint, state.open_marks() - usize::from(state.stream.is_some()))
        };
        let Some((count, len)) = self.collect_marks(&open, held) else {
            return self.drop_all();
        };

        let marks = mem::take(&mut self.marks);
        let start = open.open_start.to_le_bytes();
        let encoded = &marks[..count * Mark::ENCODED_LEN];
        let append =
            Append::new(Kind::Gap, 0, Summary::record::<P>(open.open_segment, &start, encoded));
        let attempt = |append: &mut _| log.append(platform, &mut log.state.lock(), append);
        let appended = self.append(disk, append, attempt).await;
        self.marks = marks;
        let Ok(position) = appended else { return };

        // The slots are freed only after this. If it fails, the summary won't
        // pass its check, and whoever reads it drops all that is older.
        self.write_up_to(disk, position + Summary::len_for(count)).await;

        log.journal.set_summary(platform, open.open_segment, log.offset(position), count);
        let mut state = log.state.lock();
        state.checkpoint.open_segment += 1;
        state.checkpoint.open_start += len;
        state.checkpoint.first_mark += count as u64;
        log.publish(platform, &state);
    }

    /// Encodes one segment's worth of the `held` marks, and returns their count
    /// and the bytes that they stand for. `None` if the journal is damaged.
    fn collect_marks(&mut self, open: &Checkpoint, held: usize) -> Option<(usize, u64)> {
        let (layout, platform) = (&self.log.layout, self.platform());
        let encoded = self.marks.as_chunks_mut().0;
        let (mut count, mut len) = (0, 0);
        while count < held.min(layout.segment_marks) && len < layout.segment_bytes {
            let mark = self.log.journal.mark(platform, open.first_mark + count as u64)?;
            encoded[count] = mark.encode();
            count += 1;
            len += mark.len;
        }
        Some((count, len))
    }
}
