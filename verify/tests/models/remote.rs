//! A backend and a provider whose every call goes through a model's scheduler. Loom's models share it.

use std::collections::{BTreeMap, BTreeSet};

use ragfs_fs::{
    Backend, Body, ByteRange, Bytes, CacheStatus, DirEntry, ErrorKind, FileSystem, FsPath, Listing,
    Metadata, OpenFile, Result, Validator, WriteMode, async_trait,
};
use ragfs_providers::{CacheProvider, Object, ProviderError};

type Answer<T> = std::result::Result<T, ProviderError>;

/// Files, and markers of directories. As on S3, a file implies the directories above it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tree(pub BTreeMap<FsPath, Option<Bytes>>);

impl Tree {
    pub fn read(&self, path: &FsPath) -> Result<Bytes> {
        let is_dir = || path.is_root() || self.0.keys().any(|other| other.starts_with(path));
        let refusal = || if is_dir() { ErrorKind::IsADirectory } else { ErrorKind::NotFound };
        self.0.get(path).cloned().flatten().ok_or_else(|| refusal().at(path))
    }

    pub fn stat(&self, path: &FsPath) -> Result<Metadata> {
        let content = match self.read(path) {
            Err(error) if error.kind() == ErrorKind::IsADirectory => None,
            content => Some(content?),
        };
        let content = content.as_deref();
        let (size, validator) =
            (content.map_or(0, <[u8]>::len) as u64, content.map(Validator::new));
        Ok(Metadata { size, mode: 0, modified: 0, is_dir: content.is_none(), validator })
    }

    pub fn list(&self, dir: &FsPath) -> Result<Listing> {
        self.stat(dir)?;
        let all = self
            .0
            .keys()
            .flat_map(|path| std::iter::successors(Some(path.clone()), FsPath::parent));
        let children: BTreeSet<_> =
            all.filter(|path| path.parent().as_ref() == Some(dir)).collect();
        let entry = |path: &FsPath| {
            Ok(DirEntry { name: path.name().into(), metadata: self.stat(path)?, is_link: false })
        };
        Ok(Listing { entries: children.iter().map(entry).collect::<Result<_>>()?, validator: None })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// The call fails, and does nothing.
    Refused,
    /// The call succeeds, and changes nothing.
    Ignored,
}

/// All that is outside the processes.
#[derive(Clone, Default)]
pub struct Remote {
    pub tree: Tree,
    pub objects: BTreeMap<Bytes, Bytes>,
    /// What befalls calls to the provider.
    pub fault: Option<Fault>,
    pub opens: u32,
}

/// What a call is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Call {
    Look,
    Change,
    Get(Vec<Bytes>),
    Put(Bytes),
    Delete,
}

/// A process's way to the outside, which decides when each call takes effect and returns.
pub trait Link: Send + Sync + 'static {
    fn is_shared(&self) -> bool;

    fn call<T: Send>(
        &self,
        call: Call,
        effect: impl FnOnce(&mut Remote) -> T + Send,
    ) -> impl Future<Output = T> + Send;
}

/// Both the backend and the provider.
pub struct Through<L>(pub L);

impl<L: Link> Through<L> {
    async fn change(&self, change: impl FnOnce(&mut Tree) + Send) -> Result<()> {
        self.0.call(Call::Change, |remote| change(&mut remote.tree)).await;
        Ok(())
    }

    async fn update(
        &self,
        call: Call,
        update: impl FnOnce(&mut BTreeMap<Bytes, Bytes>) + Send,
    ) -> Answer<()> {
        let effect = |remote: &mut Remote| {
            if remote.fault.is_none() {
                update(&mut remote.objects);
            }
            remote.answer(())
        };
        self.0.call(call, effect).await
    }
}

impl Remote {
    fn answer<T>(&self, answer: T) -> Answer<T> {
        if self.fault == Some(Fault::Refused) { Err(ProviderError::Timeout) } else { Ok(answer) }
    }
}

#[async_trait]
impl<L: Link> FileSystem for Through<L> {
    fn backend(&self) -> Backend {
        Backend { identity: "model".into(), is_local: false }
    }

    async fn stat(&self, path: &FsPath) -> Result<Metadata> {
        self.0.call(Call::Look, |remote| remote.tree.stat(path)).await
    }

    async fn list(&self, path: &FsPath) -> Result<Listing> {
        self.0.call(Call::Look, |remote| remote.tree.list(path)).await
    }

    async fn open(&self, path: &FsPath, _: ByteRange) -> Result<OpenFile> {
        let open = |remote: &mut Remote| {
            remote.opens += 1;
            let (body, metadata) = (remote.tree.read(path)?.into(), remote.tree.stat(path)?);
            Ok(OpenFile { metadata, body, cache: CacheStatus::Off })
        };
        self.0.call(Call::Look, open).await
    }

    async fn write_with(&self, path: &FsPath, body: Body, _: WriteMode) -> Result<()> {
        let content = body.collect().await?;
        self.change(|tree| _ = tree.0.insert(path.clone(), Some(content))).await
    }

    async fn mkdir(&self, path: &FsPath) -> Result<()> {
        self.change(|tree| _ = tree.0.entry(path.clone()).or_default()).await
    }

    async fn remove(&self, path: &FsPath) -> Result<()> {
        self.change(|tree| _ = tree.0.remove(path)).await
    }

    async fn remove_all(&self, top: &FsPath) -> Result<()> {
        self.change(|tree| tree.0.retain(|path, _| !path.starts_with(top))).await
    }

    async fn rename(&self, from: &FsPath, to: &FsPath) -> Result<()> {
        let rename = |tree: &mut Tree| {
            let moved: Vec<_> = tree.0.extract_if(.., |path, _| path.starts_with(from)).collect();
            for (path, node) in moved {
                tree.0.insert(to.join(&path.as_str()[from.as_str().len()..]).unwrap(), node);
            }
        };
        self.change(rename).await
    }

    async fn create(&self, path: &FsPath) -> Result<()> {
        Err(ErrorKind::InvalidOperation.at(path))
    }

    async fn truncate(&self, path: &FsPath, _: u64) -> Result<()> {
        Err(ErrorKind::InvalidOperation.at(path))
    }

    async fn chmod(&self, path: &FsPath, _: u32) -> Result<()> {
        Err(ErrorKind::InvalidOperation.at(path))
    }
}

/// As in Redis, a batch of gets or deletes is one step, and one of puts a step for each.
#[async_trait]
impl<L: Link> CacheProvider for Through<L> {
    fn name(&self) -> &'static str {
        "model"
    }

    fn is_shared(&self) -> bool {
        self.0.is_shared()
    }

    async fn get(&self, key: Bytes) -> Answer<Option<Bytes>> {
        Ok(self.get_many(vec![key]).await?.remove(0))
    }

    async fn get_many(&self, keys: Vec<Bytes>) -> Answer<Vec<Option<Bytes>>> {
        let get = |remote: &mut Remote| {
            remote.answer(keys.iter().map(|key| remote.objects.get(key).cloned()).collect())
        };
        self.0.call(Call::Get(keys.clone()), get).await
    }

    async fn put(&self, Object { key, value, .. }: Object) -> Answer<()> {
        self.update(Call::Put(key.clone()), |objects| _ = objects.insert(key, value)).await
    }

    async fn put_many(&self, objects: Vec<Object>) -> Answer<()> {
        for object in objects {
            self.put(object).await?;
        }
        Ok(())
    }

    async fn delete(&self, key: Bytes) -> Answer<()> {
        self.delete_many(vec![key]).await
    }

    async fn delete_many(&self, keys: Vec<Bytes>) -> Answer<()> {
        self.update(Call::Delete, |objects| objects.retain(|key, _| !keys.contains(key))).await
    }

    async fn close(&self) -> Answer<()> {
        Ok(())
    }
}
