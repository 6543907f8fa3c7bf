//! Reading ahead, so that a pipeline's disk reads overlap though its steps run one by one.
//!
//! What was read counts only if the key still has the same version when its step's turn comes.

use std::collections::VecDeque;

use bytes::Bytes;
use futures_util::future::join_all;
use ragfs_host::{Key, Limited, Seen, Version};

use super::Context;
use super::memory::Share;
use super::pipeline::Step;
use crate::Shell;
use crate::cluster::Route;

/// The most that is read at once.
const MAX_BYTES: usize = 2 << 20;
/// About what a read of a record's header takes, with its key.
const HEAD_BYTES: usize = 4 << 10;

/// What has been read for a step.
#[derive(Default)]
pub(super) struct Fetched {
    pub seen: Option<Seen>,
    pub value: Option<Option<Bytes>>,
}

#[derive(Default)]
pub(super) struct Ahead {
    /// By the number of the step.
    fetched: VecDeque<(usize, Version, Fetched)>,
    /// The first step that hasn't been looked at.
    until: usize,
    share: Option<Share>,
}

impl Ahead {
    #[inline]
    pub fn has(&self, at: usize) -> bool {
        self.fetched.front().is_some_and(|&(step, ..)| step == at)
    }

    /// What there is for step `at`. If it is first to need the disk, this reads for later ones too.
    pub async fn take<S: Shell>(
        &mut self,
        cx: Context<'_, S>,
        steps: &[Step<'_>],
        at: usize,
        key: Key<'_>,
    ) -> Fetched {
        if at >= self.until && cx.store.locate(key).is_ok_and(|place| place.disk_len.is_some()) {
            self.read(cx, steps, at).await;
        }
        let fetched = self.fetched.pop_front_if(|&mut (step, ..)| step == at);
        let is_current = |version| cx.store.locate(key).is_ok_and(|now| now.version == version);
        fetched
            .filter(|&(_, version, _)| is_current(version))
            .map(|(.., it)| it)
            .unwrap_or_default()
    }

    async fn read<S: Shell>(&mut self, cx: Context<'_, S>, steps: &[Step<'_>], from: usize) {
        let share = self.share.insert(Share::of(&cx.node.downloads));
        let (mut reads, mut bytes) = (Vec::new(), 0);
        self.until = steps.len();
        for (at, step) in steps.iter().enumerate().skip(from) {
            let (needs_head, needs_value) = (step.op.needs_head(), step.op.needs_value());
            let Route::Here(space) = step.route else { continue };
            let key = Key { bytes: step.key, space };
            let place = (needs_head || needs_value).then(|| cx.store.locate(key).ok()).flatten();
            let Some((version, len)) = place.and_then(|it| Some((it.version, it.disk_len?))) else {
                continue;
            };
            bytes += if needs_value { len } else { HEAD_BYTES };
            if bytes > MAX_BYTES || !share.try_cover(bytes) {
                self.until = at;
                break;
            }
            reads.push(async move {
                let mut fetched = Fetched::default();
                if needs_head {
                    fetched.seen = cx.store.peek(key).await.ok();
                }
                if needs_value && let Ok(Limited::Got(got)) = cx.store.get_up_to(key, len).await {
                    fetched.value = Some(got);
                }
                (at, version, fetched)
            });
        }
        self.fetched = join_all(reads).await.into();
    }
}
