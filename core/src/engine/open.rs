//! Opening: deciding whether what is stored can be trusted.

use alloc::boxed::Box;

use lock_api::{Mutex, RwLock};

use super::{Engine, Replay, Tally};
use crate::atomic::{AtomicBool, AtomicU64};
use crate::format::{Checkpoint, Journal, RECORD_ALIGN, Record, Secret, Superblock, Unusable};
use crate::log::Log;
use crate::memory::{BUCKET_BYTES, SECTOR, Stripe, buckets};
use crate::{AlignedBuf, Disk, FORMAT_VERSION, Layout, OpenError, Plan, Platform};

/// What only the host knows about this run.
#[derive(Clone, Copy)]
pub struct Boot {
    /// Fresh random bits, for the secret of a cold start.
    pub entropy: [u64; 2],
    /// Differs after each restart of the machine. With 0, for unknown, every
    /// unclean stop is taken for a power loss.
    pub id: u128,
    /// The unit of the host's reads: a power of two, at most the layout's block.
    pub sector: usize,
}

/// How the last run ended, and so how this one starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Warm, after a clean stop.
    Clean,
    /// Warm, after the process died.
    Crashed,
    /// Empty.
    Cold(ColdReason),
}

/// Why nothing was kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum ColdReason {
    #[error("there is no earlier data")]
    NoData,
    #[error("the data file is missing or empty")]
    LostData,
    #[error("the data file's header is damaged or out of date")]
    DamagedHeader,
    #[error("the journal is missing, damaged or out of date")]
    DamagedJournal,
    #[error("disk_capacity, append_shards or region_size has changed")]
    LayoutChanged,
    #[error("the machine went down while the store was open")]
    PowerLoss,
}

/// An engine whose logs have yet to be replayed.
pub struct Opening<P: Platform> {
    engine: Engine<P>,
    start: Start,
}

impl<P: Platform> Opening<P> {
    /// Allocates the engine, checks what is stored, and records that it is in use.
    ///
    /// Without a layout in the plan, `disk` is not used.
    pub async fn begin<D: Disk>(
        plan: &Plan,
        platform: P,
        disk: &mut D,
        boot: Boot,
    ) -> Result<Self, OpenError<D::Error>> {
        let Some(layout) = &plan.layout else {
            let engine = Engine::new(plan, platform, Secret(boot.entropy), boot.sector);
            return Ok(Self { engine, start: Start::Cold(ColdReason::NoData) });
        };
        let mut block = AlignedBuf::new(layout.block, layout.block);
        let is_read = disk.read(0, &mut block).await.is_ok();
        Self::check_version(&block)?;
        let trusted = match Superblock::decode::<P>(&block) {
            Ok(stored) if is_read => trust(stored, layout, &platform, boot),
            // A journal starts with its run, which is never 0 once it has been used.
            Err(Unusable::Blank) if is_read && platform.load(0) == 0 => Err(ColdReason::NoData),
            Err(Unusable::Blank) if is_read => Err(ColdReason::LostData),
            _ => Err(ColdReason::DamagedHeader),
        };

        let secret = trusted.map_or(Secret(boot.entropy), |stored| stored.secret);
        let mut engine = Engine::new(plan, platform, secret, boot.sector);
        match trusted {
            // So no journal is ever ahead of a clean superblock, unless that is out of date.
            Ok(stored) if stored.clean => {
                let dirty = Superblock { clean: false, boot_id: boot.id, ..stored };
                let written = Engine::<P>::write_superblock(disk, &dirty, &mut block).await;
                written.map_err(OpenError::Disk)?;
            }
            Ok(_) => {}
            Err(_) => engine.logs.iter().for_each(|log| log.journal.format(&engine.platform)),
        }
        let run = engine.load_journals() + 1;
        let layout = Superblock::describe(layout);
        let superblock = Superblock { secret, run, clean: false, boot_id: boot.id, layout };
        engine.stamp_journals(run);
        Engine::<P>::write_superblock(disk, &superblock, &mut block)
            .await
            .map_err(OpenError::Disk)?;
        *engine.superblock.get_mut() = Some((superblock, block));

        let start = match trusted {
            Ok(stored) if stored.clean => Start::Clean,
            Ok(_) => Start::Crashed,
            Err(reason) => Start::Cold(reason),
        };
        Ok(Self { engine, start })
    }

    /// Refuses the first block of a data file from a later release, as
    /// [`begin`](Self::begin) would. A host asks before it resizes any file.
    pub fn check_version<E>(block: &[u8]) -> Result<(), OpenError<E>> {
        match Superblock::decode::<P>(block) {
            Err(Unusable::Version(version)) if version > FORMAT_VERSION => {
                Err(OpenError::NewerFormat(version))
            }
            _ => Ok(()),
        }
    }

    /// How this run starts.
    pub fn start(&self) -> Start {
        self.start
    }

    /// Empties each log that a data file of only `len` bytes had lost the end of,
    /// so that their entries aren't counted as recovered. Returns whether there was one.
    pub fn discard_beyond(&mut self, len: u64) -> bool {
        let logs = self.engine.logs.iter();
        let cut = logs.filter(|log| log.layout.log_offset(log.number + 1) > len);
        let discard = |log: &Log<P>| {
            let mut state = log.state.lock();
            let (head, next_mark) = (state.head, state.next_mark);
            state.checkpoint.drop_before(head, next_mark);
            log.publish(&self.engine.platform, &state);
        };
        cut.map(discard).count() > 0
    }

    /// One replay for each log. They share nothing, so they can run side by side.
    pub fn replays(&mut self) -> impl Iterator<Item = Replay<'_, P>> {
        let Engine { platform, stripes, logs, index_addresses, .. } = &mut self.engine;
        let (platform, all_stripes) = (&*platform, stripes.len());
        let marks: usize = logs.iter().map(|log| log.sealed_marks(platform)).sum();
        let is_dense = marks > all_stripes * stripes[0].get_mut().index.pages();
        if is_dense {
            P::will_fill(index_addresses.clone());
        }
        let runs = stripes.chunks_mut(all_stripes / logs.len().max(1));
        logs.iter().zip(runs).map(move |(log, stripes)| Replay {
            platform,
            log,
            stripes,
            all_stripes,
            is_dense,
        })
    }

    /// The engine, ready to serve.
    ///
    /// # Panics
    ///
    /// If a replay has not been run to its end.
    pub fn finish(mut self) -> Engine<P> {
        let replayed = self.engine.logs.iter_mut().all(|log| log.state.get_mut().is_replayed);
        assert!(replayed, "every log must be replayed before the engine serves");
        self.engine
    }
}

/// The superblock, if all that was acknowledged under it can still be known.
fn trust(
    stored: Superblock,
    layout: &Layout,
    platform: &impl Platform,
    boot: Boot,
) -> Result<Superblock, ColdReason> {
    if stored.layout != Superblock::describe(layout) {
        return Err(ColdReason::LayoutChanged);
    }
    // Nothing is synced while serving, so only the kernel that ran us knows it all.
    if !stored.clean && (boot.id == 0 || boot.id != stored.boot_id) {
        return Err(ColdReason::PowerLoss);
    }
    for log in 0..layout.logs {
        let journal = Journal::new(layout, log, stored.secret.seed(log));
        let read =
            journal.read(platform).filter(|(checkpoint, _, head)| fits(checkpoint, *head, layout));
        let run = read.map(|(checkpoint, ..)| checkpoint.run);
        let run = run.filter(|&run| run >= stored.run).ok_or(ColdReason::DamagedJournal)?;
        // A later run's "open" never reached the disk, so how that run ended is unknown.
        if stored.clean && run > stored.run {
            return Err(ColdReason::DamagedHeader);
        }
    }
    Ok(stored)
}

/// Whether a log can be in this state. Damage that passes a check must not stop every later start.
fn fits(checkpoint: &Checkpoint, head: u64, layout: &Layout) -> bool {
    let Checkpoint { tail, open_start, first_segment, open_segment, .. } = *checkpoint;
    let segments = open_segment.checked_sub(first_segment);
    segments.is_some_and(|segments| segments <= layout.directory_len as u64)
        && tail <= open_start
        && head - tail <= layout.usable_bytes()
        && open_start.is_multiple_of(RECORD_ALIGN as u64)
}

impl<P: Platform> Engine<P> {
    fn new(plan: &Plan, platform: P, secret: Secret, sector: usize) -> Self {
        let each = plan.index_buckets.max(1);
        let mut index = buckets(plan.stripes * each);
        let index_addresses = index.as_ptr().addr()..index.as_ptr_range().end.addr();
        let stripe = |_| RwLock::new(Stripe::new(plan, index.split_to(each * BUCKET_BYTES)));
        let mut stripes: Box<[_]> = (0..plan.stripes).map(stripe).collect();
        let logs = plan.layout.iter().flat_map(|&layout| {
            (0..layout.logs).map(move |number| Log::new(plan, layout, number, &secret))
        });
        let max_body = match plan.layout {
            Some(layout) => layout.max_record / RECORD_ALIGN * RECORD_ALIGN - Record::HEADER_LEN,
            None => stripes[0].get_mut().ram.max_body().unwrap_or(0),
        };
        Self {
            platform,
            secret,
            stripes,
            index_addresses,
            tally: Tally::new(),
            logs: logs.collect(),
            superblock: Mutex::new(None),
            max_body,
            sector: sector.max(SECTOR),
            clock_lead: 0,
            clears: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
        }
    }

    /// Sets each log and the clock from the journal, and returns its latest run.
    fn load_journals(&mut self) -> u64 {
        let (mut run, mut time) = (0, 0);
        for log in &mut self.logs {
            let state = log.state.get_mut();
            (state.checkpoint, state.next_mark, state.head) = log
                .journal
                .read(&self.platform)
                .expect("the journal was just checked or formatted");
            // A kill may have torn one copy. Mend it before a change puts the other at risk.
            log.journal.publish(&self.platform, &state.checkpoint);
            state.filled = state.head;
            run = run.max(state.checkpoint.run);
            time = time.max(state.checkpoint.time);
        }
        self.clock_lead = time.saturating_sub(self.platform.now());
        run
    }
}
